about: An Ingress's alias keeps its guards and its certificate beside a route.
fleet: {gateway: {className: nginx}}
certificates: [{name: own, hosts: [shop.example.com, alias.example.com, www.shop.example.com]}, {name: other, hosts: ["*.example.com"]}]
services: [web, new]
ingresses:
- {name: shop, day: 1, tls: own, annotations: {server-alias: alias.example.com, from-to-www-redirect: "true", allowlist-source-range: 203.0.113.0/24}}
objects:
- {kind: Gateway, name: edge, gatewayClassName: nginx, listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: other}]}}]}
- {name: alias, day: 2, hostnames: [alias.example.com, www.shop.example.com], rules: [{matches: [{path: {value: /api}}], backendRefs: [new]}]}
requests:
- {url: "https://alias.example.com/api", want: {status: 403, tls: {certificate: own}}}
- {url: "https://alias.example.com/api", source: 203.0.113.7, want: {service: web}}
- {url: "https://www.shop.example.com/", want: {status: 308, tls: {certificate: own}}}
