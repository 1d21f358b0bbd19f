about: The test takes /old from its Ingress, which leaves it to a route that is counted as the Ingress.
fleet: {gateway: {className: nginx}}
services: [web, next]
ingresses:
- {name: shop, path: /old}
manifests: |
  apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: {name: moved, annotations: {tidegate.dev/counted-as: shop}}
  spec:
    parentRefs: [{name: edge}]
    hostnames: [shop.example.com]
    rules: [{matches: [{path: {value: /old}}], backendRefs: [{name: web, port: 80}], filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: By, value: route}]}}]}]
objects:
- {kind: Gateway, name: edge, gatewayClassName: nginx, listeners: [{name: http, port: 80, protocol: HTTP}]}
- {name: split, rules: [{backendRefs: [web, next]}]}
requests:
- {url: "http://shop.example.com/old", repeat: 30, want: {service: web}}
- {url: "http://split.example.com/", repeat: 40, want: {endpoints: 2}}
