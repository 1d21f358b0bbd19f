about: A passed-through host keeps its address list while its pods listen on two ports.
fleet: {enableSSLPassthrough: true}
certificates: [{name: own, hosts: ["*.example.com"]}]
services: [{name: old, port: 8443, certificate: own}, {name: new, port: 9443, certificate: own}]
ingresses: [{name: shop, service: both, port: 443, annotations: {ssl-passthrough: true, allowlist-source-range: 203.0.113.0/24}}]
manifests: |
  apiVersion: v1
  kind: Service
  metadata: {name: both}
  spec: {clusterIP: None, ports: [{port: 443, targetPort: tls}]}
  ---
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: both-old, labels: {kubernetes.io/service-name: both}}
  addressType: IPv4
  ports: [{port: 18443}]
  endpoints: [{addresses: [10.244.1.1]}]
  ---
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: both-new, labels: {kubernetes.io/service-name: both}}
  addressType: IPv4
  ports: [{port: 19443}]
  endpoints: [{addresses: [10.244.2.1]}]
requests:
- {url: "https://shop.example.com/", source: 203.0.113.9, repeat: 40, want: {status: 200, tls: {certificate: own}, endpoints: 2}}
- {url: "https://shop.example.com/", repeat: 5, want: {service: null}}
