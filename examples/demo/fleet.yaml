# The fleet of "make demo". Its pods are small, so that even at its maximum one
# CPU of a two-core machine is left for the clients and the app.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: demo
spec:
  ingressClassName: nginx
  gateway: {className: demo} # Gateways of this class join the fleet
  scaling:
    minReplicas: 2
    maxReplicas: 6
    threshold: rapid
  resources:
    requests: {cpu: 100m}
