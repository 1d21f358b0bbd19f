about: A Gateway whose routes, listeners and certificates the test changes.
certificates: [{name: first, hosts: ["*.example.com"]}, {name: second, hosts: ["*.example.com"]}]
services: [web, next, {name: h2, app_protocol: kubernetes.io/h2c}, {name: flaky, replies: [{when: {attempt: 1}, status: 500}]}, {name: deny, replies: [{status: 401}]}, {name: web, namespace: team}]
objects:
- kind: Gateway
  name: edge
  allowedListeners: {namespaces: {from: Same}}
  listeners:
  - {name: http, port: 80, protocol: HTTP}
  - {name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: first}]}}
  - {name: tcp, port: 9000, protocol: TCP}
  - {name: tls, port: 9001, protocol: TLS, tls: {mode: Terminate, certificateRefs: [{name: first}]}}
- {name: busy, rules: [{backendRefs: [web]}]}
- {name: shop, rules: [{backendRefs: [web]}]}
requests:
- {url: "https://shop.example.com/", want: {service: web, tls: {certificate: first}}}
