{{- if .Values.operator.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tidegate-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tidegate.operatorSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9443}]
      from:
        - podSelector:
            matchLabels: {{- include "tidegate.operatorSelector" . | nindent 14 }}
        - podSelector:
            matchExpressions: [{key: tidegate.dev/fleet, operator: Exists}]
          {{- if include "tidegate.anywhere" . }}
          namespaceSelector: {}
          {{- else }}
          namespaceSelector:
            matchExpressions:
              - {key: kubernetes.io/metadata.name, operator: In, values: {{ prepend .Values.fleetNamespaces .Release.Namespace | uniq | toJson }}}
          {{- end }}
    # No selector can name the API server, which calls the webhook and passes on the commands' requests for live data.
    - ports: [{port: 10250}]
    {{- with .Values.operator.networkPolicy.metricsFrom }}
    - ports: [{port: 8443}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
