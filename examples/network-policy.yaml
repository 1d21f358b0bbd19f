# This allows client traffic from anywhere, metrics scrapes from Prometheus, and other ports only from Tidegate.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: guarded
spec:
  networkPolicy:
    enabled: true
    metricsFrom:
      - namespaceSelector:
          matchLabels: {kubernetes.io/metadata.name: monitoring}
