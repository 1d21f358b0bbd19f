about: The fleet's global auth holds for routes, beside their own, and before any mirror. A stream cannot pass it.
config: {global-auth-url: "http://sso.default.svc.cluster.local:8080/"}
fleet: {gateway: {className: nginx, ports: [{port: 8000}, {port: 9000}]}}
services:
- web
- copy
- {name: sso, port: 8080, replies: [{when: {headers: {Cookie: good}}}, {status: 401}]}
- {name: auth, replies: [{when: {headers: {Authorization: good}}}, {status: 403}]}
objects:
- kind: Gateway
  name: edge
  gatewayClassName: nginx
  listeners: [{name: http, port: 80, protocol: HTTP}, {name: other, port: 8000, protocol: HTTP}, {name: tcp, port: 9000, protocol: TCP}]
- name: app
  rules:
  - {backendRefs: [web], retry: {codes: [401], backoff: 10ms}, filters: [{type: RequestMirror, requestMirror: {backendRef: {name: copy, port: 80}}}]}
  - {matches: [{path: {value: /both}}], backendRefs: [web], filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: auth, port: 80}, http: {}}}]}
  - {matches: [{path: {value: /forged}}], backendRefs: [web], filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: Cookie, value: good}]}}]}
- {kind: TCPRoute, name: tcp, rules: [{backendRefs: [web]}]}
requests:
- {url: "http://app.example.com/", want: &refused {status: 401, calls: {web: {count: 0}, copy: {count: 0}}}}
- {url: "http://app.example.com/", port: 8000, want: *refused}
- {url: "http://app.example.com/forged", want: *refused}
- {url: "http://app.example.com/both", headers: {Authorization: good}, want: *refused}
- {url: "http://app.example.com/both", headers: {Cookie: good}, want: {status: 403}}
- {url: "http://app.example.com/both", headers: {Cookie: good, Authorization: good}, want: {service: web}}
- {url: "http://app.example.com/", headers: {Cookie: good}, want: {service: web, calls: {copy: {count: 1, attempt: 1}}}}
- {url: "http://any/", port: 9000, want: {status: closed}}
