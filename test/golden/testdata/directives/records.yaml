backend/default/web/80:
  missing: true
host/*.apps.test:
  name: '*.apps.test'
  rules:
  - backends:
    - backend: default/web/80
      namespace: default
      port: "80"
      service: web
    https:
      when: tls
    maxBody: 1048576
    path: /
    source:
      kind: Ingress
      name: apps
      namespace: default
    type: prefix
  server:
    snippet:
    - args:
      - =
      - /robots.txt
      block:
      - args:
        - "204"
        name: return
      isBlock: true
      name: location
    source:
      kind: Ingress
      name: apps
      namespace: default
host/shop.test:
  name: shop.test
  rules:
  - backends:
    - backend: default/web/80
      namespace: default
      port: "80"
      service: web
    https:
      when: tls
    maxBody: 1048576
    path: /
    snippet:
    - args:
      - 1h
      name: expires
    source:
      kind: Ingress
      name: cached
      namespace: default
    type: prefix
