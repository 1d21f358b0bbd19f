about: A ListenerSet adds listeners where the Gateway allows it. The Gateway's own come first, and then the older set's.
certificates: [{name: team, namespace: team, hosts: [team.example.com]}]
services: [web, {name: web, namespace: team}, {name: web, namespace: outside}]
manifests: |
  apiVersion: v1
  kind: Namespace
  metadata: {name: team, labels: {edge: "yes"}}
objects:
- kind: Gateway
  name: edge
  allowedListeners: {namespaces: &chosen {from: Selector, selector: {matchLabels: {edge: "yes"}}}}
  listeners:
  - {name: http, port: 80, protocol: HTTP, hostname: own.example.com}
  - {name: chosen, port: 8000, protocol: HTTP, allowedRoutes: {namespaces: *chosen}}
  - {name: grpc, port: 8001, protocol: HTTP, allowedRoutes: {kinds: [{kind: GRPCRoute}]}}
- {name: own, hostnames: [], rules: [{backendRefs: [web]}]}
- {name: guest, namespace: team, rules: [{backendRefs: [web]}]}
- {name: stranger, namespace: outside, rules: [{backendRefs: [web]}]}
- kind: ListenerSet
  name: older
  namespace: team
  day: 1
  listeners:
  - {name: http, port: 80, protocol: HTTP, hostname: team.example.com}
  - {name: https, port: 443, protocol: HTTPS, hostname: team.example.com, tls: {certificateRefs: [{name: team}]}}
  - {name: port, port: 8002, protocol: HTTP}
  - {name: taken, port: 80, protocol: HTTP, hostname: own.example.com}
- kind: ListenerSet
  name: newer
  namespace: team
  day: 2
  listeners: [{name: taken, port: 80, protocol: HTTP, hostname: team.example.com}, {name: free, port: 80, protocol: HTTP, hostname: free.example.com}]
- {kind: ListenerSet, name: outside, namespace: outside, listeners: [{name: http, port: 80, protocol: HTTP, hostname: outside.example.com}]}
- {name: older, namespace: team, parentRefs: [{kind: ListenerSet, name: older}], hostnames: [], rules: [{matches: [{path: {value: /older}}], backendRefs: [web]}]}
- {name: newer, namespace: team, parentRefs: [{kind: ListenerSet, name: newer}], hostnames: [], rules: [{matches: [{path: {value: /newer}}], backendRefs: [web]}]}
- {name: outside, namespace: outside, parentRefs: [{kind: ListenerSet, name: outside}], rules: [{backendRefs: [web]}]}
requests:
- {url: "http://team.example.com/older", want: {service: team/web}}
- {url: "https://team.example.com/older", want: {service: team/web, tls: {certificate: team}}}
- {url: "http://any.test/older", port: 8002, want: {service: team/web}}
- {url: "http://own.example.com/older", want: {service: web}}
- {url: "http://team.example.com/newer", want: {status: 404}}
- {url: "http://free.example.com/newer", want: {service: team/web}}
- {url: "http://outside.example.com/", want: {status: 404}}
- {url: "http://guest.example.com/", port: 8000, want: {service: team/web}}
- {url: "http://stranger.example.com/", port: 8000, want: {status: 404}}
- {url: "http://own.example.com/", port: 8001, want: {status: 404}}
