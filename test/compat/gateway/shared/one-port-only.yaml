about: A route on one port leaves its name's requests on the other to the wider routes and the certificate there.
fleet: {gateway: {className: nginx}}
certificates: [{name: wide, hosts: ["*.example.com"]}]
services: [web, plain, secure]
objects:
- kind: Gateway
  name: edge
  gatewayClassName: nginx
  listeners:
  - {name: http, port: 80, protocol: HTTP}
  - {name: https, port: 443, protocol: HTTPS, hostname: "*.example.com", tls: {certificateRefs: [{name: wide}]}}
- {name: wide, hostnames: ["*.example.com"], rules: [{backendRefs: [web]}]}
- {name: plain, parentRefs: [{name: edge, sectionName: http}], rules: [{backendRefs: [plain]}]}
- {name: secure, parentRefs: [{name: edge, sectionName: https}], rules: [{backendRefs: [secure]}]}
requests:
- {url: "http://plain.example.com/", want: {service: plain}}
- {url: "https://plain.example.com/", want: {service: web, tls: {certificate: wide}}}
- {url: "https://secure.example.com/", want: {service: secure, tls: {certificate: wide}}}
- {url: "http://secure.example.com/", want: {service: web}}
