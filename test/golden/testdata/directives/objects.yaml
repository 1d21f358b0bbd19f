---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: cached
  annotations:
    nginx.ingress.kubernetes.io/configuration-snippet: expires 1h;
spec:
  rules:
  - host: shop.test
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: apps
  annotations:
    nginx.ingress.kubernetes.io/server-snippet: location = /robots.txt { return 204; }
spec:
  rules:
  - host: "*.apps.test"
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
