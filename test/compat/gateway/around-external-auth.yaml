about: No spelling of a request, and no other filter, gets it past a rule's ExternalAuth.
services:
- web
- {name: h2, app_protocol: kubernetes.io/h2c, replies: [{when: {attempt: 1}, status: 503}]}
- copy
- name: auth
  replies: [{when: {headers: {Authorization: good}}, headers: {X-User: alice}}, {when: {headers: {Authorization: slow}}, delay: 10}, {status: 401, body: "{100000 bytes}"}]
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- {name: wide, hostnames: ["*.example.com"], rules: [{backendRefs: [web]}]}
- name: app
  rules:
  - matches: [{path: {value: /admin}}, {queryParams: [{name: debug, value: "1"}]}, {headers: [{name: X-Debug, value: "1"}]}]
    backendRefs: [web]
    filters: [&auth {type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: auth, port: 80}, http: {allowedResponseHeaders: [X-User]}}}]
  - matches: [{path: {value: /all}}]
    backendRefs: [h2]
    timeouts: {request: 20s}
    retry: {codes: [503], backoff: 1ms}
    filters:
    - {type: CORS, cors: {allowOrigins: ["https://a.test"]}}
    - *auth
    - {type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}}}
    - {type: RequestMirror, requestMirror: {backendRef: {name: copy, port: 80}}}
  - {matches: [{path: {value: /hasty}}], backendRefs: [web], timeouts: {request: 300ms}, filters: [*auth]}
- {name: any, annotations: {satisfy: any, allowlist-source-range: 192.0.2.0/24}, rules: [{backendRefs: [web], filters: [*auth]}]}
requests:
- {url: "http://app.example.com/", want: {service: web}}
- {url: "http://app.example.com/admin", want: {status: 401, body: "{100000 bytes}"}}
- {url: "http://app.example.com/admin", method: HEAD, want: &refused {status: [400, 403], calls: {web: {count: 0}, h2: {count: 0}, copy: {count: 0}}}}
- {url: "http://APP.example.com.:80/admin", want: *refused}
- {url: "http://app.example.com//admin", want: *refused}
- {url: "http://app.example.com/%61dmin", want: *refused}
- {url: "http://app.example.com/open/../admin", want: *refused}
- {url: "http://app.example.com/admin/..%2Fopen", want: *refused}
- {url: "http://app.example.com/admin/%2e%2e/open", want: *refused}
- {url: "http://app.example.com/admin;a/b", want: *refused}
- {url: "http://app.example.com/?%64ebug=%31", want: *refused}
- url: http://app.example.com/?a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&a&debug=1
  want: *refused
- url: http://app.example.com/
  headers: {X-Debug: 1, A: [a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a]}
  want: *refused
- {url: "http://app.example.com/admin", headers: {Authorization: good, X-User: [a, b], Connection: X-User}, want: {seen: {headers: {X-User: alice}}}}
- {url: "http://app.example.com/all", method: OPTIONS, want: *refused}
- {url: "http://app.example.com/all", headers: {Origin: "https://a.test"}, want: {<<: *refused, headers: {Access-Control-Allow-Origin: "https://a.test"}}}
- {url: "http://app.example.com/all", method: OPTIONS, headers: {Origin: "https://a.test", Access-Control-Request-Method: PUT}, want: {status: 204, service: null}}
- url: http://app.example.com/all/a?b
  method: PUT
  body: "{50000 bytes}"
  alpn: [h2]
  headers: {Authorization: good}
  want:
    status: 200
    seen: {attempt: 2, path: "/new/a?b", body_size: 50000, headers: {X-User: alice}}
    calls: {auth: {count: 1, path: "/all/a?b"}, copy: {count: 1, path: "/new/a?b", body_size: 50000}}
- {url: "http://app.example.com/hasty", headers: {Authorization: slow}, want: {status: 504, seconds: [0.25, 9], service: null}}
- {url: "http://any.example.com/", want: *refused}
