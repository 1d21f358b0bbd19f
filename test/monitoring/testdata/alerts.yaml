# Each alert stays silent at first, and then fires for the series at fault and for no other.
rule_files: [../../../charts/tidegate/files/alerts.yaml]
tests:
  - input_series:
      - {series: 'nginx_ingress_controller_requests{ingress="bad", status="502"}', values: 0+60x30}
      - {series: 'nginx_ingress_controller_requests{ingress="bad", status="200"}', values: 0+600x30}
      - {series: 'nginx_ingress_controller_requests{ingress="busy", status="500"}', values: 0+60x30}
      - {series: 'nginx_ingress_controller_requests{ingress="busy", status="200"}', values: 0+6000x30}
      - {series: 'nginx_ingress_controller_requests{ingress="idle", status="503"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: TidegateIngressFailing, eval_time: 4m}
      - alertname: TidegateIngressFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {ingress: bad, severity: warning}
            exp_annotations:
              summary: Over 5% of the responses of Ingress bad are 5xx. Run tidegate explain --live on one of its URLs.
  - input_series:
      - {series: 'tidegate_retries_total{ingress="hidden"}', values: 0+200x30}
      - {series: 'nginx_ingress_controller_requests{ingress="hidden", status="200"}', values: 0+600x30}
      - {series: 'tidegate_retries_total{ingress="busy"}', values: 0+60x30}
      - {series: 'nginx_ingress_controller_requests{ingress="busy", status="200"}', values: 0+6000x30}
    alert_rule_test:
      - {alertname: TidegateRetriesHideFailures, eval_time: 4m}
      - alertname: TidegateRetriesHideFailures
        eval_time: 15m
        exp_alerts:
          - exp_labels: {ingress: hidden, severity: warning}
            exp_annotations:
              summary: Over 5% of the requests of Ingress hidden are retried. Run tidegate top --by pod --sort retries.
  - input_series:
      - {series: 'tidegate_endpoint_ejected{service="fleet", exported_service="web", reason="slow"}', values: 1x30}
      - {series: 'tidegate_endpoint_ejected{service="blip", reason="failing"}', values: 1x2 stale}
    alert_rule_test:
      - {alertname: TidegateEndpointEjected, eval_time: 9m}
      - alertname: TidegateEndpointEjected
        eval_time: 11m
        exp_alerts:
          - exp_labels: {service: fleet, exported_service: web, reason: slow, severity: warning}
            exp_annotations:
              summary: A pod of Service web is ejected as slow. Run tidegate top --by pod --sort ejections.
  - input_series:
      - {series: 'tidegate_errors_total{ingress="admin", cause="AuthUnresolved"}', values: 0+1x30}
      - {series: 'tidegate_errors_total{ingress="once", cause="AuthFailed"}', values: 0 1x29}
      - {series: 'tidegate_errors_total{ingress="guarded", cause="Denied"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: TidegateAuthUnavailable, eval_time: 9m}
      - alertname: TidegateAuthUnavailable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {ingress: admin, cause: AuthUnresolved, severity: warning}
            exp_annotations:
              summary: Ingress admin cannot use its auth service (AuthUnresolved). Run tidegate explain --live on one of its URLs.
  - input_series:
      - {series: 'nginx_ingress_controller_ssl_expire_time_seconds{host="soon", secret_name="a"}', values: 500000x30}
      - {series: 'nginx_ingress_controller_ssl_expire_time_seconds{host="later", secret_name="b"}', values: 700000x30}
    alert_rule_test:
      - {alertname: TidegateCertificateExpiring, eval_time: 14m}
      - alertname: TidegateCertificateExpiring
        eval_time: 16m
        exp_alerts:
          - exp_labels: {host: soon, secret_name: a, severity: warning}
            exp_annotations:
              summary: The certificate of soon expires in less than a week. Renew Secret a.
  - input_series:
      - {series: 'tidegate_scaling_limited{fleet="full"}', values: 1x30}
      - {series: 'tidegate_scaling_limited{fleet="spike"}', values: 1x5 0x25}
    alert_rule_test:
      - {alertname: TidegateScalingLimited, eval_time: 9m}
      - alertname: TidegateScalingLimited
        eval_time: 11m
        exp_alerts:
          - exp_labels: {fleet: full, severity: warning}
            exp_annotations:
              summary: Fleet full needs more pods than it can get. Raise maxReplicas, or add nodes.
  - input_series:
      - {series: 'tidegate_request_label_sets_used_ratio{controller_class="full"}', values: 1x30}
      - {series: 'tidegate_request_label_sets_used_ratio{controller_class="near"}', values: 0.99x30}
    alert_rule_test:
      - {alertname: TidegateMetricsCapped, eval_time: 14m}
      - alertname: TidegateMetricsCapped
        eval_time: 16m
        exp_alerts:
          - exp_labels: {controller_class: full, severity: info}
            exp_annotations:
              summary: Class full has reached its limit on metric label sets, and counts some requests under the host _overflow. Split it into two fleets.
  - input_series:
      - {series: 'tidegate_problems{fleet="a", effect="dropped"}', values: 2x30}
      - {series: 'tidegate_problems{fleet="a", effect="refused"}', values: 0x30}
      - {series: 'tidegate_problems{fleet="a", effect="same"}', values: 9x30}
    alert_rule_test:
      - {alertname: TidegateIngressNotServed, eval_time: 9m}
      - alertname: TidegateIngressNotServed
        eval_time: 11m
        exp_alerts:
          - exp_labels: {fleet: a, effect: dropped, severity: warning}
            exp_annotations:
              summary: Fleet a has dropped Ingresses or paths. Run tidegate status.
  - input_series:
      - {series: 'tidegate_feed_lag_seconds{fleet="slow"}', values: 0+60x30}
      - {series: 'tidegate_feed_lag_seconds{fleet="fine"}', values: 1x30}
      - {series: 'tidegate_lagging_pods{fleet="fine"}', values: 0x30}
      - {series: 'tidegate_lagging_pods{fleet="lost"}', values: 1x30}
    alert_rule_test:
      - {alertname: TidegateRoutesStale, eval_time: 4m}
      - alertname: TidegateRoutesStale
        eval_time: 7m
        exp_alerts:
          - exp_labels: {fleet: slow, severity: critical}
            exp_annotations:
              summary: Pods of fleet slow are serving outdated routes. Run tidegate status.
          - exp_labels: {fleet: lost, severity: critical}
            exp_annotations:
              summary: Pods of fleet lost are serving outdated routes. Run tidegate status.
  - input_series:
      - {series: 'tidegate_feed_connected{controller_class="cut"}', values: 0x30}
      - {series: 'tidegate_feed_connected{controller_class="back"}', values: 0 0 1x28}
    alert_rule_test:
      - {alertname: TidegateProxyCutOff, eval_time: 4m}
      - alertname: TidegateProxyCutOff
        eval_time: 6m
        exp_alerts:
          - exp_labels: {controller_class: cut, severity: critical}
            exp_annotations:
              summary: Pods of class cut cannot reach an operator that is watching the API server, so they are missing route changes. Check the operator and network policies.
  - input_series:
      - {series: 'tidegate_watch_outage_seconds{pod="cut"}', values: 0+60x30}
      - {series: 'tidegate_watch_outage_seconds{pod="fine"}', values: 0x30}
    alert_rule_test:
      - {alertname: TidegateOperatorCutOff, eval_time: 2m}
      - alertname: TidegateOperatorCutOff
        eval_time: 3m
        exp_alerts:
          - exp_labels: {pod: cut, severity: critical}
            exp_annotations:
              summary: Operator cut cannot watch the API server, so it is missing all changes. Check its log.
  - input_series:
      - {series: 'nginx_ingress_controller_config_last_reload_successful{controller_class="bad"}', values: 0x30}
      - {series: 'nginx_ingress_controller_config_last_reload_successful{controller_class="good"}', values: 1x30}
    alert_rule_test:
      - {alertname: TidegateReloadFailed, eval_time: 4m}
      - alertname: TidegateReloadFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {controller_class: bad, severity: warning}
            exp_annotations:
              summary: NGINX of class bad could not load its configuration. Read the pods' logs.
  - input_series:
      - {series: 'tidegate_nginx_restarts_total{controller_pod="new"}', values: 0x30}
      - {series: 'tidegate_nginx_worker_crashes_total{controller_pod="new"}', values: 0x5 1x25}
      - {series: 'tidegate_nginx_restarts_total{controller_pod="old"}', values: 3x30}
      - {series: 'tidegate_nginx_worker_crashes_total{controller_pod="old"}', values: 3x30}
    alert_rule_test:
      - {alertname: TidegateNGINXCrashed, eval_time: 4m}
      - alertname: TidegateNGINXCrashed
        eval_time: 7m
        exp_alerts:
          - exp_labels: {controller_pod: new, severity: warning}
            exp_annotations:
              summary: NGINX has crashed in pod new. Read its log, and look at its memory limit.
