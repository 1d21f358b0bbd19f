about: ExternalAuth admits on 200 alone, relays a refusal, and refuses whenever it cannot ask.
services:
- web
- name: auth
  replies:
  - {when: {headers: {Authorization: good}}, headers: {X-User: alice, X-Internal: secret}}
  - {when: {headers: {Authorization: nameless}}}
  - {when: {headers: {Authorization: empty}}, status: 204}
  - {when: {headers: {Authorization: expired}}, status: 302, headers: {Location: "https://login.example.com/"}}
  - {status: 401, body: who, headers: {WWW-Authenticate: Bearer}}
- {name: down, endpoints: 0, dead: 1}
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- {name: open, hostnames: ["*.example.com"], rules: [{backendRefs: [web]}]}
- name: app
  rules:
  - backendRefs: [web]
    filters:
    - type: ExternalAuth
      externalAuth: {protocol: HTTP, backendRef: &auth {name: auth, port: 80}, http: {path: /check, allowedHeaders: [Cookie], allowedResponseHeaders: [X-User]}}
  - matches: [{path: {value: /body}}]
    backendRefs: [web]
    filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: *auth, http: {}, forwardBody: {maxSize: 20000}}}]
  - matches: [{path: {value: /away}}]
    filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: *auth, http: {}}}, {type: RequestRedirect, requestRedirect: {hostname: secret.test}}]
- {name: down, rules: [{backendRefs: [web], filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: down, port: 80}, http: {}}}]}]}
- {name: absent, rules: [{backendRefs: [web], filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: absent, port: 80}, http: {}}}]}]}
- {name: grpc, rules: [{backendRefs: [web], filters: [{type: ExternalAuth, externalAuth: {protocol: GRPC, backendRef: *auth, grpc: {}}}]}]}
- {name: framing, rules: [{backendRefs: [web], filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: *auth, http: {allowedResponseHeaders: [content-Length]}}}]}]}
requests:
- url: http://app.example.com/a%2Fb?c=d
  method: POST
  body: order
  headers: {Authorization: good, Cookie: a=b, X-Other: a, X-User: mallory}
  want:
    service: web
    seen: {body: order, headers: {X-User: alice, X-Internal: null, X-Other: a}}
    calls: {auth: {count: 1, method: POST, path: "/check/a%2Fb?c=d", body_size: 0, headers: {Host: app.example.com, Cookie: a=b, X-Other: null, Content-Length: 0}}}
- {url: "http://app.example.com/", headers: {Authorization: nameless, X-User: mallory}, want: {service: web, seen: {headers: {X-User: null}}}}
- {url: "http://app.example.com/", want: {status: 401, body: who, headers: {WWW-Authenticate: Bearer}, calls: &kept-out {web: {count: 0}}}}
- {url: "http://app.example.com/", alpn: [h2], want: {status: 401, body: who, calls: *kept-out}}
- {url: "http://app.example.com/", websocket: true, want: {status: 401, calls: *kept-out}}
- {url: "http://app.example.com/", headers: {Authorization: expired}, want: {status: 302, headers: {Location: "https://login.example.com/"}, calls: *kept-out}}
- {url: "http://app.example.com/", headers: {Authorization: empty}, want: {calls: *kept-out}}
- {url: "http://app.example.com/body", method: PUT, body: "{20000 bytes}", headers: &good {Authorization: good}, want: &forwarded {seen: {body_size: 20000, headers: {X-User: null}}, calls: {auth: {body_size: 20000}}}}
- {url: "http://app.example.com/body", method: PUT, body: "{20000 bytes}", chunked: true, alpn: [h2], headers: *good, want: *forwarded}
- {url: "http://app.example.com/body", method: PUT, body: "{20001 bytes}", headers: *good, want: {status: 413, calls: *kept-out}}
- {url: "http://app.example.com/body", method: PUT, body: "{20001 bytes}", chunked: true, headers: *good, want: {status: 413, calls: *kept-out}}
- {url: "http://app.example.com/away", want: {status: 401, headers: {Location: null}}}
- {url: "http://app.example.com/away", headers: *good, want: {status: 302, headers: {Location: "http://secret.test/away"}}}
- {url: "http://down.example.com/", headers: *good, want: {status: [500, 503], calls: *kept-out}}
- {url: "http://absent.example.com/", headers: *good, want: &refused {status: 500, service: null}}
- {url: "http://grpc.example.com/", headers: *good, want: *refused}
- {url: "http://framing.example.com/", headers: *good, want: *refused}
