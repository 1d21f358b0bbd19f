about: A guard whose text is damaged, or that reached further by a neighbour's damaged use-regex, still refuses.
config: {allow-snippet-annotations: true, annotations-risk-level: Critical}
services: [web]
ingresses:
- {name: open, host: snippet.example.com, day: 1, path: /api}
- {name: snippet, day: 2, path: /api, annotations: {configuration-snippet: "r/sdeny all;"}}
- {name: exact, day: 1, path: /files, path_type: Exact, annotations: {allowlist-source-range: 203.0.113.0/24}}
- {name: prefix, host: exact.example.com, day: 2, path: /files, path_type: Prefix}
- {name: regex, host: exact.example.com, day: 3, path: /other, annotations: {use-regex: ture}}
requests:
- {url: "http://snippet.example.com/api", want: {status: 503, service: null}}
- {url: "http://exact.example.com/files/a", want: {status: 404, service: null}}
