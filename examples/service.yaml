# A fleet behind a load balancer that Kubernetes does not manage.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: on-premises
spec:
  service:
    type: NodePort
    externalTrafficPolicy: Cluster
    nodePorts: {http: 30080, https: 30443}
---
# A fleet that chooses its load balancer implementation, and uses IPv6 too if the cluster has it.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: dual-stack
spec:
  service:
    loadBalancerClass: metallb.io/metallb
    ipFamilies: [IPv4]
    ipFamilyPolicy: PreferDualStack
---
# A fleet that is reachable only inside the cluster.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: in-cluster
spec:
  service: {type: ClusterIP}
