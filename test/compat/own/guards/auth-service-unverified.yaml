about: The fleet can turn the check of an auth service's certificate off.
config: {auth-url-verify: false}
certificates: [{name: rogue, hosts: [rogue.test]}]
services: [web, {name: auth, port: 8443, certificate: rogue}]
ingresses:
- {name: shop, annotations: {auth-url: "https://auth.default.svc.cluster.local:8443/"}}
requests:
- {url: "http://shop.example.com/", want: {status: 200, calls: {auth: {count: 1}}}}
