about: What a snippet denies by its path stays denied under other spellings, and where the snippet cannot be applied.
config: {allow-snippet-annotations: true, annotations-risk-level: Critical}
services: [web]
ingresses:
- {name: place, annotations: {server-snippet: "location /admin { deny all; }"}}
- {name: test, annotations: {configuration-snippet: 'if ($request_uri ~ "^/actuator") { return 403; }'}}
- {name: older, host: two.example.com, day: 1, annotations: {server-snippet: "location /a { return 403; }"}}
- {name: younger, host: two.example.com, day: 2, path: /shop, annotations: {server-snippet: "location /b { return 403; }"}}
- {name: open, host: typo.example.com, day: 1}
- {name: typo, host: typo.example.com, day: 2, path: /shop, annotations: {server-snippet: "location /admin { denny all; }"}}
requests:
- {url: "http://place.example.com/admin", want: {status: 403}}
- {url: "http://place.example.com/public/..;/admin", want: &stopped {status: [400, 404], service: null}}
- {url: "http://place.example.com/ADMIN", want: *stopped}
- {url: "http://place.example.com/public/a;b", want: {status: 200, seen: {path: "/public/a;b"}}}
- {url: "http://test.example.com/actuator/env", want: {status: 403}}
- {url: "http://test.example.com/%61ctuator/env", want: *stopped}
- {url: "http://test.example.com//actuator/env", want: *stopped}
- {url: "http://two.example.com/a", want: {status: 403}}
- {url: "http://two.example.com/b", want: *stopped}
- {url: "http://two.example.com/c", want: {status: 200}}
- {url: "http://typo.example.com/admin", want: *stopped}
- {url: "http://typo.example.com/other", want: {status: 200}}
