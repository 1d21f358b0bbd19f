# Requests reach the Service "api" over TLS, and only if its certificate is from this CA and has this name.
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: api, namespace: shop}
spec:
  targetRefs: [{group: "", kind: Service, name: api}]
  validation:
    hostname: api.shop.svc
    caCertificateRefs: [{group: "", kind: ConfigMap, name: internal-ca}] # under ca.crt
