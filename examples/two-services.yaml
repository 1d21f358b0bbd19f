# A public and an internal load balancer on AWS, in front of the same pods. The public one terminates TLS.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata: {name: both}
spec:
  config: {use-proxy-protocol: "true"}
  loadBalancerAnnotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "*"
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn:aws:acm:eu-west-1:000000000000:certificate/example
    service.beta.kubernetes.io/aws-load-balancer-ssl-ports: https
  service:
    ports:
      - {name: http, port: 80, targetPort: http}
      - {name: https, port: 443, targetPort: http}
  additionalServices:
    - name: nginx-both-internal
      loadBalancerSourceRanges: [10.0.0.0/8]
      annotations:
        service.beta.kubernetes.io/aws-load-balancer-type: external
        service.beta.kubernetes.io/aws-load-balancer-scheme: internal
        service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "*"
