# Scales the Deployment "web" so that each of its pods has about 10 requests in flight, summed over the fleet's pods.
# It needs KEDA, and a Prometheus that scrapes the fleets, such as with the chart's ServiceMonitor.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {name: web}
  # With no pod, requests get 503 at once and are never in flight, so this metric cannot scale up from zero.
  minReplicaCount: 2
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        threshold: "10"
        # With monitoring.serviceMonitor.honorLabels, the two labels are namespace and service.
        query: sum(avg_over_time(tidegate_requests_in_flight{exported_namespace="shop", exported_service="web"}[1m]))
