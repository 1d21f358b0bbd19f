# This adds a sidecar with a volume, a sysctl, a DNS option and a strict topology spread over zones.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata: {name: patched}
spec:
  podDisruptionBudget: {maxUnavailable: 25%}
  podTemplate:
    spec:
      securityContext:
        sysctls: [{name: net.ipv4.ip_local_port_range, value: 22100 65000}]
      dnsConfig:
        options: [{name: ndots, value: "2"}]
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
      volumes:
        - {name: collector, configMap: {name: collector}}
      initContainers:
        # With this restart policy, a sidecar stops only after the proxy has drained.
        - name: collector
          image: registry.example.com/collector:1
          restartPolicy: Always
          resources: {requests: {cpu: 50m}}
          volumeMounts: [{name: collector, mountPath: /etc/collector}]
      containers:
        - name: proxy
          env: [{name: TZ, value: UTC}]
