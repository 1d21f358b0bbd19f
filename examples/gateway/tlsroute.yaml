# The SNI name selects the route. The listener passes TLS through, so the backend holds the certificate.
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: vault, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: passthrough}]
  hostnames: [vault.example.net]
  rules:
    - backendRefs: [{name: vault, port: 8200}]
