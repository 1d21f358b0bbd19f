about: GRPCRoutes. Each Service's one endpoint is dead until the test starts a gRPC server there.
certificates: [{name: site, hosts: ["*.example.com"]}]
services: [{name: a, endpoints: 0, dead: 1}, {name: b, endpoints: 0, dead: 1}, {name: c, endpoints: 0, dead: 1}, {name: empty, endpoints: 0}, copy]
objects:
- kind: Gateway
  name: edge
  listeners: [{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: site}]}}]
- kind: GRPCRoute
  name: rpc
  rules:
  - {matches: [{method: {method: Ping}}], backendRefs: [c]}
  - {name: cart, matches: [{method: {service: shop.Cart}}], backendRefs: [a]}
  - {matches: [{method: {service: shop.Cart, method: Pay}}], backendRefs: [b]}
  - {matches: [{method: {service: shop.Cart}, headers: [{name: Version, value: two}]}], backendRefs: [c]}
  - {matches: [{method: {type: RegularExpression, service: 'v\d\.Search', method: Find.*}}], backendRefs: [b]}
  - {matches: [{method: {service: shop.Absent}}], backendRefs: [absent]}
  - {matches: [{method: {service: shop.Empty}}], backendRefs: [empty]}
  - {matches: [{method: {service: shop.Split}}], backendRefs: [a, b, absent]}
  - matches: [{method: {service: shop.Edited}}]
    filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: version, value: set}]}}]
    backendRefs: [{name: a, port: 80, filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {add: [{name: story, value: added}]}}]}]
  - {matches: [{method: {service: shop.Copied}}], backendRefs: [a], filters: [{type: RequestMirror, requestMirror: {backendRef: {name: copy, port: 80}}}]}
requests:
- {url: "http://rpc.example.com/", want: {status: 404}}
