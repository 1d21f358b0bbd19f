# A fleet for the cluster's default class that serves only labelled namespaces, and reserves hosts for each team.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: teams
spec:
  defaultIngressClass: true
  namespaceSelector:
    matchLabels: {ingress: allowed}
  hostBindings:
    - {host: "*.shop.example.com", namespaces: [shop]}
    - {host: pay.shop.example.com, namespaces: [payments]}
  rateLimitScope: Fleet
