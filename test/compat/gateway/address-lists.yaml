about: The address lists of a Gateway's FleetParameters hold for each kind of route.
services: [web]
manifests: |
  apiVersion: tidegate.dev/v1alpha1
  kind: FleetParameters
  metadata: {name: edge, namespace: default}
  spec: {config: {whitelist-source-range: 203.0.113.0/24, denylist-source-range: 203.0.113.66}}
objects:
- kind: Gateway
  name: edge
  infrastructure: {parametersRef: {group: tidegate.dev, kind: FleetParameters, name: edge}}
  listeners: [{name: http, port: 80, protocol: HTTP}, {name: other, port: 8000, protocol: HTTP}, {name: tcp, port: 9000, protocol: TCP}]
- {name: app, rules: [{backendRefs: [web]}]}
- {kind: GRPCRoute, name: rpc, rules: [{backendRefs: [web]}]}
- {kind: TCPRoute, name: tcp, rules: [{backendRefs: [web]}]}
requests:
- {url: "http://app.example.com/", want: {status: 403}}
- {url: "http://app.example.com/", port: 8000, want: {status: 403}}
- {url: "http://app.example.com/", source: 203.0.113.7, want: {service: web}}
- {url: "http://app.example.com/", source: 203.0.113.66, want: {status: 403}}
- {url: "http://rpc.example.com/a.B/C", method: POST, alpn: [h2], want: {service: null}}
- {url: "http://rpc.example.com/a.B/C", method: POST, alpn: [h2], source: 203.0.113.7, want: {service: web}}
- {url: "http://any/", port: 9000, want: {status: closed}}
- {url: "http://any/", port: 9000, source: 203.0.113.7, want: {service: web}}
- {url: "http://any/", port: 9000, source: 203.0.113.66, want: {status: closed}}
