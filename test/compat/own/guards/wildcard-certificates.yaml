about: A wildcard's client certificates hold for its own names, and for no narrower host, whatever the handshake named.
config: {ssl-session-tickets: true}
certificates:
- {name: any, hosts: ["*.example.com"]}
- {name: staff-ca, ca: true}
- {name: guest-ca, ca: true}
- {name: employee, issuer: staff-ca}
- {name: guest, issuer: guest-ca}
services: [web, vault]
ingresses:
- {name: open, tls: any}
- {name: staff, host: "*.example.com", tls: any, service: vault, annotations: {auth-tls-secret: default/staff-ca}}
requests:
- {url: "https://pay.example.com/", client_certificate: employee, want: {status: 200, service: vault}}
- {url: "https://pay.example.com/", want: &refused {status: "~ ^(4..|closed)$", service: null}}
- {url: "https://pay.example.com/", client_certificate: guest, want: *refused}
- {url: "https://pay.example.com/", sni: "", want: *refused}
- {url: "https://pay.example.com/", sni: open.example.com, want: *refused}
- {url: "https://pay.example.com/", sni: open.example.com, alpn: [h2], want: *refused}
- {url: "https://open.example.com/", client_certificate: guest, want: {status: 200, service: web}}
- {url: "https://open.example.com/", tls_session: open, want: {status: 200, service: web}}
- {url: "https://pay.example.com/", tls_session: open, want: *refused}
