# The image of the operator, and of every fleet that does not set spec.image. `make push REGISTRY=…` puts it in your registry.
image:
  repository: localhost/tidegate
  # Defaults to the chart's appVersion.
  tag: ""
  # Overrides the tag. A published chart sets it, so set it to "" to use a tag.
  digest: ""
  pullPolicy: IfNotPresent
# For example [{name: NAME}]. Each Secret must also exist in every namespace of fleetNamespaces.
imagePullSecrets: []

operator:
  replicas: 2
  logLevel: info
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # By default the replicas are spread over nodes and zones.
  topologySpreadConstraints: []
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}
  podDisruptionBudget:
    enabled: true
    maxUnavailable: 1
  # Allows only proxy pods and operator replicas to reach the port for route updates, and only metricsFrom, a list of
  # NetworkPolicy peers, to reach the metrics.
  networkPolicy:
    enabled: false
    metricsFrom: []

# Creates a fleet named "default". Changing the type to none does not delete a fleet that was created earlier.
defaultFleet:
  # public or private, for the kind of load balancer, or none for no default fleet.
  type: none
  ingressClassName: nginx

# A GatewayClass whose Gateways each get a fleet of their own. The operator creates it once the Gateway API CRDs are
# installed, and never changes its parametersRef. With "", it creates no class, and does not delete an earlier one.
gatewayClass:
  name: tidegate

# The namespaces, besides the release's, in which fleets may run: those with spec.namespace, and those of Gateways.
# They must exist. "*" allows all. Anyone who can read Secrets or create pods in one of them can obtain every TLS key
# that its fleets serve.
fleetNamespaces: []

# Limits the operator's access to Secrets to these namespaces, the release's and the fleetNamespaces. They must
# exist. Empty means all namespaces.
secretNamespaces: []

# The admission webhook, which checks Ingresses when they are applied. It admits everything while the operator is down.
webhook:
  # refuse rejects an Ingress with a serious new problem, warn only returns warnings, and none installs no webhook.
  mode: refuse
  # Limits the webhook to namespaces with these labels.
  namespaceSelector: {}

# For `tidegate top`, `explain --live` and `config`.
live:
  # Who may reach the operator. Each then sees only the namespaces whose Events they can read.
  subjects:
    - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: system:authenticated}

# Certificates from Azure Key Vault, through the Secrets Store CSI driver.
keyVault:
  enabled: false
  tenantID: ""
  # managed or workload: the type of the identity that clientID names.
  identity: managed
  clientID: ""
  # The image of the idle pod that mounts a certificate. The driver syncs a Secret only while a pod mounts it.
  image: registry.k8s.io/pause:3.10

# For Prometheus and Grafana. serviceMonitor and alerts need the Prometheus Operator's CRDs, and often a label that
# matches its selectors.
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
  # Installs files/alerts.yaml as a PrometheusRule.
  alerts:
    enabled: false
    labels: {}
  # Installs files/dashboard.json as a ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
