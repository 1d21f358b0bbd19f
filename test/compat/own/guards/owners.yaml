about: Another namespace's host-wide annotations and aliases do nothing on a host, unless a binding shares it.
config: {allow-snippet-annotations: true, annotations-risk-level: Critical}
fleet: {hostBindings: [{host: shared.example.com, namespaces: [default, other]}]}
services: [web, {name: web, namespace: other}]
ingresses:
- {name: shop, day: 1}
- {name: shared, day: 1}
- {name: wide, namespace: other, day: 2, host: shop.example.com, path: /b, annotations: {server-snippet: "return 418;", app-root: /b}}
- {name: alias, namespace: other, day: 2, annotations: {server-alias: shop.example.com}}
- {name: guest, namespace: other, day: 2, host: shared.example.com, path: /b}
requests:
- {url: "http://shop.example.com/", want: {service: web}}
- {url: "http://shop.example.com/b", want: {service: web, log: "~ shop.example.com. belongs to namespace default"}}
- {url: "http://alias.example.com/", want: {service: other/web}}
- {url: "http://shared.example.com/b", want: {service: other/web}}
