about: UDP goes to an ExternalName, and to a headless Service whose pods give its named port two numbers.
fleet:
  udpServices:
  - {port: 5353, service: {namespace: default, name: dns, port: 53}}
  - {port: 1123, service: {namespace: default, name: time, port: 123}}
manifests: |
  apiVersion: v1
  kind: Service
  metadata: {name: time}
  spec: {type: ExternalName, externalName: time.example.org}
  ---
  apiVersion: v1
  kind: Service
  metadata: {name: dns}
  spec: {clusterIP: None, ports: [{name: dns, port: 53, targetPort: dns, protocol: UDP}]}
  ---
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: dns-old, labels: {kubernetes.io/service-name: dns}}
  addressType: IPv4
  ports: [{name: dns, port: 5301, protocol: UDP}]
  endpoints: [{addresses: [10.244.9.1]}]
  ---
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: dns-new, labels: {kubernetes.io/service-name: dns}}
  addressType: IPv4
  ports: [{name: dns, port: 5302, protocol: UDP}]
  endpoints: [{addresses: [10.244.9.2]}]
requests:
- {url: "http://any/", want: {status: 404}}
