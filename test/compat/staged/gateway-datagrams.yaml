about: UDPRoutes, one of them on the number of a TCP listener. The test starts the UDP servers.
services: [web]
objects:
- kind: Gateway
  name: edge
  listeners: [{name: tcp, port: 5300, protocol: TCP}, {name: udp, port: 5300, protocol: UDP}, {name: one, port: 5301, protocol: UDP}]
- {kind: TCPRoute, name: tcp, rules: [{backendRefs: [web]}]}
- {kind: UDPRoute, name: weights, parentRefs: [{name: edge, port: 5300}], rules: [{backendRefs: [{name: dns, port: 1, weight: 3}, {name: dns, port: 2}, {name: dns, port: 3, weight: 0}]}]}
- {kind: UDPRoute, name: one, parentRefs: [{name: edge, sectionName: one}], rules: [{backendRefs: [{name: dns, port: 3}]}]}
manifests: |
  apiVersion: v1
  kind: Service
  metadata: {name: dns}
  spec: {ports: [{name: a, port: 1, protocol: UDP}, {name: b, port: 2, protocol: UDP}, {name: c, port: 3, protocol: UDP}]}
  ---
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: dns, labels: {kubernetes.io/service-name: dns}}
  addressType: IPv4
  ports: [{name: a, port: 6001, protocol: UDP}, {name: b, port: 6002, protocol: UDP}, {name: c, port: 6003, protocol: UDP}]
  endpoints: [{addresses: [10.244.9.1]}]
requests:
- {url: "http://any/", port: 5300, want: {service: web}}
