apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: tidegate
  infrastructure: {parametersRef: {group: tidegate.dev, kind: FleetParameters, name: quick}}
  listeners:
  - {name: http, port: 80, protocol: HTTP}
  - {name: shop, port: 443, protocol: HTTPS, hostname: shop.test, tls: {certificateRefs: [{name: shop}]}}
  - {name: blog, port: 443, protocol: HTTPS, hostname: blog.test, tls: {certificateRefs: [{name: blog}]}}
  - {name: vault, port: 443, protocol: TLS, hostname: vault.test, tls: {mode: Passthrough}}
  - {name: db, port: 5432, protocol: TCP}
  - {name: dns, port: 53, protocol: UDP}
---
apiVersion: tidegate.dev/v1alpha1
kind: FleetParameters
metadata: {name: quick}
spec:
  scaling: {threshold: rapid}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.test]
  rules:
  - matches: [{path: {value: /api}}]
    filters:
    - {type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2}}}
    - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Key, value: hunter2}]}}
    backendRefs: [{name: a, port: 80, weight: 3}, {name: b, port: 80}]
    timeouts: {request: 5s}
    retry: {attempts: 2, codes: [503]}
  - matches: [{path: {value: /api}, method: DELETE}, {path: {value: /api}, headers: [{name: X-Beta, value: hunter3}]}]
    backendRefs: [{name: b, port: 80}]
  - matches: [{path: {value: /old}, queryParams: [{name: v, type: RegularExpression, value: "[0-9]+"}]}]
    filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301, path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}}}]
  - matches: [{path: {type: Exact, value: /cors}}]
    filters: [{type: CORS, cors: {allowOrigins: ["https://*.shop.test"]}}]
    backendRefs: [{name: a, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rest}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: ["*.test"]
  rules: [{backendRefs: [{name: b, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata: {name: db}
spec: {parentRefs: [{name: edge, sectionName: db}], rules: [{backendRefs: [{name: db, port: 5432}]}]}
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: UDPRoute
metadata: {name: dns}
spec: {parentRefs: [{name: edge, sectionName: dns}], rules: [{backendRefs: [{name: dns, port: 53}]}]}
---
apiVersion: gateway.networking.k8s.io/v1alpha3
kind: TLSRoute
metadata: {name: vault}
spec: {parentRefs: [{name: edge}], hostnames: [vault.test], rules: [{backendRefs: [{name: vault, port: 8200}]}]}
