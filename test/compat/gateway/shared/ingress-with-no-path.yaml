about: An Ingress that has lost its last path still gives its host the certificate and the check of clients.
fleet: {gateway: {className: nginx}}
certificates:
- {name: own, hosts: [shop.example.com]}
- {name: other, hosts: ["*.example.com"]}
- {name: ca, ca: true}
- {name: alice, issuer: ca}
services: [web]
manifests: |
  apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: shop, annotations: {nginx.ingress.kubernetes.io/auth-tls-secret: default/ca}}
  spec: {ingressClassName: nginx, tls: [{hosts: [shop.example.com], secretName: own}], rules: [{host: shop.example.com}]}
objects:
- kind: Gateway
  name: edge
  gatewayClassName: nginx
  listeners: [{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: other}]}}]
- {name: shop, rules: [{matches: [{path: {value: /api}}], backendRefs: [web]}]}
requests:
- {url: "https://shop.example.com/api", want: {status: 400, tls: {certificate: own}}}
- {url: "http://shop.example.com/api", want: {service: null}}
- {url: "https://shop.example.com/api", client_certificate: alice, want: {service: web}}
