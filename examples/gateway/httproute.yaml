apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: https}]
  hostnames: [shop.example.com]
  rules:
    # The backend sees /api/items as /items.
    - matches:
        - path: {type: PathPrefix, value: /api}
      filters:
        - type: URLRewrite
          urlRewrite:
            path: {type: ReplacePrefixMatch, replacePrefixMatch: /}
      timeouts: {request: 10s}
      backendRefs: [{name: api, port: 443}]
    # One in ten of the other requests goes to the next release.
    - backendRefs:
        - {name: web, port: 80, weight: 9}
        - {name: web-next, port: 80, weight: 1}
---
# Unlike an Ingress, a route does not redirect HTTP to HTTPS by default, so this route does it.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: to-https, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  rules:
    - filters:
        - type: RequestRedirect
          requestRedirect: {scheme: https, statusCode: 301}
