about: A wildcard route's client certificates also hold for the requests that a narrower name leaves to it.
fleet: {gateway: {className: nginx}}
certificates:
- {name: site, hosts: ["*.example.com"]}
- {name: ca, ca: true}
- {name: alice, issuer: ca}
services: [web, open]
objects:
- kind: Gateway
  name: edge
  gatewayClassName: nginx
  listeners: [{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: site}]}}]
- {name: wide, hostnames: ["*.example.com"], annotations: {auth-tls-secret: default/ca}, rules: [{backendRefs: [web]}]}
- {name: both, rules: [{matches: [{path: {value: /open}}], backendRefs: [open]}]}
- {name: plain, parentRefs: [{name: edge, sectionName: http}], rules: [{backendRefs: [open]}]}
requests:
- {url: "https://any.example.com/", want: {status: 400}}
- {url: "https://any.example.com/", client_certificate: alice, want: {service: web}}
- {url: "https://both.example.com/open", want: {service: open}}
- {url: "https://both.example.com/", want: &refused {service: null}}
- {url: "http://both.example.com/", want: *refused}
- {url: "https://plain.example.com/", want: *refused}
