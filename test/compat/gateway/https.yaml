about: The SNI chooses the listener and its certificate. A Host of another listener gets 421, and one of none 404.
certificates:
- {name: a, hosts: [a.example.com]}
- {name: wide, hosts: ["*.example.com"]}
- {name: first, hosts: [first.example.org]}
- {name: second, hosts: [second.example.org]}
- {name: granted, namespace: vault, hosts: [granted.test]}
- {name: private, namespace: vault, hosts: [private.test]}
services: [web]
objects:
- kind: Gateway
  name: edge
  listeners:
  - {name: http, port: 80, protocol: HTTP}
  - {name: a, port: 443, protocol: HTTPS, hostname: a.example.com, tls: {certificateRefs: [{name: a}]}}
  - {name: wide, port: 443, protocol: HTTPS, hostname: "*.example.com", tls: {certificateRefs: [{name: wide}]}}
  - {name: both, port: 443, protocol: HTTPS, hostname: "*.example.org", tls: {certificateRefs: [{name: first}, {name: second}]}}
  - {name: granted, port: 443, protocol: HTTPS, hostname: granted.test, tls: {certificateRefs: [{name: granted, namespace: vault}]}}
  - {name: private, port: 443, protocol: HTTPS, hostname: private.test, tls: {certificateRefs: [{name: private, namespace: vault}]}}
  - {name: other, port: 9443, protocol: HTTPS, tls: {certificateRefs: [{name: second}]}}
- {kind: ReferenceGrant, name: one, namespace: vault, from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}], to: [{group: "", kind: Secret, name: granted}]}
- {name: all, hostnames: [], rules: [{backendRefs: [web]}]}
- {name: b, rules: [{backendRefs: [web]}]}
requests:
- {url: "https://a.example.com/", want: {service: web, tls: {certificate: a}, seen: {headers: {X-Forwarded-Proto: https}}}}
- {url: "http://a.example.com/", want: {status: 200}}
- {url: "https://b.example.com/", alpn: [h2], want: {service: web, tls: {certificate: wide, alpn: h2}}}
- {url: "https://x.y.example.com/", want: {service: web, tls: {certificate: wide}}}
- {url: "https://first.example.org/", want: {service: web, tls: {certificate: first}}}
- {url: "https://second.example.org/", want: {service: web, tls: {certificate: second}}}
- {url: "https://granted.test/", want: {service: web, tls: {certificate: granted}}}
- {url: "https://private.test/", want: {service: null, tls: "!~ private"}}
- {url: "https://a.example.com/", port: 9443, want: {service: web, tls: {certificate: second}}}
- {url: "https://a.example.com/", port: 9443, sni: "", want: {service: web, tls: {certificate: second}}}
- {url: "https://b.example.com/", sni: c.example.com, alpn: [h2], want: {service: web}}
- {url: "https://a.example.com/", sni: b.example.com, alpn: [h2], want: {status: 421}}
- {url: "https://b.example.com/", sni: a.example.com, want: {status: 421}}
- {url: "https://unknown.test/", sni: a.example.com, want: {status: 404}}
