# The Service's port must have the protocol UDP.
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: dns, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: dns}]
  rules:
    - backendRefs: [{name: dns, port: 53}]
