# A fleet on a dedicated node pool, with an image from a private registry.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: pooled
spec:
  nodeSelector: {pool: edge}
  tolerations:
    - {key: dedicated, value: edge, effect: NoSchedule}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: kubernetes.azure.com/scalesetpriority, operator: NotIn, values: [spot]}
  priorityClassName: system-cluster-critical
  podLabels: {team: platform}
  podAnnotations: {linkerd.io/inject: disabled}
  image: registry.example.com/platform/tidegate:0.1.0
  imagePullSecrets: [{name: registry}]
  resources:
    requests: {cpu: "1", memory: 256Mi}
    limits: {memory: 1Gi}
