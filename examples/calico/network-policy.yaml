# For a cluster that denies by default: what the pods in Tidegate's namespace may do.
apiVersion: projectcalico.org/v3
kind: NetworkPolicy
metadata:
  name: tidegate-fleets
  namespace: tidegate-system
spec:
  order: 100
  selector: has(tidegate.dev/fleet)
  types: [Ingress, Egress]
  ingress:
    # Traffic. Add the pod ports of tcpServices and udpServices.
    - action: Allow
      protocol: TCP
      destination: {ports: [8080, 8443]}
    # Metrics.
    - action: Allow
      protocol: TCP
      source: {namespaceSelector: projectcalico.org/name == 'monitoring'}
      destination: {ports: [10254]}
    # Routes from a sibling.
    - action: Allow
      protocol: TCP
      source: {selector: has(tidegate.dev/fleet)}
      destination: {ports: [10255]}
    # Load reports.
    - action: Allow
      protocol: TCP
      source: {selector: app.kubernetes.io/name == 'tidegate' && app.kubernetes.io/component == 'operator'}
      destination: {ports: [10256]}
  egress:
    # Every pod: backends, DNS, the operator and siblings. Add nets for ExternalName Services and auth URLs outside.
    - action: Allow
      destination: {namespaceSelector: all()}
---
apiVersion: projectcalico.org/v3
kind: NetworkPolicy
metadata:
  name: tidegate-operator
  namespace: tidegate-system
spec:
  order: 100
  selector: app.kubernetes.io/name == 'tidegate' && app.kubernetes.io/component == 'operator'
  types: [Ingress, Egress]
  ingress:
    # The feed, for fleets and the other replica.
    - action: Allow
      protocol: TCP
      source: {namespaceSelector: all(), selector: app.kubernetes.io/name == 'tidegate'}
      destination: {ports: [9443]}
    # The webhook, for the API server.
    - action: Allow
      protocol: TCP
      destination: {ports: [10250]}
    # Metrics.
    - action: Allow
      protocol: TCP
      source: {namespaceSelector: projectcalico.org/name == 'monitoring'}
      destination: {ports: [8443]}
  egress:
    - action: Allow
      destination:
        services: {name: kubernetes, namespace: default}
    - action: Allow
      destination:
        services: {name: kube-dns, namespace: kube-system}
    # Load reports and the other replica.
    - action: Allow
      protocol: TCP
      destination: {namespaceSelector: all(), selector: app.kubernetes.io/name == 'tidegate', ports: [9443, 10256]}
