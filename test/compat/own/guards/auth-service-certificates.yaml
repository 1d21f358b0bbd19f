about: An https auth-url is believed only with a certificate for its own name, also on a connection that is kept.
config: {auth-url-ca-secret: default/ca, worker-processes: 1}
certificates:
- {name: ca, ca: true}
- {name: other-ca, ca: true}
- {name: good, issuer: ca, hosts: [auth.default.svc.cluster.local]}
- {name: unknown, issuer: other-ca, hosts: [rogue.default.svc.cluster.local]}
services: [web, {name: auth, port: 8443, certificate: good}, {name: rogue, port: 8443, certificate: unknown}]
ingresses:
- {name: good, annotations: {auth-url: "https://auth.default.svc.cluster.local:8443/", auth-keepalive: 4}}
- {name: misnamed, annotations: {auth-url: "https://auth.default:8443/", auth-keepalive: 4}}
- {name: rogue, annotations: {auth-url: "https://rogue.default.svc.cluster.local:8443/"}}
requests:
- {url: "http://good.example.com/", want: {status: 200, calls: {auth: {count: 1, sni: auth.default.svc.cluster.local}}}}
- {url: "http://misnamed.example.com/", want: {status: 500, service: null, calls: {auth: {count: 0}}}}
- {url: "http://rogue.example.com/", want: {status: 500, service: null, calls: {rogue: {count: 0}}}}
