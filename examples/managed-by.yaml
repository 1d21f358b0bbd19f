# Another controller manages this resource, so Tidegate creates no objects for it and writes no status.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: remote
spec:
  managedBy: example.com/multi-cluster
