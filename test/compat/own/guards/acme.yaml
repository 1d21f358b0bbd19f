about: A host that demands client certificates serves an ACME solver's path over plain HTTP, and nothing else.
config: {strict-validate-path-type: false}
certificates: [{name: ca, ca: true}]
services: [web, solver]
ingresses:
- {name: shop, annotations: {auth-tls-secret: default/ca}}
- {name: solver, host: shop.example.com, path: /.well-known/acme-challenge/token, service: solver}
requests:
- {url: "http://shop.example.com/.well-known/acme-challenge/token", want: {status: 200, service: solver}}
- {url: "http://shop.example.com/", want: {service: null}}
- {url: "http://shop.example.com/.well-known/acme-challenge/..;/..;/admin", want: {service: null}}
- {url: "http://shop.example.com/admin/../.well-known/acme-challenge/other", want: {service: null}}
- {url: "http://shop.example.com/.well-known/acme-challenge/token", method: POST, want: {service: null}}
