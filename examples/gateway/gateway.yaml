# This Gateway gets its own pods and address. The chart's fleetNamespaces must include its namespace.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: public
  infrastructure:
    parametersRef: {group: tidegate.dev, kind: FleetParameters, name: edge}
  allowedListeners:
    namespaces: {from: Same}
  listeners:
    - {name: http, port: 80, protocol: HTTP}
    - name: https
      port: 443
      protocol: HTTPS
      hostname: "*.example.com"
      tls:
        certificateRefs: [{name: wildcard}]
    - {name: passthrough, port: 443, protocol: TLS, hostname: vault.example.net, tls: {mode: Passthrough}}
    - {name: postgres, port: 5432, protocol: TCP}
    - {name: dns, port: 53, protocol: UDP}
