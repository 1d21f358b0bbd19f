about: A dot in a regex also takes an encoded line break, so that no request slips past a guarded rule to an open one.
services: [web]
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- {name: app, rules: [{backendRefs: [web]}]}
- name: admin
  hostnames: [app.example.com]
  annotations: {allowlist-source-range: 203.0.113.0/24}
  rules:
  - matches: [{path: {type: RegularExpression, value: "/admin/.*"}}, {queryParams: [{name: debug, type: RegularExpression, value: ".+"}]}]
    backendRefs: [web]
requests:
- {url: "http://app.example.com/admin/x", want: {status: 403}}
- {url: "http://app.example.com/admin/x%0A", want: {status: 403}}
- {url: "http://app.example.com/admin/x%0Dy", want: {status: 403}}
- {url: "http://app.example.com/?debug=1%0A", want: {status: 403}}
