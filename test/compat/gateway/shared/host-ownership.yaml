about: A host belongs to the namespace that is bound to it or has used it longest, in either API. A wide route never enters an Ingress's host.
fleet: {gateway: {className: nginx}, hostBindings: [{host: bound.example.com, namespaces: [team]}]}
services: [web, {name: web, namespace: team}]
ingresses:
- {name: shop, day: 1, path: /cart}
- {name: late, day: 3, host: api.example.com, path: /late}
objects:
- {kind: Gateway, name: edge, gatewayClassName: nginx, listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}
- {name: shop, namespace: team, day: 2, rules: [{matches: [{path: {value: /cart/pay}}], backendRefs: [web]}]}
- {name: api, namespace: team, day: 2, rules: [{backendRefs: [web]}]}
- {name: api, day: 3, rules: [{matches: [{path: {value: /route}}], backendRefs: [web]}]}
- {name: bound, day: 1, rules: [{backendRefs: [web]}]}
- {name: bound, namespace: team, day: 2, rules: [{matches: [{path: {value: /own}}], backendRefs: [web]}]}
- {name: wide, day: 4, hostnames: ["*.example.com"], rules: [{matches: [{path: {value: /wide}}], backendRefs: [web]}]}
requests:
- {url: "http://shop.example.com/cart/pay", want: {service: web}}
- {url: "http://shop.example.com/wide", want: {status: 404}}
- {url: "http://api.example.com/late", want: {service: team/web}}
- {url: "http://api.example.com/route", want: {service: team/web}}
- {url: "http://bound.example.com/own", want: {service: team/web}}
- {url: "http://bound.example.com/", want: {status: 404}}
- {url: "http://bound.example.com/wide", want: {status: 404}}
- {url: "http://a.b.example.com/wide", want: {service: web}}
