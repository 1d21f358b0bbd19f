# The Service is in another namespace, which needs the grant in referencegrant.yaml.
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: postgres, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: postgres}]
  rules:
    - backendRefs: [{name: postgres, namespace: data, port: 5432}]
