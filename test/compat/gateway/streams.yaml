about: TLSRoutes pass TLS through or end it, on a port that serves HTTPS too. TCPRoutes follow their weights.
certificates:
- {name: ca, ca: true, config_map: true}
- {name: backend, issuer: ca, hosts: [web.internal]}
- {name: edge, hosts: ["*.example.com"]}
services: [web, next, {name: secure, certificate: backend}, {name: wide, certificate: backend}, {name: verified, certificate: backend}]
objects:
- kind: Gateway
  name: edge
  listeners:
  - {name: through, port: 443, protocol: TLS, hostname: "*.example.com", tls: {mode: Passthrough}}
  - {name: ended, port: 443, protocol: TLS, hostname: "*.ended.example.com", tls: &tls {mode: Terminate, certificateRefs: [{name: edge}]}}
  - {name: https, port: 443, protocol: HTTPS, hostname: site.example.com, tls: *tls}
  - {name: weights, port: 9000, protocol: TCP}
  - {name: half, port: 9001, protocol: TCP}
  - {name: idle, port: 9002, protocol: TCP}
  - {name: listed, port: 9003, protocol: TCP}
- {kind: TLSRoute, name: secure, rules: [{backendRefs: [secure]}]}
- {kind: TLSRoute, name: wide, hostnames: ["*.wide.example.com"], rules: [{backendRefs: [wide]}]}
- {kind: TLSRoute, name: absent, rules: [{backendRefs: [absent]}]}
- {kind: TLSRoute, name: plain.ended, rules: [{backendRefs: [web]}]}
- {kind: TLSRoute, name: again.ended, rules: [{backendRefs: [verified]}]}
- kind: BackendTLSPolicy
  name: verified
  targetRefs: [{group: "", kind: Service, name: verified}]
  validation: {hostname: web.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}
- {name: site, rules: [{backendRefs: [next]}]}
- {kind: TCPRoute, name: weights, day: 1, parentRefs: [{name: edge, port: 9000}], rules: [{backendRefs: [{name: web, port: 80, weight: 3}, next, {name: wide, port: 80, weight: 0}]}]}
- {kind: TCPRoute, name: newer, day: 2, parentRefs: [{name: edge, port: 9000}], rules: [{backendRefs: [absent]}]}
- {kind: TCPRoute, name: half, parentRefs: [{name: edge, sectionName: half}], rules: [{backendRefs: [web, absent]}]}
- {kind: TCPRoute, name: listed, annotations: {allowlist-source-range: 203.0.113.0/24}, parentRefs: [{name: edge, port: 9003}], rules: [{backendRefs: [web]}]}
requests:
- {url: "https://secure.example.com/", want: {service: secure, tls: {certificate: backend}, seen: {sni: secure.example.com}}}
- {url: "https://a.b.wide.example.com/", want: {service: wide}}
- {url: "https://absent.example.com/", want: &closed {status: closed, tls: null}}
- {url: "https://unknown.example.com/", want: *closed}
- {url: "https://unknown.test/", want: *closed}
- {url: "https://plain.ended.example.com/", want: {service: web, tls: {certificate: edge}, seen: {tls: null, headers: {X-Forwarded-For: null}}}}
- {url: "https://again.ended.example.com/", want: {service: verified, tls: {certificate: edge}, seen: {sni: web.internal}}}
- {url: "https://site.example.com/", alpn: [h2], want: {service: next, tls: {certificate: edge}, seen: {headers: {X-Forwarded-For: 192.0.2.100, X-Forwarded-Port: 443}}}}
- {url: "http://any/", port: 9000, repeat: 200, want: {status: 200, counts: {web: [115, 185], next: [15, 85]}}}
- {url: "http://any/", port: 9001, repeat: 100, want: {counts: {web: [23, 77], closed: [23, 77]}}}
- {url: "http://any/", port: 9002, want: *closed}
- {url: "http://any/", port: 9003, want: *closed}
- {url: "http://any/", port: 9003, source: 203.0.113.7, want: {service: web}}
