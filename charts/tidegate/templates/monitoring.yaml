{{- $labels := include "tidegate.labels" . | fromYaml }}
{{- $namespace := .Release.Namespace }}
{{- $monitor := .Values.monitoring.serviceMonitor }}
{{- if $monitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: tidegate-fleets
  namespace: {{ $namespace | quote }}
  labels: {{- merge dict $labels $monitor.labels | toYaml | nindent 4 }}
spec:
  namespaceSelector:
    {{- if include "tidegate.anywhere" . }}
    any: true
    {{- else }}
    matchNames: {{ prepend .Values.fleetNamespaces $namespace | uniq | toJson }}
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: proxy
  endpoints:
    - port: metrics
      interval: {{ $monitor.interval }}
      honorLabels: {{ $monitor.honorLabels }}
      {{- with $monitor.metricRelabelings }}
      metricRelabelings: {{- toYaml . | nindent 8 }}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: tidegate-operator
  namespace: {{ $namespace | quote }}
  labels: {{- merge dict $labels $monitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "tidegate.operatorSelector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $monitor.interval }}
      scheme: https
      authorization:
        credentials: {name: tidegate-metrics-reader, key: token}
      tlsConfig:
        serverName: tidegate-operator.{{ $namespace }}.svc
        ca:
          secret: {name: tidegate-ca, key: ca.crt}
---
# The account's only right is to read metrics, so Prometheus need not send its own token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegate-metrics-reader
  namespace: {{ $namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: tidegate-metrics-reader
  namespace: {{ $namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: tidegate-metrics-reader
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegate-metrics-reader
  labels: {{- toYaml $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegate-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: tidegate-metrics-reader, namespace: {{ $namespace | quote }}}
{{- end }}
{{- if .Values.monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tidegate
  namespace: {{ $namespace | quote }}
  labels: {{- merge dict $labels .Values.monitoring.alerts.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidegate-dashboard
  namespace: {{ $namespace | quote }}
  labels: {{- merge dict $labels .Values.monitoring.dashboard.labels | toYaml | nindent 4 }}
data:
  tidegate.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
