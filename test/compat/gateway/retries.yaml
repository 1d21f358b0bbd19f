about: A rule retries the codes that it lists and failed connections, as often as it says. The last response is the client's.
services:
- name: web
  replies:
  - {when: {path: "~ /twice", attempt: [1, 2]}, status: 500}
  - {when: {path: "~ /odd", attempt: 1}, status: 409}
  - {when: {path: "~ /always"}, status: 500, body: sorry, headers: {X-Why: broken}}
  - {when: {path: "~ /unlisted"}, status: 503}
- {name: partly, dead: 2}
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- name: retry
  rules:
  - {backendRefs: [web], retry: {attempts: 2, codes: [500, 409]}}
  - {matches: [{path: {value: /few}}], backendRefs: [web], retry: {attempts: 1, codes: [500]}}
  - {matches: [{path: {value: /off}}], backendRefs: [web], retry: {attempts: 0, codes: [500]}}
  - {matches: [{path: {value: /many}}], backendRefs: [web], retry: {attempts: 12, codes: [500]}}
  - matches: [{path: {value: /wait}}]
    backendRefs: [web]
    retry: {attempts: 2, codes: [500], backoff: 200ms}
    filters:
    - {type: RequestHeaderModifier, requestHeaderModifier: &add {add: [{name: X-Add, value: once}]}}
    - {type: ResponseHeaderModifier, responseHeaderModifier: *add}
    - {type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /wait/new}}}
  - {matches: [{path: {value: /connect}}], backendRefs: [partly], retry: {attempts: 2}}
requests:
- {url: "http://retry.example.com/twice", want: {status: 200, seen: {attempt: 3}}}
- {url: "http://retry.example.com/odd", want: {status: 200, seen: {attempt: 2}}}
- {url: "http://retry.example.com/twice/put", method: PUT, body: "{100000 bytes}", want: {status: 200, seen: {attempt: 3, method: PUT, body_size: 100000}}}
- {url: "http://retry.example.com/always", want: {status: 500, body: sorry, headers: {X-Why: broken}, seen: {attempt: 3}}}
- {url: "http://retry.example.com/unlisted", want: {status: 503, seen: {attempt: 1}}}
- {url: "http://retry.example.com/few/twice", want: {status: 500, seen: {attempt: 2}}}
- {url: "http://retry.example.com/off/twice", want: {status: 500, seen: {attempt: 1}}}
- {url: "http://retry.example.com/many/always", want: {status: 500, body: sorry, seen: {attempt: 13}}}
- url: http://retry.example.com/wait/twice
  want: {status: 200, seconds: [0.39, 14], headers: {X-Add: once}, seen: {attempt: 3, path: /wait/new/twice, headers: {X-Add: once}}}
- {url: "http://retry.example.com/connect", method: POST, body: a, repeat: 12, want: {status: 200}}
