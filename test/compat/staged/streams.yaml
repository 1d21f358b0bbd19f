about: TCP and passed-through TLS reach the ready pods of a headless Service, and an ExternalName.
fleet:
  enableSSLPassthrough: true
  tcpServices:
  - {port: 9000, service: {namespace: default, name: pods, port: 8080}}
  - {port: 9001, service: {namespace: default, name: partner, port: 8080}}
certificates: [{name: own, hosts: ["*.example.com"]}]
services:
- {name: pods, port: 8080, headless: true, endpoints: 3, unready: 1}
- {name: secure, port: 8443, headless: true, endpoints: 3, unready: 1, certificate: own}
- {name: partner, port: 8080, external_name: partner.example.org}
- {name: origin, port: 8443, external_name: origin.example.org., certificate: own}
ingresses:
- {name: pods, service: secure, port: 8443, annotations: {ssl-passthrough: true}}
- {name: origin, service: origin, port: 8443, annotations: {ssl-passthrough: true, denylist-source-range: 203.0.113.0/24}}
requests:
- {url: "http://any/", port: 9000, repeat: 60, want: {service: pods, endpoints: 3, seen: {endpoint: "!~ unready"}}}
- {url: "https://pods.example.com/", repeat: 60, want: {service: secure, endpoints: 3, tls: {certificate: own}}}
- {url: "http://any/", port: 9001, want: {service: partner}}
- {url: "https://origin.example.com/", want: {service: origin, tls: {certificate: own}}}
- {url: "https://origin.example.com/", source: 203.0.113.9, want: {service: null}}
