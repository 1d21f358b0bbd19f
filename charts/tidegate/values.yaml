# The image of the operator, and of every fleet that names none. `make push REGISTRY=…` puts it in your registry.
image:
  repository: localhost/tidegate
  # Defaults to the chart's appVersion.
  tag: ""
  # Takes the tag's place. A published chart sets it, so empty it to use a tag.
  digest: ""
  pullPolicy: IfNotPresent
# As [{name: NAME}]. Each must also exist in the fleetNamespaces.
imagePullSecrets: []

operator:
  replicas: 2
  logLevel: info
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Defaults to a spread over nodes and zones.
  topologySpreadConstraints: []
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}
  podDisruptionBudget:
    enabled: true
    maxUnavailable: 1
  # Opens the feed only to fleets and operators, and the metrics only to metricsFrom, a list of NetworkPolicy peers.
  networkPolicy:
    enabled: false
    metricsFrom: []

# A fleet named "default". With none, one that was made earlier stays.
defaultFleet:
  # none, public or private: the kind of load balancer.
  type: none
  ingressClassName: nginx

# A GatewayClass whose Gateways each get a fleet of their own. The operator makes it once the cluster has the CRDs of
# Gateway API, and leaves its parametersRef to you. With "", it makes none, and one that was made earlier stays.
gatewayClass:
  name: tidegate

# The namespaces, besides the release's, that a fleet's spec.namespace may name, and where a Gateway gets a fleet of its
# own. They must exist. "*" is all. Whoever can read Secrets or make pods in one can obtain every key that its fleets serve.
fleetNamespaces: []

# Confines the operator's access to Secrets to these namespaces, the release's and the fleetNamespaces. They must
# exist. Empty means all namespaces.
secretNamespaces: []

# Checks Ingresses at `kubectl apply`. It admits everything while the operator is down.
webhook:
  # refuse, warn or none.
  mode: refuse
  # Limits the webhook to namespaces with these labels.
  namespaceSelector: {}

# Certificates from Azure Key Vault, through the Secrets Store CSI driver.
keyVault:
  enabled: false
  tenantID: ""
  # managed or workload: the type of the identity that clientID names.
  identity: managed
  clientID: ""
  # The idle pod that keeps a certificate mounted.
  image: registry.k8s.io/pause:3.10

# For Prometheus and Grafana. The first two need the Prometheus Operator's CRDs; its selectors often need a label.
monitoring:
  # Scrapes every fleet and the operator.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
    # Keeps an Ingress's namespace in the label `namespace`, rather than in `exported_namespace`.
    honorLabels: false
    # Applied to the fleets' samples, for example to drop histograms.
    metricRelabelings: []
  # files/alerts.yaml, as a PrometheusRule.
  alerts:
    enabled: false
    labels: {}
  # files/dashboard.json, as a ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
