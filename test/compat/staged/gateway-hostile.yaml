about: A bystander, and references that work here, for the objects that the test fills with hostile text.
fleet: {gateway: {className: nginx, ports: [{port: 9000}, {port: 9000, protocol: UDP}, {port: 9001}]}}
certificates: [{name: ca, ca: true, config_map: true}, {name: site, issuer: ca, hosts: [web.internal], uris: ["spiffe://example.com/web"]}]
services: [web, side, {name: web, namespace: team}]
objects:
- kind: Gateway
  name: edge
  day: 1
  gatewayClassName: nginx
  allowedListeners: {namespaces: {from: Same}}
  listeners:
  - {name: http, port: 80, protocol: HTTP}
  - {name: tcp, port: 9000, protocol: TCP}
  - {name: udp, port: 9000, protocol: UDP}
  - {name: tls, port: 9001, protocol: TLS, tls: {mode: Terminate, certificateRefs: [{name: site}]}}
- {name: bystander, day: 1, rules: [{backendRefs: [web]}]}
requests:
- {url: "http://bystander.example.com/", want: {status: 200}}
