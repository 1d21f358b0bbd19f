# This uses every field of AKS application routing's resource. Only the apiVersion differs.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: internal
spec:
  ingressClassName: nginx-internal
  controllerNamePrefix: edge
  loadBalancerAnnotations:
    service.beta.kubernetes.io/azure-load-balancer-internal: "true"
  loadBalancerSourceRanges: [10.0.0.0/8]
  defaultSSLCertificate:
    secret: {name: wildcard, namespace: platform} # or keyVaultURI, as in key-vault.yaml
    forceSSLRedirect: true
  defaultBackendService: {name: error-pages, namespace: platform}
  customHTTPErrors: [404, 503]
  scaling: {minReplicas: 1, maxReplicas: 3, threshold: steady}
  httpDisabled: true
  logFormat: 'served $host $request_uri $status'
  enableSSLPassthrough: true
