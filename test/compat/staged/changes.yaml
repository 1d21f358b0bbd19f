about: An Ingress with a canary, which tests change while it serves.
config: {allow-snippet-annotations: true, annotations-risk-level: Critical, global-allowed-response-headers: X-Frame-Options}
services:
- {name: web, replies: [{when: {path: /slow}, delay: 2}, {when: {path: /cookie}, headers: {Set-Cookie: "a=b; Path=/"}}]}
- next
- {name: deny, port: 8080, replies: [{status: 401}]}
ingresses:
- {name: shop}
- {name: canary, host: shop.example.com, service: next, annotations: {canary: true, canary-weight: 0}}
requests:
- {url: "http://shop.example.com/", want: {status: 200, service: web}}
manifests: |
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: headers}
  data: {X-Frame-Options: DENY}
  ---
  apiVersion: v1
  kind: Secret
  metadata: {name: users}
  stringData: {auth: "alice:{PLAIN}wonderland"}
