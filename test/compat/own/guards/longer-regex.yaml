about: An open regex takes no request from a guarded path that spells out more of it, however long its own text is.
services: [web, {name: public}]
ingresses:
- {name: admin, host: a.example.com, path: /api/admin, annotations: {allowlist-source-range: 203.0.113.0/24}}
- {name: api, host: a.example.com, path: "/api(/|$)(.*)", service: public, annotations: {use-regex: true}}
- {name: docs, host: a.example.com, path: "/api/admin/docs/(.*)", service: public, annotations: {use-regex: true}}
- {name: broken, host: b.example.com, path: "/api/(admin", annotations: {use-regex: true, allowlist-source-range: 203.0.113.0/24}}
- {name: wide, host: b.example.com, path: "/api(/|$)(.*)", service: public, annotations: {use-regex: true}}
- {name: inner, host: c.example.com, path: "/app/admin(/|$)(.*)", annotations: {rewrite-target: /admin/$2, allowlist-source-range: 203.0.113.0/24}}
- {name: outer, host: c.example.com, path: "/app(/|$)(.*)", annotations: {rewrite-target: /$2}}
requests:
- {url: "http://a.example.com/api/admin", want: {status: 403, service: null}}
- {url: "http://a.example.com/api/admin", source: 203.0.113.9, want: {service: web}}
- {url: "http://a.example.com/api/cart", want: {service: public}}
- {url: "http://a.example.com/api/admin/docs/a", want: {service: public}}
- {url: "http://b.example.com/api/admin", want: {status: 404, service: null}}
- {url: "http://c.example.com/app/..;/admin/x", want: {status: 400, service: null}}
- {url: "http://c.example.com/app/a/..;/b", want: {service: web}}
