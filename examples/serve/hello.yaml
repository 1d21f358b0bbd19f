# An Ingress for a program on this machine's port 8000, with no cluster:
#
#   python3 -m http.server --bind 127.0.0.1 8000 &
#   tidegate serve -f examples/serve --http-port 8080 &
#   curl -H 'Host: hello.example.com' http://127.0.0.1:8080/
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: hello
spec:
  ingressClassName: nginx
  rules:
    - host: hello.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: hello, port: {number: 80}}
---
apiVersion: v1
kind: Service
metadata:
  name: hello
spec:
  ports:
    - {name: http, port: 80}
---
# In a cluster, Kubernetes generates the EndpointSlice from the pods, and rejects loopback addresses.
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: hello
  labels:
    kubernetes.io/service-name: hello
addressType: IPv4
ports:
  - {name: http, port: 8000}
endpoints:
  - addresses: [127.0.0.1]
