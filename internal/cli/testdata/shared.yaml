apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata: {name: nginx}
spec: {gateway: {className: nginx}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: front}
spec:
  gatewayClassName: nginx
  listeners: [{name: http, port: 80, protocol: HTTP}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site}
spec:
  rules:
  - host: app.test
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}
      - {path: /cart, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}
      - {path: /api/v1, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: next}
spec:
  parentRefs: [{name: front}]
  hostnames: [app.test]
  rules:
  - matches: [{path: {value: /api}}, {path: {value: /cart}}]
    backendRefs: [{name: b, port: 80}]
