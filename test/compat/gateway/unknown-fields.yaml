about: An object with a field that Tidegate does not know serves nothing, since the field may be a guard. Its neighbours go on.
services: [web, strict, {name: web, namespace: team}]
objects:
- {kind: Gateway, name: edge, allowedListeners: {namespaces: {from: Same}}, listeners: [{name: http, port: 80, protocol: HTTP}]}
- name: app
  rules:
  - {backendRefs: [web]}
  - {matches: [{path: {value: /policy}}], backendRefs: [strict]}
  - {matches: [{path: {value: /grant}}], backendRefs: [{name: web, namespace: team, port: 80}]}
- {name: admin, hostnames: [app.example.com], rules: [{matches: [{path: {value: /admin}}], backendRefs: [web], requireLogin: true}]}
- {name: partly, rules: [{backendRefs: [web]}, {matches: [{path: {type: RegularExpression, value: "/a("}}], backendRefs: [strict]}]}
- {kind: ListenerSet, name: set, listeners: [{name: http, port: 80, protocol: HTTP, hostname: set.example.com, requireLogin: true}]}
- {name: set, parentRefs: [{kind: ListenerSet, name: set}], rules: [{backendRefs: [web]}]}
- {kind: BackendTLSPolicy, name: strict, targetRefs: [{group: "", kind: Service, name: strict}], validation: {hostname: a.test, wellKnownCACertificates: System, pins: [a]}}
- {kind: ReferenceGrant, name: grant, namespace: team, from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default, name: other}], to: [{group: "", kind: Service}]}
requests:
- {url: "http://app.example.com/", want: {service: web}}
- {url: "http://app.example.com/admin", want: {status: 500, service: null, log: "~ requireLogin"}}
- {url: "http://app.example.com/policy", want: {status: 500, service: null}}
- {url: "http://app.example.com/grant", want: {status: 500, service: null}}
- {url: "http://set.example.com/", want: {status: 404}}
- {url: "http://partly.example.com/", want: {service: web}}
