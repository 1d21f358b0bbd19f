# A default certificate and an Ingress's certificate from Azure Key Vault.
# This needs the Secrets Store CSI driver with its Azure provider, and the chart's keyVault values.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: public
spec:
  ingressClassName: nginx
  defaultSSLCertificate:
    keyVaultURI: https://platform.vault.azure.net/certificates/wildcard
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: certificates
  namespace: shop
  annotations:
    azure.workload.identity/client-id: 00000000-0000-0000-0000-000000000000
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: shop
  annotations:
    kubernetes.azure.com/tls-cert-keyvault-uri: https://shop.vault.azure.net/certificates/shop
    kubernetes.azure.com/tls-cert-service-account: certificates # omit this to use the managed identity
spec:
  ingressClassName: nginx
  tls:
    - {hosts: [shop.example.com], secretName: keyvault-shop} # "keyvault-" followed by the Ingress's name
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: shop, port: {number: 80}}}
