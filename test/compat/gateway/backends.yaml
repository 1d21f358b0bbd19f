about: Weights, backends that are invalid or empty, ReferenceGrants, and the protocols that a backend may speak.
services:
- web
- next
- {name: empty, endpoints: 0}
- {name: headless, headless: true, endpoints: 2}
- {name: h2, app_protocol: kubernetes.io/h2c}
- {name: ws, app_protocol: kubernetes.io/ws}
- {name: granted, namespace: team}
- {name: private, namespace: team}
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- {name: weights, rules: [{backendRefs: [{name: web, port: 80, weight: 3}, next, {name: h2, port: 80, weight: 0}]}]}
- {name: half, rules: [{backendRefs: [web, absent]}]}
- {name: mixed, rules: [{backendRefs: [web, h2]}]}
- name: to
  rules:
  - {backendRefs: [web]}
  - {matches: [{path: {value: /absent}}], backendRefs: [absent]}
  - {matches: [{path: {value: /port}}], backendRefs: [{name: web, port: 81}]}
  - {matches: [{path: {value: /kind}}], backendRefs: [{group: example.com, kind: Bucket, name: web, port: 80}]}
  - {matches: [{path: {value: /nothing}}]}
  - {matches: [{path: {value: /zero}}], backendRefs: [{name: web, port: 80, weight: 0}]}
  - {matches: [{path: {value: /extension}}], backendRefs: [web], filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Login, name: a}}]}
  - {matches: [{path: {value: /empty}}], backendRefs: [empty]}
  - {matches: [{path: {value: /headless}}], backendRefs: [headless]}
  - {matches: [{path: {value: /h2}}], backendRefs: [h2]}
  - {matches: [{path: {value: /old}}], backendRefs: [h2], filters: [{type: URLRewrite, urlRewrite: {hostname: inner, path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}}}]}
  - {matches: [{path: {value: /ws}}], backendRefs: [ws], timeouts: {request: 10s}}
  - {matches: [{path: {value: /granted}}], backendRefs: [{name: granted, namespace: team, port: 80}]}
  - {matches: [{path: {value: /private}}], backendRefs: [{name: private, namespace: team, port: 80}]}
- {kind: ReferenceGrant, name: one, namespace: team, from: [{group: &api gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: "", kind: Service, name: granted}]}
- {kind: ReferenceGrant, name: others, namespace: team, from: [{group: *api, kind: GRPCRoute, namespace: default}, {group: *api, kind: HTTPRoute, namespace: other}], to: &all [{group: "", kind: Service}]}
- {kind: ReferenceGrant, name: misplaced, from: [{group: *api, kind: HTTPRoute, namespace: default}], to: *all}
- {name: stranger, namespace: team, rules: [{backendRefs: [private]}]}
requests:
- {url: "http://weights.example.com/", repeat: 200, want: {status: 200, counts: {web: [115, 185], next: [15, 85], h2: 0}}}
- {url: "http://half.example.com/", repeat: 100, want: {counts: {web: [23, 77], 500: [23, 77]}}}
- {url: "http://mixed.example.com/", repeat: 40, want: {status: 200, calls: {web: {protocol: HTTP/1.1}, h2: {protocol: HTTP/2.0}}}}
- {url: "http://to.example.com/absent", want: &invalid {status: 500, service: null}}
- {url: "http://to.example.com/port", want: *invalid}
- {url: "http://to.example.com/kind", want: *invalid}
- {url: "http://to.example.com/nothing", want: *invalid}
- {url: "http://to.example.com/zero", want: *invalid}
- {url: "http://to.example.com/extension", want: *invalid}
- {url: "http://to.example.com/private", want: *invalid}
- {url: "http://to.example.com/granted", want: {service: team/granted}}
- {url: "http://stranger.example.com/", want: {status: 404}}
- {url: "http://to.example.com/empty", want: {status: 503}}
- {url: "http://to.example.com/headless", repeat: 40, want: {service: headless, endpoints: 2}}
- url: http://to.example.com/h2/a%2Fb?c
  method: POST
  body: "{200000 bytes}"
  want: {status: 200, body: "hello\n", seen: {protocol: HTTP/2.0, path: "/h2/a%2Fb?c", body_size: 200000, headers: {Host: to.example.com}}}
- {url: "http://to.example.com/old/a%20b?c", want: {seen: {protocol: HTTP/2.0, path: "/new/a%20b?c", headers: {Host: inner}}}}
- {url: "http://to.example.com/h2", alpn: [h2], want: {service: h2}}
- {url: "http://to.example.com/", alpn: [h2], want: {service: web}}
- {url: "http://to.example.com/ws", websocket: true, want: {status: 101, service: ws}}
- {url: "http://to.example.com/", websocket: true, want: {status: 101, service: web}}
