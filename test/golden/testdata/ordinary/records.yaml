backend/default/next/80:
  missing: true
backend/default/web/80:
  endpoints:
  - address: 10.0.0.1
    port: 8080
host/admin.test:
  name: admin.test
  rules:
  - allow: G6zinsSdE-4N94R5
    backends:
    - backend: default/web/80
      namespace: default
      port: "80"
      service: web
      transport:
        protocol: grpcs
    externalAuth:
      cache:
      - seconds: 300
        status: 200
      - seconds: 300
        status: 202
      - seconds: 300
        status: 401
      cacheKey:
      - variable: cookie_session
      url:
      - text: https://sso.test/verify
    guardIDs:
    - h7eD9RKj1d8jeP-1
    https:
      when: tls
    maxBody: 1048576
    path: /
    satisfyAny: true
    source:
      kind: Ingress
      name: admin
      namespace: default
    type: prefix
host/shop.test:
  name: shop.test
  rules:
  - backends:
    - backend: default/web/80
      namespace: default
      port: "80"
      service: web
    label: /cart/
    path: /cart
    respond:
      implied: the rule's path ends in a slash
      location:
      - text: /cart/
      - variable: is_args
      - variable: args
      status: 301
    source:
      kind: Ingress
      name: shop
      namespace: default
    type: exact
  - path: /
    respond:
      implied: app-root redirects /
      location:
      - variable: scheme
      - text: ://
      - variable: tg_own_host
      - text: /cart/
      status: 302
    type: exact
  - backends:
    - backend: default/web/80
      namespace: default
      port: "80"
      service: web
      weight: 90
    - backend: default/next/80
      canary:
        kind: Ingress
        name: canary
        namespace: default
      namespace: default
      port: "80"
      service: next
      weight: 10
    errorPages:
      codes:
      - 502
    https:
      when: tls
    maxBody: 8388608
    mirror:
      url:
      - text: http://copy.test/
    overrides:
    - backend: 1
      name: X-Next
      "on": header
      value: always
    - backend: 0
      name: X-Next
      "on": header
      value: never
    path: /cart/
    rateLimit:
      burstFactor: 5
      inProgress: 10
    replacements:
      cookiePath:
        from:
        - text: /
        to:
        - text: /shop
    retry:
      attempts: 2
      "on":
      - error
      - timeout
    source:
      kind: Ingress
      name: shop
      namespace: default
    timeouts:
      connect: 5000
      read: 120000
      send: 60000
    tuning:
      bufferResponses: true
      buffers:
        busy: 32768
        file: 1073741824
        number: 4
        size: 16384
    type: prefix
  - errorPages:
      codes:
      - 502
    https:
      when: tls
    maxBody: 8388608
    mirror:
      url:
      - text: http://copy.test/
    path: /
    rateLimit:
      burstFactor: 5
      inProgress: 10
    replacements:
      cookiePath:
        from:
        - text: /
        to:
        - text: /shop
    retry:
      attempts: 2
      "on":
      - error
      - timeout
    source:
      kind: Ingress
      name: shop
      namespace: default
    timeouts:
      connect: 5000
      read: 120000
      send: 60000
    tuning:
      bufferResponses: true
      buffers:
        busy: 32768
        file: 1073741824
        number: 4
        size: 16384
    type: prefix
ranges/G6zinsSdE-4N94R5:
- 192.0.2.0/24
