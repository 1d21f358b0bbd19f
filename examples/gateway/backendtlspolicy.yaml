# The proxy connects to the Service "api" over TLS, and verifies its certificate against this CA and hostname.
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: api, namespace: shop}
spec:
  targetRefs: [{group: "", kind: Service, name: api}]
  validation:
    hostname: api.shop.svc
    caCertificateRefs: [{group: "", kind: ConfigMap, name: internal-ca}] # in the key ca.crt
