about: A canary whose own guard the main Ingress lacks takes no request past it. One that repeats the main's serves.
services: [web, next]
ingresses:
- {name: open}
- name: open-canary
  host: open.example.com
  service: next
  annotations: {canary: true, canary-by-header: X-Next, allowlist-source-range: 203.0.113.0/24}
- {name: listed, annotations: {allowlist-source-range: 203.0.113.0/24}}
- name: listed-canary
  host: listed.example.com
  service: next
  annotations: {canary: true, canary-by-header: X-Next, allowlist-source-range: 203.0.113.0/24}
requests:
- {url: "http://open.example.com/", want: {service: web}}
- {url: "http://open.example.com/", headers: {X-Next: always}, want: {status: 503, service: null}}
- {url: "http://listed.example.com/", headers: {X-Next: always}, want: {status: 403}}
- {url: "http://listed.example.com/", headers: {X-Next: always}, source: 203.0.113.9, want: {service: next}}
