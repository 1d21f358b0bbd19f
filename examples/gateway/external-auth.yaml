# A request reaches the backend only if the Service "auth" returns 200. Otherwise the client gets the response
# from "auth". This needs the experimental Gateway API CRDs.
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
              path: /check # prepended to the request's path
              allowedHeaders: [Cookie]
              allowedResponseHeaders: [X-User] # copied to the backend's request
      backendRefs: [{name: admin, port: 80}]
