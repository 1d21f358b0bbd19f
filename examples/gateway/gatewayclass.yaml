# The operator makes the class "tidegate" by itself. Another class gives its Gateways other defaults, and its
# parameters may also set what a Gateway's may not, such as placement.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: public
spec:
  controllerName: tidegate.dev/gateway
  parametersRef: {group: tidegate.dev, kind: FleetParameters, name: public, namespace: tidegate-system}
---
apiVersion: tidegate.dev/v1alpha1
kind: FleetParameters
metadata: {name: public, namespace: tidegate-system}
spec:
  scaling: {minReplicas: 3}
  nodeSelector: {pool: edge}
