about: Each type of match, and their order within a host.
services: [a, b, c, rest]
objects:
- {kind: Gateway, name: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}
- name: paths
  rules:
  - {backendRefs: [rest]}
  - {name: prefix, matches: [{path: {value: /api}}, {path: {value: /slash/}}, {path: {value: /caf%C3%A9}}], backendRefs: [a]}
  - {matches: [{path: {value: /api/v2}}], backendRefs: [b]}
  - {matches: [{path: {type: Exact, value: /api}}, {path: {type: Exact, value: /dir/}}], backendRefs: [c]}
  - {matches: [{path: {type: RegularExpression, value: '/items/\d+'}}, {path: {type: RegularExpression, value: '.*\.png|/logo'}}], backendRefs: [b]}
- name: conditions
  rules:
  - {backendRefs: [rest]}
  - {matches: [{queryParams: [{name: animal, value: blue whale}]}], backendRefs: [a]}
  - {matches: [{queryParams: [{name: animal, value: blue whale}, {name: id, type: RegularExpression, value: '\d+'}]}], backendRefs: [b]}
  - {matches: [{headers: [{name: Version, value: one}, {name: version, value: ignored}]}], backendRefs: [b]}
  - {matches: [{headers: [{name: Version, value: one}, {name: Color, type: RegularExpression, value: red|blue}]}], backendRefs: [c]}
  - {matches: [{method: POST}, {method: HEAD}], backendRefs: [a]}
  - {matches: [{path: {value: /long}}, {path: {value: /long/er}, method: PUT}], backendRefs: [c]}
- {name: young, day: 2, hostnames: [ties.example.com], rules: [{backendRefs: [c]}, {matches: [{path: {value: /name}}], backendRefs: [b]}]}
- {name: very-old, day: 1, hostnames: [ties.example.com], rules: [{backendRefs: [a]}, {backendRefs: [b]}]}
- {name: same-age, day: 2, hostnames: [ties.example.com], rules: [{matches: [{path: {value: /name}}], backendRefs: [c]}]}
requests:
- {url: "http://paths.example.com/api", want: {service: c}}
- {url: "http://paths.example.com/api?x=1", want: {service: c}}
- {url: "http://paths.example.com/api/", want: {service: a}}
- {url: "http://paths.example.com/api/v22", want: {service: a}}
- {url: "http://paths.example.com/api/v2/x", want: {service: b}}
- {url: "http://paths.example.com/apis", want: {service: rest}}
- {url: "http://paths.example.com/API", want: {service: rest}}
- {url: "http://paths.example.com/slash", want: {service: a}}
- {url: "http://paths.example.com/dir", want: {service: rest}}
- {url: "http://paths.example.com/dir/", want: {service: c}}
- {url: "http://paths.example.com/caf%C3%A9/x", want: {service: a}}
- {url: "http://paths.example.com/api/a%2Fb;c//d?e=%20", want: {service: a, seen: {path: "/api/a%2Fb;c//d?e=%20"}}}
- {url: "http://paths.example.com/items/42", want: {service: b}}
- {url: "http://paths.example.com/items/42/x", want: {service: rest}}
- {url: "http://paths.example.com/Items/42", want: {service: rest}}
- {url: "http://paths.example.com/x/y.png", want: {service: b}}
- {url: "http://paths.example.com/x/logo", want: {service: rest}}
- {url: "http://conditions.example.com/?animal=blue%20whale", want: {service: a}}
- {url: "http://conditions.example.com/?animal=blue+whale&animal=cat", want: {service: a}}
- {url: "http://conditions.example.com/?animal=cat&animal=blue+whale", want: {service: rest}}
- {url: "http://conditions.example.com/?Animal=blue+whale", want: {service: rest}}
- {url: "http://conditions.example.com/?animal", want: {service: rest}}
- {url: "http://conditions.example.com/?id=7&animal=blue+whale", want: {service: b}}
- {url: "http://conditions.example.com/?id=7x&animal=blue+whale", want: {service: a}}
- {url: "http://conditions.example.com/?animal=blue+whale", headers: {VERSION: one}, want: {service: b}}
- {url: "http://conditions.example.com/", headers: {Version: One}, want: {service: rest}}
- {url: "http://conditions.example.com/", headers: {Version: one, Color: blue}, want: {service: c}}
- {url: "http://conditions.example.com/", headers: {Version: one, Color: bluer}, want: {service: b}}
- {url: "http://conditions.example.com/", method: POST, headers: {Version: one, Color: blue}, want: {service: a}}
- {url: "http://conditions.example.com/", method: HEAD, want: {service: a}}
- {url: "http://conditions.example.com/long/er", method: POST, want: {service: c}}
- {url: "http://ties.example.com/", want: {service: a}}
- {url: "http://ties.example.com/name", want: {service: c}}
