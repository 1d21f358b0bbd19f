# The traffic that Tidegate's pods need, for a cluster that denies traffic by default.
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
    # Client traffic. Add the pod ports of tcpServices and udpServices.
    - action: Allow
      protocol: TCP
      destination: {ports: [8080, 8443]}
    # Metrics.
    - action: Allow
      protocol: TCP
      source: {namespaceSelector: projectcalico.org/name == 'monitoring'}
      destination: {ports: [10254]}
    # Other proxy pods, which fetch routes here while no operator is available.
    - action: Allow
      protocol: TCP
      source: {selector: has(tidegate.dev/fleet)}
      destination: {ports: [10255]}
    # The operator, which reads load reports.
    - action: Allow
      protocol: TCP
      source: {selector: app.kubernetes.io/name == 'tidegate' && app.kubernetes.io/component == 'operator'}
      destination: {ports: [10256]}
  egress:
    # All pods: backends, DNS, the operator and other proxies. Add nets for external auth URLs and ExternalNames.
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
    # Proxy pods and the other operator replica, which fetch routes here.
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
    # The proxies' load reports, and the other operator replica.
    - action: Allow
      protocol: TCP
      destination: {namespaceSelector: all(), selector: app.kubernetes.io/name == 'tidegate', ports: [9443, 10256]}
