about: A connection that a headless Service's pod refuses goes to another.
config: {proxy-stream-next-upstream-tries: 5}
fleet: {tcpServices: [{port: 9000, service: {namespace: default, name: web, port: 80}}]}
services: [{name: web, headless: true, endpoints: 1, dead: 4}]
requests:
- {url: "http://any/", port: 9000, repeat: 40, want: {status: 200}}
