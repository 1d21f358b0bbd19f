about: A name with a final dot gets no search domain, loses the dot for TLS, and passes no guard by it.
config: {allow-snippet-annotations: "true", annotations-risk-level: Critical, auth-url-ca-secret: default/ca}
certificates: [{name: ca, ca: true}, {name: good, issuer: ca, hosts: [auth.example.org]}]
services:
- web
- {name: cdn, port: 8080, external_name: cdn.example.org.}
- {name: auth, port: 8443, external_name: auth.example.org., certificate: good}
- {name: copy, port: 8080, external_name: copy.example.org.}
- {name: legacy, port: 8443, external_name: legacy.example.org., certificate: good}
- {name: private, namespace: other, port: 8080}
- {name: thief, port: 8080, external_name: private.other.svc.cluster.local.}
ingresses:
- {name: cdn, service: cdn, port: 8080}
- {name: guarded, annotations: {auth-url: "https://auth.example.org.:8443/"}}
- {name: mirrored, annotations: {mirror-target: "http://copy.example.org.:8080/"}}
- {name: passed, annotations: {server-snippet: "location /old { proxy_ssl_server_name on; proxy_pass https://legacy.example.org.:8443; }"}}
- {name: thief, service: thief, port: 8080}
requests:
- {url: "http://cdn.example.com/", want: {status: 200, service: cdn}}
- {url: "http://guarded.example.com/", want: {status: 200, calls: {auth: {count: 1, sni: auth.example.org}}}}
- {url: "http://mirrored.example.com/", want: {status: 200, calls: {copy: {count: 1}}}}
- {url: "http://passed.example.com/old", want: {service: legacy, seen: {sni: legacy.example.org}}}
- {url: "http://thief.example.com/", want: {status: 503, service: null, lookups: "!~ cluster.local"}}
