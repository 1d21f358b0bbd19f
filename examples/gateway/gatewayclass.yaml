# The operator creates the class "tidegate" for you. Add a class to give its Gateways different defaults.
# A class's parameters can also set fields that a Gateway's cannot, such as the node selector.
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
