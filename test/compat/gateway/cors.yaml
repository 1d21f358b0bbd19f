about: The filter CORS answers preflights, and marks the responses to allowed origins alone.
services: [{name: web, replies: [{headers: {Vary: Accept}}]}]
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- name: listed
  rules:
  - backendRefs: [web]
    filters:
    - type: CORS
      cors: {allowOrigins: ["https://app.test:443", "https://*.example.org"], allowMethods: [PUT, DELETE], allowHeaders: [X-A, X-B], exposeHeaders: [X-C], maxAge: 60}
- {name: open, rules: [{backendRefs: [web], filters: [{type: CORS, cors: {allowOrigins: ["*"]}}]}]}
- name: credentials
  rules: [{backendRefs: [web], filters: [{type: CORS, cors: {allowOrigins: ["*"], allowMethods: ["*"], allowHeaders: ["*"], exposeHeaders: ["*"], allowCredentials: true}}]}]
requests:
- url: http://listed.example.com/
  method: OPTIONS
  headers: &preflight {Origin: "https://app.test", Access-Control-Request-Method: PUT, Access-Control-Request-Headers: x-a}
  want:
    status: 204
    service: null
    headers:
      Access-Control-Allow-Origin: https://app.test
      Access-Control-Allow-Methods: PUT, DELETE
      Access-Control-Allow-Headers: X-A, X-B
      Access-Control-Max-Age: 60
      Access-Control-Allow-Credentials: null
- url: http://listed.example.com/
  headers: {Origin: "https://a.b.example.org"}
  want: {service: web, headers: {Access-Control-Allow-Origin: "https://a.b.example.org", Access-Control-Expose-Headers: X-C, Vary: ["~ Accept", "~ Origin"]}}
- {url: "http://listed.example.com/", headers: {Origin: "https://example.org"}, want: &unmarked {service: web, headers: {Access-Control-Allow-Origin: null}}}
- {url: "http://listed.example.com/", headers: {Origin: "https://a.example.org.test"}, want: *unmarked}
- {url: "http://listed.example.com/", headers: {Origin: "http://app.test"}, want: *unmarked}
- {url: "http://listed.example.com/", headers: {Origin: "https://app.test:8443"}, want: *unmarked}
- {url: "http://listed.example.com/", method: OPTIONS, want: *unmarked}
- url: http://listed.example.com/
  method: OPTIONS
  headers: {<<: *preflight, Origin: "https://other.test"}
  want: {status: 204, service: null, headers: {Access-Control-Allow-Origin: null, Access-Control-Allow-Methods: null}}
- {url: "http://open.example.com/", method: OPTIONS, headers: *preflight, want: {headers: {Access-Control-Allow-Origin: '~ ^(\*|https://app.test)$', Access-Control-Max-Age: 5}}}
- url: http://credentials.example.com/
  method: OPTIONS
  headers: *preflight
  want: {headers: {Access-Control-Allow-Origin: "https://app.test", Access-Control-Allow-Methods: PUT, Access-Control-Allow-Headers: x-a, Access-Control-Allow-Credentials: "true"}}
- url: http://credentials.example.com/
  headers: {Origin: "https://app.test"}
  want: {service: web, headers: {Access-Control-Allow-Origin: "https://app.test", Access-Control-Expose-Headers: '!~ \*', Access-Control-Allow-Methods: null}}
