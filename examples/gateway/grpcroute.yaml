# The proxy reaches the backends over HTTP/2 without TLS, unless a BackendTLSPolicy targets them.
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: cart, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: https}]
  hostnames: [rpc.example.com]
  rules:
    - matches:
        - method: {service: shop.v1.Cart}
      backendRefs: [{name: cart, port: 9000}]
