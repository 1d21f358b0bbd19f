# Needs the experimental CRDs. A request goes on only if the Service "auth" answers it with 200; otherwise the client gets that response.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: admin, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: https}]
  hostnames: [admin.example.com]
  rules:
    - filters:
        - type: ExternalAuth
          externalAuth:
            protocol: HTTP
            backendRef: {name: auth, port: 80}
            http:
              path: /check # goes before the request's own
              allowedHeaders: [Cookie]
              allowedResponseHeaders: [X-User] # copied to the backend's request
      backendRefs: [{name: admin, port: 80}]
