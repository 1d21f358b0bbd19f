# A scrape that adds its own `namespace` and `service` moves ours to `exported_namespace` and `exported_service`, so rules keep both.
groups:
  - name: tidegate-traffic
    rules:
      - alert: TidegateIngressFailing
        # Below one failure in ten seconds, a share says little.
        expr: |
          sum by (controller_class, namespace, exported_namespace, ingress) (rate(nginx_ingress_controller_requests{status=~"5.."}[5m])) > 0.1
          and
          sum by (controller_class, namespace, exported_namespace, ingress) (rate(nginx_ingress_controller_requests{status=~"5.."}[5m]))
          / sum by (controller_class, namespace, exported_namespace, ingress) (rate(nginx_ingress_controller_requests[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the responses of Ingress {{ $labels.ingress }} are 5xx. Run tidegate explain --live on one of its URLs.
      - alert: TidegateRetriesHideFailures
        expr: |
          sum by (controller_class, namespace, exported_namespace, ingress) (rate(tidegate_retries_total[5m])) > 0.1
          and
          sum by (controller_class, namespace, exported_namespace, ingress) (rate(tidegate_retries_total[5m]))
          / sum by (controller_class, namespace, exported_namespace, ingress) (rate(nginx_ingress_controller_requests[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the requests of Ingress {{ $labels.ingress }} are retried. Run tidegate top --by pod --sort retries.
      - alert: TidegateEndpointEjected
        expr: count by (controller_class, namespace, exported_namespace, service, exported_service, reason) (tidegate_endpoint_ejected)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A pod of Service {{ or $labels.exported_service $labels.service }} is ejected as {{ $labels.reason }}. Run tidegate top --by pod --sort ejections.
      - alert: TidegateAuthUnavailable
        expr: sum by (controller_class, namespace, exported_namespace, ingress, cause) (rate(tidegate_errors_total{cause=~"AuthUnresolved|AuthFailed"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Ingress {{ $labels.ingress }} cannot use its auth service ({{ $labels.cause }}). Run tidegate explain --live on one of its URLs.
      - alert: TidegateCertificateExpiring
        expr: min by (class, host, secret_name) (nginx_ingress_controller_ssl_expire_time_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.host }} expires in less than a week. Renew Secret {{ $labels.secret_name }}.
      - alert: TidegateScalingLimited
        expr: max by (fleet) (tidegate_scaling_limited) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Fleet {{ $labels.fleet }} needs more pods than it can get. Raise maxReplicas, or add nodes.
      - alert: TidegateMetricsCapped
        expr: max by (controller_class) (tidegate_request_label_sets_used_ratio) >= 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Class {{ $labels.controller_class }} has reached its limit on metric label sets, and counts some requests under the host _overflow. Split it into two fleets.
  - name: tidegate-routes
    rules:
      - alert: TidegateIngressNotServed
        expr: max by (fleet, effect) (tidegate_problems{effect=~"refused|dropped"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Fleet {{ $labels.fleet }} has {{ $labels.effect }} Ingresses or paths. Run tidegate status.
      - alert: TidegateRoutesStale
        expr: max by (fleet) (tidegate_feed_lag_seconds) > 30 or max by (fleet) (tidegate_lagging_pods) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pods of fleet {{ $labels.fleet }} are serving outdated routes. Run tidegate status.
      - alert: TidegateProxyCutOff
        expr: count by (controller_class) (tidegate_feed_connected == 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pods of class {{ $labels.controller_class }} cannot reach an operator that is watching the API server, so they are missing route changes. Check the operator and network policies.
      - alert: TidegateOperatorCutOff
        expr: max by (pod) (tidegate_watch_outage_seconds) > 120
        labels: {severity: critical}
        annotations:
          summary: Operator {{ $labels.pod }} cannot watch the API server, so it is missing all changes. Check its log.
      - alert: TidegateReloadFailed
        expr: count by (controller_class) (nginx_ingress_controller_config_last_reload_successful == 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: NGINX of class {{ $labels.controller_class }} could not load its configuration. Read the pods' logs.
      - alert: TidegateNGINXCrashed
        expr: |
          sum by (controller_pod) (increase(tidegate_nginx_restarts_total[15m]) + increase(tidegate_nginx_worker_crashes_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: NGINX has crashed in pod {{ $labels.controller_pod }}. Read its log, and look at its memory limit.
