{{- if ne .Values.webhook.mode "none" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tidegate
  labels: {{- include "tidegate.labels" . | nindent 4 }}
webhooks:
  - name: ingresses.tidegate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    # The operator fills in caBundle.
    clientConfig:
      service: {name: tidegate-operator, namespace: {{ .Release.Namespace | quote }}, path: /validate-ingress}
    # The default scope is written out, since a rule is compared as a whole and would differ at each apply.
    rules:
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses], operations: [CREATE, UPDATE, DELETE], scope: "*"}
    {{- with .Values.webhook.namespaceSelector }}
    namespaceSelector: {{- toYaml . | nindent 6 }}
    {{- end }}
{{- end }}
