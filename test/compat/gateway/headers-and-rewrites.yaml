about: Header modifiers and URLRewrite, on a rule and on one backend. Their values are plain text.
services:
- {name: web, replies: [{headers: {X-Set: old, X-Add: old, X-Remove: old, Set-Cookie: [a=1, b=2]}}]}
- next
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- name: headers
  rules:
  - backendRefs: [web]
    filters:
    - type: RequestHeaderModifier
      requestHeaderModifier: &edits {set: [{name: X-Set, value: "new $host"}], add: [{name: x-add, value: new}], remove: [X-REMOVE]}
    - {type: ResponseHeaderModifier, responseHeaderModifier: *edits}
  - matches: [{path: {value: /own}}]
    backendRefs: [web]
    filters:
    - type: RequestHeaderModifier
      requestHeaderModifier: {set: [{name: X-Forwarded-Proto, value: https}, {name: Host, value: inner}], add: [{name: X-Forwarded-For, value: 203.0.113.9}], remove: [X-Real-IP, User-Agent]}
    - {type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: Content-Type, value: text/csv}], add: [{name: Set-Cookie, value: c=3}]}}
- name: backends
  rules:
  - filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Rule, value: rule}, {name: X-Set, value: rule}]}}]
    backendRefs:
    - name: web
      port: 80
      filters:
      - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Set, value: web}]}}
      - {type: URLRewrite, urlRewrite: {hostname: web.internal, path: {type: ReplacePrefixMatch, replacePrefixMatch: /web}}}
    - next
  - matches: [{path: {value: /response}}]
    backendRefs: [{name: web, port: 80, filters: [{type: ResponseHeaderModifier, responseHeaderModifier: *edits}]}]
- name: rewrite
  rules:
  - {matches: [{path: {value: /host}}], backendRefs: [web], filters: [{type: URLRewrite, urlRewrite: {hostname: inner.example.org}}]}
  - {matches: [{path: {value: /full}}], backendRefs: [web], filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: /one}}}]}
  - matches: [{path: {value: /foo}}, {path: {value: /second/prefix/}}]
    backendRefs: [web]
    filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /xyz/}}}]
  - {matches: [{path: {value: /strip}}], backendRefs: [web], filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: ""}}}]}
requests:
- url: http://headers.example.com/
  headers: {X-Set: [a, b], X-Add: old, X-Remove: [a, b], X-Kept: kept}
  want:
    headers: &edited {X-Set: new $host, X-Add: "~ ^old, ?new$", X-Remove: null}
    seen: {headers: {<<: *edited, X-Kept: kept}}
- {url: "http://headers.example.com/", want: {seen: {headers: {X-Set: new $host, X-Add: new}}}}
- url: http://headers.example.com/own
  want:
    headers: {Content-Type: text/csv, Set-Cookie: "a=1, b=2, c=3"}
    seen: {headers: {Host: inner, X-Forwarded-Proto: https, X-Forwarded-For: "~ ^192.0.2.100, ?203.0.113.9$", X-Real-IP: null, User-Agent: null}}
- url: http://backends.example.com/a
  repeat: 40
  want:
    calls:
      web: {path: /web/a, headers: {Host: web.internal, X-Rule: rule, X-Set: web}}
      next: {path: /a, headers: {Host: backends.example.com, X-Rule: rule, X-Set: rule}}
- {url: "http://backends.example.com/response", want: {headers: *edited}}
- {url: "http://rewrite.example.com/host/a", want: {seen: {path: /host/a, headers: {Host: inner.example.org, X-Forwarded-Host: rewrite.example.com}}}}
- {url: "http://rewrite.example.com/full/a?b=c", want: {seen: {path: "/one?b=c"}}}
- {url: "http://rewrite.example.com/foo", want: {seen: {path: /xyz}}}
- {url: "http://rewrite.example.com/foo/", want: {seen: {path: /xyz/}}}
- {url: "http://rewrite.example.com/foo/a%2Fb%3Bc%20d?e=%26", want: {seen: {path: "/xyz/a%2Fb%3Bc%20d?e=%26"}}}
- {url: "http://rewrite.example.com/%66oo/bar", want: {seen: {path: /xyz/bar}}}
- {url: "http://rewrite.example.com/second/prefix/bar", want: {seen: {path: /xyz/bar}}}
- {url: "http://rewrite.example.com/strip", want: {seen: {path: /}}}
- {url: "http://rewrite.example.com/strip?a", want: {seen: {path: "/?a"}}}
- {url: "http://rewrite.example.com/strip/bar", want: {seen: {path: /bar}}}
# What is left of the path must not climb out of the new prefix.
- {url: "http://rewrite.example.com/foo/../foo/bar", want: {seen: {path: /xyz/bar}}}
- {url: "http://rewrite.example.com/foo/%2e%2e/foo/bar", want: {seen: {path: /xyz/bar}}}
- {url: "http://rewrite.example.com/foo/..%2Ffoo/bar", want: {seen: {path: /xyz/bar}}}
