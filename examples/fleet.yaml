# A fleet of 2 to 20 NGINX pods for the Ingresses of class nginx.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: public
spec:
  ingressClassName: nginx
  loadBalancerAnnotations:
    # Without this, the AWS Load Balancer Controller creates an internal load balancer. Other clouds ignore it.
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
  scaling:
    minReplicas: 2
    maxReplicas: 20
    threshold: rapid # or balanced, or steady
