about: A route's own client certificates cannot replace those of its port. It is told so, and other routes go on.
certificates:
- {name: site, hosts: ["*.example.com"]}
- {name: ca, ca: true, config_map: true}
- {name: alice, issuer: ca}
- {name: own-ca, ca: true}
- {name: bob, issuer: own-ca}
services: [web]
objects:
- kind: Gateway
  name: edge
  tls: {frontend: {default: {validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}}}}
  listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: site}]}}]
- {name: app, rules: [{backendRefs: [web]}]}
- {name: own, hostnames: [app.example.com], annotations: {auth-tls-secret: default/own-ca}, rules: [{matches: [{path: {value: /own}}], backendRefs: [web]}]}
requests:
- {url: "https://app.example.com/", client_certificate: alice, want: {service: web}}
- {url: "https://app.example.com/own", client_certificate: alice, want: {status: 503, log: "~ the Gateway's spec.tls.frontend applies"}}
- {url: "https://app.example.com/own", client_certificate: bob, want: {status: closed}}
