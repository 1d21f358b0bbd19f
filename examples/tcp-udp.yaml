# This exposes SSH and DNS on the fleet's address. Adding a port does not restart the pods.
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata:
  name: streams
spec:
  tcpServices:
    - port: 22
      service: {name: gitea-ssh, namespace: git, port: ssh}
  udpServices:
    - port: 53
      service: {name: resolver, namespace: dns, port: 53}
