about: RequestRedirect keeps what it does not name. Its port follows its scheme, or else is the listener's.
certificates: [{name: site, hosts: [go.example.com]}]
objects:
- kind: Gateway
  name: edge
  listeners:
  - {name: http, port: 80, protocol: HTTP}
  - {name: other, port: 8000, protocol: HTTP}
  - {name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: site}]}}
- name: go
  rules:
  - {matches: [{path: {value: /host}}], filters: [{type: RequestRedirect, requestRedirect: {hostname: example.org}}]}
  - {matches: [{path: {value: /scheme}}], filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301}}]}
  - {matches: [{path: {value: /port}}], filters: [{type: RequestRedirect, requestRedirect: {port: 8443, statusCode: 303}}]}
  - {matches: [{path: {value: /usual}}], filters: [{type: RequestRedirect, requestRedirect: {scheme: http, port: 80, statusCode: 307}}]}
  - matches: [{path: {value: /full}}]
    filters:
    - {type: RequestRedirect, requestRedirect: {path: {type: ReplaceFullPath, replaceFullPath: /new}, statusCode: 308}}
    - {type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: Cache-Control, value: no-store}]}}
  - {matches: [{path: {value: /prefix}}], filters: [{type: RequestRedirect, requestRedirect: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}]}
requests:
- {url: "http://go.example.com/host/a%20b?c=d", want: {status: 302, headers: {Location: "http://example.org/host/a%20b?c=d"}}}
- {url: "http://go.example.com:8000/host", port: 8000, want: {headers: {Location: "http://example.org:8000/host"}}}
- {url: "https://go.example.com/host", want: {headers: {Location: "https://example.org/host"}}}
- {url: "http://go.example.com:8000/scheme", port: 8000, want: {status: 301, headers: {Location: "https://go.example.com/scheme"}}}
- {url: "http://go.example.com/port", want: {status: 303, headers: {Location: "http://go.example.com:8443/port"}}}
- {url: "https://go.example.com/port", want: {headers: {Location: "https://go.example.com:8443/port"}}}
- {url: "https://go.example.com/usual", method: POST, body: a, want: {status: 307, headers: {Location: "http://go.example.com/usual"}}}
- {url: "http://go.example.com/full/a?b", want: {status: 308, headers: {Location: "http://go.example.com/new?b", Cache-Control: no-store}}}
- {url: "http://go.example.com:1234/prefix", want: {headers: {Location: "http://go.example.com/"}}}
- {url: "http://go.example.com/prefix/a%0d%0aX-Injected:1", want: {headers: {Location: "~ ^http://go.example.com/a%0[dD]%0[aA]X", X-Injected: null}}}
- {url: "http://go.example.com/other", want: {status: 404}}
