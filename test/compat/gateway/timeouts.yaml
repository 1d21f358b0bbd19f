about: A rule's timeouts bound the whole request and each attempt. 0s lifts the route's usual limit.
services:
- name: web
  replies:
  - {when: {path: "~ /slow$"}, delay: 10}
  - {when: {path: "~ /late$"}, delay: 1.5}
  - {when: {path: "~ /stalled$"}, linger: 10}
  - {when: {path: "~ /once$", attempt: 1}, delay: 10}
  - {when: {path: "~ /failing$"}, status: 503, delay: 0.2}
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- name: limits
  rules:
  - {matches: [{path: {value: /request}}], backendRefs: [web], timeouts: {request: 500ms}}
  - {matches: [{path: {value: /backend}}], backendRefs: [web], timeouts: {backendRequest: 500ms}}
  - {matches: [{path: {value: /retried}}], backendRefs: [web], timeouts: {request: 9s, backendRequest: 1s}, retry: {attempts: 3}}
  - {matches: [{path: {value: /total}}], backendRefs: [web], timeouts: {request: 700ms}, retry: {attempts: 7, codes: [503]}}
- name: patient
  annotations: {proxy-read-timeout: 1}
  rules:
  - {matches: [{path: {value: /off}}], backendRefs: [web], timeouts: {request: 0s}}
  - {matches: [{path: {value: /long}}], backendRefs: [web], timeouts: {request: 1m}}
requests:
- {url: "http://limits.example.com/request/slow", want: {status: 504, seconds: [0.45, 9]}}
- {url: "http://limits.example.com/request/stalled", want: {status: closed, total_seconds: [0.45, 9]}}
- {url: "http://limits.example.com/backend/slow", want: {status: 504, seconds: [0.45, 9]}}
- {url: "http://limits.example.com/retried/once", want: {status: 200, seen: {attempt: [2, 4]}}}
- {url: "http://limits.example.com/total/failing", want: {status: 504, calls: {web: {count: [1, 4]}}}}
- {url: "http://patient.example.com/off/late", want: {status: 200}}
- {url: "http://patient.example.com/long/late", want: {status: 200}}
