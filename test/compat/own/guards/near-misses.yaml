about: What seems meant as a guard refuses, and what only resembles one serves.
config: {allow-snippet-annotations: true, annotations-risk-level: Critical}
certificates: [{name: ca, ca: true}]
services: [web, {name: web, namespace: other}]
ingresses:
- {name: blank, annotations: {allowlist-source-range: " ", whitelist-source-range: 203.0.113.0/24}}
- {name: key, annotations: {proxy-set-headers: default/headers, http-snippet: "gzip on;"}}
- {name: realm, annotations: {auth-type: "", auth-secret: "", auth-realm: Staff}}
- {name: desktop, day: 1, annotations: {server-snippet: "add_header X-A b;"}}
- name: mobile
  day: 2
  host: desktop.example.com
  path: /m
  annotations: {server-snippet: "set $m 0; if ($http_user_agent ~* Mobile) { set $m 1; } if ($m = 1) { return 301 https://m.example.com; }"}
- {name: flag, annotations: {configuration-snippet: "set $b 0; if ($uri ~ ^/admin) { set $b 1; } if ($b = 1) { return 403; }"}}
- {name: main, day: 1}
- {name: canary, host: main.example.com, annotations: {canary: true, canary-weight: 100, whitelist-source-range: "0.0.0.0/0,::/0"}}
- {name: clients, annotations: {auth-tls-secret: default/ca, rewrite-target: /admin}}
- {name: alias, day: 1, annotations: {server-alias: "*.shop.example.com", allowlist-source-range: 203.0.113.0/24}}
- {name: taker, namespace: other, day: 2, host: "*.shop.example.com"}
requests:
- {url: "http://blank.example.com/", want: {status: 403, service: null}}
- {url: "http://key.example.com/", want: {service: web}}
- {url: "http://realm.example.com/", want: {service: web}}
- {url: "http://desktop.example.com/m", want: {service: web}}
- {url: "http://flag.example.com/x/..;/admin", want: {status: 400, service: null}}
- {url: "http://main.example.com/", want: {service: web}}
- {url: "http://clients.example.com/.well-known/acme-challenge/token", want: {status: 403, service: null}}
- {url: "http://x.shop.example.com/", want: {status: 403, service: null}}
