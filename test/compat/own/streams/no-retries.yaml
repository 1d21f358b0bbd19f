about: Without proxy-stream-next-upstream, a refused connection is closed.
config: {proxy-stream-next-upstream: false}
fleet: {tcpServices: [{port: 9000, service: {namespace: default, name: web, port: 80}}]}
services: [{name: web, headless: true, endpoints: 1, dead: 1}]
requests:
- {url: "http://any/", port: 9000, repeat: 40, want: {counts: {200: [1, 39], closed: [1, 39]}}}
