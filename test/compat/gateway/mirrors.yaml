about: RequestMirror copies all requests or a share, and a mirror's failure is not the client's.
services: [web, one, two, part, never, {name: failing, replies: [{status: 500}]}, {name: down, endpoints: 0, dead: 1}, {name: h2, app_protocol: kubernetes.io/h2c}]
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- name: several
  rules:
  - backendRefs: [web]
    filters:
    - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Set, value: new}], remove: [Authorization]}}
    - &one {type: RequestMirror, requestMirror: {backendRef: {name: one, port: 80}}}
    - {type: RequestMirror, requestMirror: {backendRef: {name: two, port: 80}}}
    - {type: RequestMirror, requestMirror: {backendRef: {name: h2, port: 80}}}
- name: share
  rules:
  - backendRefs: [web]
    filters:
    - {type: RequestMirror, requestMirror: {backendRef: {name: part, port: 80}, percent: 30}}
    - {type: RequestMirror, requestMirror: {backendRef: {name: two, port: 80}, fraction: {numerator: 7, denominator: 10}}}
    - {type: RequestMirror, requestMirror: {backendRef: {name: never, port: 80}, percent: 0}}
- name: broken
  rules:
  - backendRefs: [web]
    filters:
    - {type: RequestMirror, requestMirror: {backendRef: {name: failing, port: 80}}}
    - {type: RequestMirror, requestMirror: {backendRef: {name: down, port: 80}}}
    - {type: RequestMirror, requestMirror: {backendRef: {name: absent, port: 80}}}
- {name: backend, rules: [{backendRefs: [{name: web, port: 80, filters: [*one]}]}]}
requests:
- url: http://several.example.com/a%2Fb?c=d
  method: POST
  body: "{100000 bytes}"
  headers: {Authorization: secret}
  want:
    service: web
    calls:
      web: &copy {count: 1, method: POST, path: "/a%2Fb?c=d", body_size: 100000, headers: {X-Set: new, Authorization: null}}
      one: *copy
      two: *copy
      h2: {<<: *copy, protocol: HTTP/2.0}
- {url: "http://broken.example.com/", want: {status: 200, service: web, calls: {failing: {count: 1}}}}
- {url: "http://backend.example.com/", want: {service: web, calls: {one: {count: 1}}}}
- {url: "http://share.example.com/", repeat: 200, want: {service: web, calls: {part: {count: [25, 95]}, two: {count: [105, 175]}, never: {count: 0}}}}
