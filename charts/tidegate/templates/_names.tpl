{{/* A cluster has one Tidegate, so names do not depend on the release's. Fleets find the operator by them. */}}

{{- define "tidegate.operatorSelector" -}}
app.kubernetes.io/name: tidegate
app.kubernetes.io/component: operator
{{- end }}

{{- define "tidegate.labels" -}}
{{ include "tidegate.operatorSelector" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "tidegate.image" -}}
{{ .Values.image.repository }}{{ with .Values.image.digest }}@{{ . }}{{ else }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{- /* Not empty if fleets may live in every namespace. */}}
{{- define "tidegate.anywhere" -}}
{{- if has "*" (toStrings .Values.fleetNamespaces) }}
{{- if .Values.secretNamespaces }}
{{- fail "with fleetNamespaces \"*\" the operator keeps Secrets in every namespace; remove secretNamespaces, or list the fleets' namespaces" }}
{{- end -}}
true
{{- end }}
{{- end }}
