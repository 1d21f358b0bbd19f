about: A passed-through host admits only listed clients. With a guard that needs the request, TLS ends at the proxy.
fleet: {enableSSLPassthrough: true}
config: {block-cidrs: 203.0.113.66}
certificates: [{name: own, hosts: ["*.example.com"]}]
services: [{name: web, port: 8443, certificate: own}, {name: auth, port: 8080, replies: [{status: 401}]}]
ingresses:
- {name: listed, port: 8443, annotations: {ssl-passthrough: true, allowlist-source-range: 203.0.113.0/24}}
- {name: asked, port: 8443, annotations: {ssl-passthrough: true, auth-url: "http://auth.default.svc.cluster.local:8080/"}}
requests:
- {url: "https://listed.example.com/", source: 203.0.113.9, want: {status: 200, tls: {certificate: own}}}
- {url: "https://listed.example.com/", want: {service: null}}
- {url: "https://listed.example.com/", source: 203.0.113.66, want: {service: null}}
- {url: "https://asked.example.com/", want: {status: 401, service: null}}
