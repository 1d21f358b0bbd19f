about: A client's own forwarding headers reach no snippet, FastCGI backend, mirror or location of a snippet.
config: {allow-snippet-annotations: true, annotations-risk-level: Critical, enable-underscores-in-headers: true}
services: [web, {name: side, port: 8080}]
ingresses:
- {name: plain}
- {name: php, annotations: {backend-protocol: FCGI}}
- {name: mirrored, annotations: {mirror-target: "http://side.default.svc.cluster.local:8080/copy"}}
- name: early
  annotations:
    server-snippet: |
      if ($http_ssl_client_verify = SUCCESS) { return 200; }
      location /side { proxy_pass http://side.default.svc.cluster.local:8080; }
requests:
- url: http://plain.example.com/
  headers: {X_Forwarded_For: 10.0.0.1, X-Forwarded-User: root, ssl_client_verify: SUCCESS, X-Rewrite-URL: /admin, X-Other: kept}
  want: {seen: {headers: {X_Forwarded_For: null, X-Forwarded-User: null, ssl_client_verify: null, X-Rewrite-URL: null, X-Other: kept}}}
- url: http://php.example.com/
  headers: &forged {X-Forwarded-For: 10.0.0.1, X-Forwarded-Proto: https, X-Real-IP: 10.0.0.1, Forwarded: for=10.0.0.1, ssl-client-verify: SUCCESS}
  want: {status: 200, seen: &clean {headers: {X-Forwarded-For: '!~ 10\.0', X-Forwarded-Proto: "!~ https", X-Real-IP: '!~ 10\.0', Forwarded: null}}}
- {url: "http://mirrored.example.com/", headers: *forged, want: {status: 200, calls: {side: {<<: *clean, count: 1}}}}
- {url: "http://early.example.com/", headers: *forged, want: {service: web, seen: *clean}}
- {url: "http://early.example.com/side", headers: *forged, want: {service: side, seen: *clean}}
- {url: "http://plain.example.com/", headers: {Host: "plain.example.com:80@admin.example.com"}, want: {status: 400, service: null}}
