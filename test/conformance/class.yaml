# The suite has up to ten Gateways at once, which all have to fit on one small node.
apiVersion: tidegate.dev/v1alpha1
kind: FleetParameters
metadata: {name: conformance, namespace: tidegate-system}
spec:
  scaling: {minReplicas: 1, maxReplicas: 1}
  resources: {requests: {cpu: 20m, memory: 32Mi}}
  drain: {balancerWaitSeconds: 0, timeoutSeconds: 1}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: conformance}
spec:
  controllerName: tidegate.dev/gateway
  parametersRef: {group: tidegate.dev, kind: FleetParameters, name: conformance, namespace: tidegate-system}
