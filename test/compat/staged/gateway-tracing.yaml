about: The span of a route names it by its kind, and not as an Ingress.
config: {otel-schedule-delay-millis: 20}
fleet: {gateway: {className: nginx}, tracing: {endpoint: "192.0.2.43:4000"}}
services: [web]
objects:
- {kind: Gateway, name: edge, gatewayClassName: nginx, listeners: [{name: http, port: 80, protocol: HTTP}]}
- name: shop
  rules:
  - {matches: [{path: {value: /cart}}], backendRefs: [web]}
  - {matches: [{path: {type: RegularExpression, value: '/items/\d+'}}], backendRefs: [web]}
requests:
- {url: "http://shop.example.com/cart", want: {service: web}}
