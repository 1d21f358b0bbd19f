about: A guard on a wide Ingress gets it no host that another namespace had first, or is bound to.
fleet: {gateway: {className: nginx}, hostBindings: [{host: bound.example.com, namespaces: [default]}]}
services: [web, {name: web, namespace: team}]
ingresses:
- {name: wide, namespace: team, day: 2, host: "*.example.com", annotations: {limit-rps: "1000"}}
- {name: all, namespace: team, day: 2, host: "*.example.org", annotations: {denylist-source-range: 203.0.113.66}}
objects:
- {kind: Gateway, name: edge, gatewayClassName: nginx, listeners: [{name: http, port: 80, protocol: HTTP}]}
- {name: early, day: 1, hostnames: [early.example.com, early.example.org], rules: [{backendRefs: [web]}]}
- {name: late, day: 3, rules: [{backendRefs: [web]}]}
- {name: bound, day: 3, rules: [{backendRefs: [web]}]}
requests:
- {url: "http://early.example.com/", want: {service: web}}
- {url: "http://early.example.org/", want: {service: web}}
- {url: "http://bound.example.com/", want: {service: web}}
- {url: "http://late.example.com/", want: {service: team/web}}
