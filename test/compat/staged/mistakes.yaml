about: What the guards of the generated Ingresses refer to. Each of them refuses the client.
config: {allow-snippet-annotations: true, annotations-risk-level: Critical, strict-validate-path-type: false}
certificates: [{name: ca, ca: true}]
services: [web, {name: web, namespace: other}, {name: auth, port: 8080, replies: [{status: 401}]}]
ingresses: [{name: bystander}]
manifests: |
  apiVersion: v1
  kind: Secret
  metadata: {name: users}
  stringData: {auth: "alice:$apr1$fABocO7M$vYkECV4rvTT.rR/WJPlte0"}
requests:
- {url: "http://bystander.example.com/", want: {status: 200}}
