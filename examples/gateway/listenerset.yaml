# This adds a host and a certificate without editing the Gateway, whose allowedListeners must allow this namespace.
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: outlet, namespace: shop}
spec:
  parentRef: {name: edge}
  listeners:
    - name: https
      port: 443
      protocol: HTTPS
      hostname: outlet.example.org
      tls:
        certificateRefs: [{name: outlet}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: outlet, namespace: shop}
spec:
  parentRefs: [{kind: ListenerSet, name: outlet}]
  rules:
    - backendRefs: [{name: web, port: 80}]
