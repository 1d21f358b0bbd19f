about: Namespaces that share all hosts, for the random listeners and routes of the test.
services: [web, {name: web, namespace: team}, {name: web, namespace: team-b}]
manifests: |
  apiVersion: tidegate.dev/v1alpha1
  kind: FleetParameters
  metadata: {name: edge, namespace: default}
  spec: {hostSharing: Open}
objects:
- kind: Gateway
  name: edge
  infrastructure: {parametersRef: {group: tidegate.dev, kind: FleetParameters, name: edge}}
  listeners: [{name: http, port: 80, protocol: HTTP}]
requests:
- {url: "http://any/", want: {status: 404}}
