# It is in the namespace of the Service, and lets the TCPRoutes of "shop" reach that one.
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: shop, namespace: data}
spec:
  from: [{group: gateway.networking.k8s.io, kind: TCPRoute, namespace: shop}]
  to: [{group: "", kind: Service, name: postgres}]
