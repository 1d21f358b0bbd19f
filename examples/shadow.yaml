# This serves the Ingresses of a running ingress-nginx on a second address. It does not write Ingress status,
# so DNS records do not change.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: trial
spec:
  ingressClassName: nginx
  shadow: true
