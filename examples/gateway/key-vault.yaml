# A Gateway with a certificate from Azure Key Vault.
# This needs the Secrets Store CSI driver with its Azure provider, and the chart's keyVault values.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: certificates
  namespace: shop
  annotations:
    azure.workload.identity/client-id: 00000000-0000-0000-0000-000000000000
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: azure, namespace: shop}
spec:
  gatewayClassName: tidegate
  listeners:
    - name: https
      port: 443
      protocol: HTTPS
      tls:
        options:
          kubernetes.azure.com/tls-cert-keyvault-uri: https://shop.vault.azure.net/certificates/shop
          kubernetes.azure.com/tls-cert-service-account: certificates
