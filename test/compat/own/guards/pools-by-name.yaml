about: A TLS connection to a backend is used again under its own name, and under no other.
config: {allow-snippet-annotations: true, annotations-risk-level: Critical, worker-processes: 1}
certificates: [{name: any, hosts: ["*.inner.test"]}]
services: [{name: web, certificate: any}]
ingresses:
- name: wild
  host: "*.example.com"
  annotations:
    backend-protocol: HTTPS
    configuration-snippet: proxy_ssl_server_name on; proxy_ssl_name $subdomain.inner.test;
requests:
- {url: "http://a.example.com/", repeat: 4, want: {seen: {sni: a.inner.test}, connections: 1}}
- {url: "http://b.example.com/", repeat: 4, want: {seen: {sni: b.inner.test}, connections: 1}}
- {url: "http://a.example.com/", want: {seen: {sni: a.inner.test}}}
