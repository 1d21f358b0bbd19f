# This lets TCPRoutes in "shop" use the Service "postgres". It must be in that Service's namespace.
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: shop, namespace: data}
spec:
  from: [{group: gateway.networking.k8s.io, kind: TCPRoute, namespace: shop}]
  to: [{group: "", kind: Service, name: postgres}]
