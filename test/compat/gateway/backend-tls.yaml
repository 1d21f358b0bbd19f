about: A BackendTLSPolicy verifies the CA and the name, or the names listed in its place. The Gateway shows its own certificate.
certificates:
- {name: ca, ca: true, config_map: true}
- {name: other-ca, ca: true, config_map: true}
- {name: server, issuer: ca, hosts: [web.internal], uris: ["spiffe://example.com/web"]}
- {name: gateway, issuer: ca}
services:
- {name: web, certificate: server, port: {right: 81, name: 82, ca: 83, dns: 84, uri: 85, wrong-uri: 86, absent: 87, system: 88}}
- {name: mutual, certificate: server, client_ca: ca, port: {name: 81, uri: 82}}
- {name: h2, certificate: server, app_protocol: kubernetes.io/h2c}
- plain
manifests: |
  apiVersion: v1
  kind: Service
  metadata: {name: alias}
  spec: {ports: [{name: name, port: 81}, {name: ca, port: 82}]}
  ---
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: alias, labels: {kubernetes.io/service-name: alias}}
  addressType: IPv4
  ports: [{name: name, port: 10081}, {name: ca, port: 10081}]
  endpoints: [{addresses: [10.244.1.1]}]
objects:
- {kind: Gateway, name: edge, tls: {backend: {clientCertificateRef: {name: gateway}}}, listeners: [{name: http, port: 80, protocol: HTTP}]}
- name: to
  rules:
  - {matches: [{path: {value: /right}}], backendRefs: [{name: web, port: 81}]}
  - {matches: [{path: {value: /name}}], backendRefs: [{name: web, port: 82}]}
  - {matches: [{path: {value: /ca}}], backendRefs: [{name: web, port: 83}]}
  - {matches: [{path: {value: /alias/name}}], backendRefs: [{name: alias, port: 81}]}
  - {matches: [{path: {value: /alias/ca}}], backendRefs: [{name: alias, port: 82}]}
  - {matches: [{path: {value: /dns}}], backendRefs: [{name: web, port: 84}]}
  - {matches: [{path: {value: /uri}}], backendRefs: [{name: web, port: 85}]}
  - {matches: [{path: {value: /wrong-uri}}], backendRefs: [{name: web, port: 86}]}
  - {matches: [{path: {value: /absent}}], backendRefs: [{name: web, port: 87}]}
  - {matches: [{path: {value: /system}}], backendRefs: [{name: web, port: 88}]}
  - {matches: [{path: {value: /mutual}}], backendRefs: [{name: mutual, port: 81}]}
  - {matches: [{path: {value: /mutual-uri}}], backendRefs: [{name: mutual, port: 82}]}
  - {matches: [{path: {value: /h2}}], backendRefs: [h2]}
  - {matches: [{path: {value: /mixed}}], backendRefs: [plain, {name: web, port: 81}]}
  - {matches: [{path: {value: /mirror}}], backendRefs: [plain], filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web, port: 85}}}]}
  - {matches: [{path: {value: /auth}}], backendRefs: [plain], filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: mutual, port: 81}, http: {}}}]}
- kind: BackendTLSPolicy
  name: right
  day: 1
  targetRefs: [&web {group: "", kind: Service, name: web}, {<<: *web, name: mutual}, {<<: *web, name: h2}]
  validation: &right {hostname: web.internal, caCertificateRefs: [&ca {group: "", kind: ConfigMap, name: ca}]}
- {kind: BackendTLSPolicy, name: younger, day: 2, targetRefs: [*web], validation: {<<: *right, hostname: younger.internal}}
- {kind: BackendTLSPolicy, name: name, targetRefs: [{<<: *web, sectionName: name}, {<<: *web, name: alias, sectionName: name}], validation: {<<: *right, hostname: wrong.internal}}
- {kind: BackendTLSPolicy, name: ca, targetRefs: [{<<: *web, sectionName: ca}, {<<: *web, name: alias, sectionName: ca}], validation: {<<: *right, caCertificateRefs: [{<<: *ca, name: other-ca}]}}
- {kind: BackendTLSPolicy, name: absent, targetRefs: [{<<: *web, sectionName: absent}], validation: {<<: *right, caCertificateRefs: [{<<: *ca, name: absent}]}}
- {kind: BackendTLSPolicy, name: system, targetRefs: [{<<: *web, sectionName: system}], validation: {hostname: web.internal, wellKnownCACertificates: System}}
- kind: BackendTLSPolicy
  name: dns
  targetRefs: [{<<: *web, sectionName: dns}]
  validation: {<<: *right, hostname: sni.internal, subjectAltNames: [{type: Hostname, hostname: other.internal}, {type: Hostname, hostname: web.internal}]}
- kind: BackendTLSPolicy
  name: uri
  targetRefs: [{<<: *web, sectionName: uri}, {<<: *web, name: mutual, sectionName: uri}]
  validation: {<<: *right, hostname: sni.internal, subjectAltNames: [{type: URI, uri: "spiffe://example.com/web"}]}
- {kind: BackendTLSPolicy, name: wrong-uri, targetRefs: [{<<: *web, sectionName: wrong-uri}], validation: {<<: *right, subjectAltNames: [{type: URI, uri: "spiffe://example.com/other"}]}}
requests:
- {url: "http://to.example.com/right", repeat: 8, want: {status: 200, seen: {sni: web.internal, headers: {Host: to.example.com}}}}
- {url: "http://to.example.com/name", want: &failed {status: 502, calls: {web: {count: 0}}}}
- {url: "http://to.example.com/ca", want: *failed}
# These lead to the endpoint of /right, and must not take its pooled connections.
- {url: "http://to.example.com/alias/name", repeat: 4, want: *failed}
- {url: "http://to.example.com/alias/ca", repeat: 4, want: *failed}
- {url: "http://to.example.com/system", want: *failed}
- {url: "http://to.example.com/dns", want: {status: 200, seen: {sni: sni.internal}}}
- {url: "http://to.example.com/uri", want: {status: 200, seen: {sni: sni.internal}}}
- {url: "http://to.example.com/uri", websocket: true, want: {status: 101}}
- {url: "http://to.example.com/wrong-uri", want: *failed}
- {url: "http://to.example.com/absent", want: {status: 500, service: null}}
- {url: "http://to.example.com/mutual", want: {status: 200, seen: {client_certificate: gateway}}}
- {url: "http://to.example.com/mutual-uri", want: {status: 200, seen: {client_certificate: gateway}}}
- {url: "http://to.example.com/h2", want: {status: 200, seen: {protocol: HTTP/2.0, sni: web.internal}}}
- {url: "http://to.example.com/mixed", repeat: 40, want: {status: 200, calls: {plain: {count: [1, 39], tls: null}, web: {sni: web.internal}}}}
- {url: "http://to.example.com/mirror", want: {service: plain, calls: {web: {count: 1, sni: sni.internal}}}}
- {url: "http://to.example.com/auth", want: {service: plain, calls: {mutual: {count: 1, client_certificate: gateway}}}}
