# The fleet that "make demo" runs. Its pods are small, so that even at maxReplicas
# a two-core machine has one CPU left for the clients and the app.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: demo
spec:
  ingressClassName: nginx
  gateway: {className: demo} # Gateways of this class share the fleet
  scaling:
    minReplicas: 2
    maxReplicas: 6
    threshold: rapid
  resources:
    requests: {cpu: 100m}
