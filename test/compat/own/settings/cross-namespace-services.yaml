about: The fleet can let an ExternalName lead to another namespace's Service.
config: {allow-cross-namespace-services: true}
services: [{name: api, namespace: other, port: 8080}]
ingresses: [{name: shop, service: bridge, port: 8080}]
manifests: |
  apiVersion: v1
  kind: Service
  metadata: {name: bridge}
  spec: {type: ExternalName, externalName: api.other.svc.cluster.local, ports: [{port: 8080}]}
requests:
- {url: "http://shop.example.com/", want: {status: 200, service: other/api}}
