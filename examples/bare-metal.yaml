# This runs a pod on ports 80 and 443 of each edge node, with no load balancer. Ingresses get the nodes' addresses.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata: {name: metal}
spec:
  workload: DaemonSet
  hostPorts: {}
  service: {type: ClusterIP}
  nodeSelector: {example.com/edge: "true"}
