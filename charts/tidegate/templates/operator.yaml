{{- $operator := .Values.operator }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
spec:
  replicas: {{ $operator.replicas }}
  revisionHistoryLimit: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "tidegate.operatorSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "tidegate.labels" . | fromYaml) $operator.podLabels | toYaml | nindent 8 }}
      {{- with $operator.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: tidegate-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {{- merge (dict "kubernetes.io/os" "linux") $operator.nodeSelector | toYaml | nindent 8 }}
      {{- /* The scheduler applies no spread constraint to nodes that lack one of the keys, as many lack a zone. */}}
      {{- $affinity := deepCopy ($operator.affinity | default dict) }}
      {{- if not (hasKey $affinity "podAntiAffinity") }}
      {{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (include "tidegate.operatorSelector" . | fromYaml)) }}
      {{- $_ := set $affinity "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list (dict "weight" 1 "podAffinityTerm" $term))) }}
      {{- end }}
      affinity: {{- toYaml $affinity | nindent 8 }}
      {{- range $field := list "tolerations" "priorityClassName" }}
      {{- with get $operator $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with $operator.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "tidegate.operatorSelector" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "tidegate.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/bin/tidegate, operator]
          # The operator takes its namespace and the fleets' image from its own pod, so both follow Kustomize.
          env:
            - name: TIDEGATE_POD_NAMESPACE
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
            - name: TIDEGATE_POD_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
          args:
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            {{- range .Values.imagePullSecrets }}
            - {{ printf "--image-pull-secrets=%s" .name | quote }}
            {{- end }}
            {{- range toStrings .Values.fleetNamespaces }}
            - --fleet-namespaces={{ . }}
            {{- end }}
            {{- range .Values.secretNamespaces }}
            - --secret-namespaces={{ . }}
            {{- end }}
            - --default-fleet={{ .Values.defaultFleet.type }}
            - --default-fleet-class={{ .Values.defaultFleet.ingressClassName }}
            {{- /* An upgrade with --reuse-values may lack this value, and then the flag's default counts. */}}
            {{- with .Values.gatewayClass }}
            - --gateway-class={{ .name }}
            {{- end }}
            - --webhook={{ .Values.webhook.mode }}
            - --log-level={{ $operator.logLevel }}
            {{- if .Values.keyVault.enabled }}
            - --key-vault
            - {{ printf "--key-vault-tenant-id=%s" (required "keyVault.enabled needs keyVault.tenantID" .Values.keyVault.tenantID) | quote }}
            - {{ printf "--key-vault-client-id=%s" (required "keyVault.enabled needs keyVault.clientID" .Values.keyVault.clientID) | quote }}
            - --key-vault-identity={{ .Values.keyVault.identity }}
            - {{ printf "--key-vault-image=%s" .Values.keyVault.image | quote }}
            {{- end }}
          ports:
            - {name: feed, containerPort: 9443}
            - {name: webhook, containerPort: 10250}
            - {name: metrics, containerPort: 8443}
            - {name: probes, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{- toYaml $operator.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
spec:
  selector: {{- include "tidegate.operatorSelector" . | nindent 4 }}
  ports:
    - {name: feed, port: 9443, targetPort: feed}
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8443, targetPort: metrics}
{{- if $operator.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegate-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ $operator.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tidegate.operatorSelector" . | nindent 6 }}
{{- end }}
