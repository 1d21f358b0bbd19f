about: An auth service behind the fleet itself learns the original request from the proxy, and never from a client.
services: [web, auth]
ingresses:
- {name: shop, annotations: {auth-url: "http://auth.example.com/verify"}}
- {name: auth, service: auth}
requests:
- url: http://shop.example.com/cart
  headers: {X-Original-URL: "http://shop.example.com/public", X-Forwarded-Uri: /public}
  want:
    status: 200
    calls:
      auth: {headers: {X-Original-URL: "http://shop.example.com/cart", X-Original-Method: GET, X-Forwarded-Uri: null, X-Tidegate-Signature: null}}
- url: http://auth.example.com/verify
  headers: {X-Original-URL: "http://shop.example.com/public", X-Tidegate-Signature: AAAA}
  want: {status: 200, seen: {headers: {X-Original-URL: null, X-Tidegate-Signature: null}}}
