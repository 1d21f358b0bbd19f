about: A port demands a client certificate, asks for one, or does neither. No handshake on one port opens another.
certificates:
- {name: site, hosts: [app.example.com]}
- {name: ca, ca: true, config_map: true}
- {name: middle, ca: true, issuer: ca}
- {name: alice, issuer: middle}
- {name: other-ca, ca: true, config_map: true}
- {name: bob, issuer: other-ca}
services: [web]
objects:
- kind: Gateway
  name: edge
  tls:
    frontend:
      default: {validation: {caCertificateRefs: &ca [{group: "", kind: ConfigMap, name: ca}]}}
      perPort:
      - {port: 9001, tls: {validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: other-ca}]}}}
      - {port: 9002, tls: {validation: {caCertificateRefs: *ca, mode: AllowInsecureFallback}}}
      - {port: 9003, tls: {}}
      - {port: 9004, tls: {validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: absent}]}}}
  listeners:
  - {name: http, port: 80, protocol: HTTP}
  - {name: default, port: 443, protocol: HTTPS, tls: &tls {certificateRefs: [{name: site}]}}
  - {name: other, port: 9001, protocol: HTTPS, tls: *tls}
  - {name: fallback, port: 9002, protocol: HTTPS, tls: *tls}
  - {name: open, port: 9003, protocol: HTTPS, tls: *tls}
  - {name: broken, port: 9004, protocol: HTTPS, tls: *tls}
- {name: app, rules: [{backendRefs: [web]}]}
requests:
- {url: &url "https://app.example.com/", client_certificate: alice, want: {service: web}}
- {url: *url, want: &closed {status: closed, calls: {web: {count: 0}}}}
- {url: *url, alpn: [h2], want: *closed}
- {url: *url, sni: "", want: *closed}
- {url: *url, client_certificate: bob, want: *closed}
- {url: *url, port: 9001, client_certificate: bob, tls_session: bob, tls_version: TLSv1.2, want: {service: web}}
- {url: *url, tls_session: bob, tls_version: TLSv1.2, want: *closed}
- {url: *url, port: 9001, client_certificate: alice, want: *closed}
- {url: *url, port: 9002, headers: {ssl-client-verify: SUCCESS}, want: {service: web, seen: {headers: {ssl-client-verify: "!~ SUCCESS"}}}}
- {url: *url, port: 9002, client_certificate: bob, want: {service: web}}
- {url: *url, port: 9003, want: {service: web}}
- {url: *url, port: 9004, client_certificate: alice, want: *closed}
- {url: "http://app.example.com/", want: {service: web}}
