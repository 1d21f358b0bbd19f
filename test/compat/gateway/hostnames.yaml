about: A request belongs to its port's most specific listener. Among that one's routes, a miss falls through to wider hostnames.
services: [any, wide, deep, exact, other]
objects:
- kind: Gateway
  name: edge
  listeners:
  - {name: any, port: 80, protocol: HTTP}
  - {name: wide, port: 80, protocol: HTTP, hostname: "*.example.org"}
  - {name: exact, port: 80, protocol: HTTP, hostname: a.example.org}
  - {name: idle, port: 80, protocol: HTTP, hostname: idle.example.org}
  - {name: other, port: 8000, protocol: HTTP}
  - {name: broken, port: 8001, protocol: HTTPS, tls: {certificateRefs: [{name: absent}]}}
- {name: on-any, parentRefs: &any [{name: edge, sectionName: any}], hostnames: [], rules: [{matches: [{path: {value: /any}}], backendRefs: [any]}]}
- {name: on-wide, parentRefs: [{name: edge, sectionName: wide}], hostnames: [], rules: [{matches: [{path: {value: /wide}}], backendRefs: [wide]}]}
- {name: on-exact, parentRefs: [{name: edge, sectionName: exact}], hostnames: ["*.org"], rules: [{matches: [{path: {value: /exact}}], backendRefs: [exact]}]}
- {name: on-port, parentRefs: [{name: edge, port: 8000}], hostnames: [], rules: [{backendRefs: [other]}]}
- {name: intruder, parentRefs: *any, hostnames: [a.example.org, b.example.org], rules: [{backendRefs: [any]}]}
- {name: disjoint, parentRefs: [{name: edge, sectionName: wide}], hostnames: [disjoint.example.net], rules: [{backendRefs: [wide]}]}
- {name: shop, parentRefs: *any, hostnames: [shop.eu.example.com], rules: [{matches: [{path: {value: /a}}], backendRefs: [exact]}]}
- {name: eu, parentRefs: *any, hostnames: ["*.eu.example.com"], rules: [{matches: [{path: {value: /a/b}}, {path: {value: /b}}], backendRefs: [deep]}]}
- {name: com, parentRefs: *any, hostnames: ["*.example.com"], rules: [{matches: [{path: {value: /b/c}}, {path: {value: /c}}], backendRefs: [wide]}]}
requests:
- {url: "http://a.example.org/exact", want: {service: exact}}
- {url: "http://a.example.org/wide", want: &none {status: 404, service: null}}
- {url: "http://a.example.org/any", want: *none}
- {url: "http://b.example.org/wide", want: {service: wide}}
- {url: "http://x.y.a.example.org/wide", want: {service: wide}}
- {url: "http://b.example.org/any", want: *none}
- {url: "http://b.example.org/exact", want: *none}
- {url: "http://idle.example.org/wide", want: *none}
- {url: "http://example.org/wide", want: *none}
- {url: "http://example.org/any", want: {service: any}}
- {url: "http://disjoint.example.net/", want: *none}
- {url: "http://a.example.org:8000/exact", port: 8000, want: {service: other, seen: {headers: {Host: "a.example.org:8000", X-Forwarded-Port: 8000}}}}
- {url: "http://A.Example.ORG:8000/exact", want: {service: exact, seen: {headers: {Host: "A.Example.ORG:8000"}}}}
- {url: "http://a.example.org./exact", want: {service: exact}}
- {url: "http://shop.eu.example.com/a/b", want: {service: exact}}
- {url: "http://shop.eu.example.com/b/c", want: {service: deep}}
- {url: "http://shop.eu.example.com/c", want: {service: wide}}
- {url: "http://shop.eu.example.com/any", want: {service: any}}
- {url: "http://shop.eu.example.com/d", want: *none}
- {url: "http://eu.example.com/b/c", want: {service: wide}}
- {url: "http://unknown.test/healthz", want: *none}
- {url: "http://unknown.test/healthz", port: 8000, want: {service: other}}
