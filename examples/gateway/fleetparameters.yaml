# The threshold and size of one Gateway's fleet, laid over its class's. The fields are a NginxIngressController's.
apiVersion: tidegate.dev/v1alpha1
kind: FleetParameters
metadata: {name: edge, namespace: shop}
spec:
  scaling:
    threshold: rapid
    maxReplicas: 30
  resources:
    requests: {cpu: "1"}
