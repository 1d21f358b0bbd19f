# The threshold and size of one Gateway's fleet. These values override those of its GatewayClass.
# The fields are the same as in a NginxIngressController.
apiVersion: tidegate.dev/v1alpha1
kind: FleetParameters
metadata: {name: edge, namespace: shop}
spec:
  scaling:
    threshold: rapid
    maxReplicas: 30
  resources:
    requests: {cpu: "1"}
