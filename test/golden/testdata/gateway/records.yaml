backend/default/web/80: {}
host/shop.test:
  name: shop.test
  rules:
  - backends:
    - backend: default/web/80
      namespace: default
      port: "80"
      service: web
      weight: 9
    - backend: ""
      status: 500
      weight: 1
    conditions:
    - "on": port
      value: "80"
    - "on": method
      value: POST
    deadlines:
      request: 5000
    edits:
      path:
        prefix: true
        with: /v2
    maxBody: 1048576
    path: /api
    source:
      kind: HTTPRoute
      name: shop
      namespace: default
    type: prefix
  - conditions:
    - "on": port
      value: "80"
    maxBody: 1048576
    path: /
    respond:
      location:
      - text: http://www.shop.test
      status: 302
      withTarget: true
    source:
      kind: HTTPRoute
      name: shop
      namespace: default
    type: prefix
