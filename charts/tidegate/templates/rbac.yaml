{{- /* A role of the operator and its binding. Takes root, name, rules, and a namespace unless it is cluster-wide. */}}
{{- define "tidegate.role" }}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "tidegate.labels" .root | nindent 4 }}
rules: {{- include .rules .root | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "tidegate.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: tidegate-operator, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}

{{- define "tidegate.clusterRules" }}
# It makes, changes and deletes those of Gateways.
- {apiGroups: [tidegate.dev], resources: [nginxingresscontrollers], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [tidegate.dev], resources: [fleetparameters], verbs: [list, watch]}
- {apiGroups: [tidegate.dev], resources: [nginxingresscontrollers/status], verbs: [patch]}
- {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [patch]}
- {apiGroups: [""], resources: [namespaces, services, configmaps], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
# To learn the cloud, and the addresses of fleets with host ports.
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
# To check who scrapes the metrics.
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
# To notice when the CRDs of Gateway API come, change or go.
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses], verbs: [list, watch, create, delete]}
- {apiGroups: [gateway.networking.k8s.io], resources: [gateways], verbs: [get, list, watch]}
- apiGroups: [gateway.networking.k8s.io]
  resources: [listenersets, httproutes, grpcroutes, tlsroutes, tcproutes, udproutes, referencegrants, backendtlspolicies]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses/status, gateways/status, listenersets/status, httproutes/status, grpcroutes/status,
    tlsroutes/status, tcproutes/status, udproutes/status, backendtlspolicies/status]
  verbs: [patch]
{{- if ne .Values.webhook.mode "none" }}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], resourceNames: [tidegate], verbs: [get, patch]}
{{- end }}
{{- end }}

{{- /* Key Vault's rules go with the Secrets', since whoever can make a Deployment can read the Secrets beside it. */}}
{{- define "tidegate.secretRules" }}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
{{- if .Values.keyVault.enabled }}
- {apiGroups: [secrets-store.csi.x-k8s.io], resources: [secretproviderclasses], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [patch]}
# To copy the driver's failures from an idle pod to its Ingress.
- {apiGroups: [""], resources: [events], verbs: [list, watch]}
{{- end }}
{{- end }}

{{- /* Changing the owner of an object takes the right to delete it, where the API server enforces that. */}}
{{- define "tidegate.fleetRules" }}
- {apiGroups: [""], resources: [serviceaccounts, secrets, services], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [apps], resources: [deployments, daemonsets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [apps], resources: [deployments/scale], verbs: [get, update]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
# To keep the old controller's pods in a Service while it is taken over.
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [create, update, delete]}
# For the forecast's history.
- {apiGroups: [""], resources: [configmaps], verbs: [create, update, delete]}
{{- end }}

{{- define "tidegate.leaderRules" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tidegate-operator], verbs: [get, update]}
# To read its own image.
- {apiGroups: [""], resources: [pods], verbs: [get]}
{{- end }}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegate-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
{{- include "tidegate.role" (dict "root" . "name" "tidegate-operator" "rules" "tidegate.clusterRules") }}
{{- include "tidegate.role" (dict "root" . "name" "tidegate-leader" "rules" "tidegate.leaderRules" "namespace" .Release.Namespace) }}
{{- $fleetNamespaces := prepend (toStrings .Values.fleetNamespaces) .Release.Namespace | uniq }}
{{- if include "tidegate.anywhere" . }}
{{- include "tidegate.role" (dict "root" . "name" "tidegate-fleets" "rules" "tidegate.fleetRules") }}
{{- else }}
{{- range $fleetNamespaces }}
{{- include "tidegate.role" (dict "root" $ "name" "tidegate-fleets" "rules" "tidegate.fleetRules" "namespace" .) }}
{{- end }}
{{- end }}
{{- if .Values.secretNamespaces }}
{{- range concat $fleetNamespaces .Values.secretNamespaces | uniq }}
{{- include "tidegate.role" (dict "root" $ "name" "tidegate-secrets" "rules" "tidegate.secretRules" "namespace" .) }}
{{- end }}
{{- else }}
{{- include "tidegate.role" (dict "root" . "name" "tidegate-secrets" "rules" "tidegate.secretRules") }}
{{- end }}
---
# Bind this to whoever scrapes the operator.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegate-metrics-reader
  labels: {{- include "tidegate.labels" . | nindent 4 }}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
{{- /* An upgrade with --reuse-values may lack this value. */}}
{{- with dig "live" "subjects" (list (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" "system:authenticated")) .Values.AsMap }}
---
# This only lets "tidegate top" and its like reach the operator, which then shows a user the namespaces whose Events they can read.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tidegate-live
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["https:tidegate-operator:webhook"], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegate-live
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidegate-live}
subjects: {{- toYaml . | nindent 2 }}
{{- end }}
