apiVersion: apps/v1
kind: Deployment
metadata: {name: edge-controller, namespace: edge}
spec:
  template:
    metadata:
      labels: {app.kubernetes.io/name: ingress-nginx, role: edge, team: platform}
    spec:
      nodeSelector: {pool: edge}
      affinity:
        podAntiAffinity: {}
      containers:
      - name: controller
        image: registry.k8s.io/ingress-nginx/controller:v1.15.1
        args:
        - /nginx-ingress-controller
        - --publish-service=$(POD_NAMESPACE)/edge-controller
        - --election-id=edge-leader
        - --configmap=$(POD_NAMESPACE)/edge-controller
        - --udp-services-configmap
        - edge/edge-udp
        - --tcp-services-configmap=edge/absent
        - --watch-namespace-selector=tier in (web)
        - --watch-ingress-without-class
        - --shutdown-grace-period=30
        env:
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        resources:
          requests: {cpu: 250m}
      - {name: logger, image: logger}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: site, namespace: edge}
spec: {template: {spec: {containers: [{name: nginx, image: nginx}]}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec: {controller: k8s.io/ingress-nginx}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: edge-controller, namespace: edge}
data: {use-forwarded-headers: "true", proxy-read-timeout: 60s}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: edge-udp, namespace: edge}
data: {"53": "dns/resolver:dns"}
---
apiVersion: v1
kind: Service
metadata:
  name: edge-controller
  namespace: edge
  annotations:
    meta.helm.sh/release-name: edge
    external-dns.alpha.kubernetes.io/hostname: edge.example.com
    service.beta.kubernetes.io/aws-load-balancer-scheme: internal
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: ingress-nginx, role: edge}
  loadBalancerSourceRanges: [10.0.0.0/8]
  ports:
  - {name: http, port: 80, targetPort: http}
  - {name: https, port: 443, targetPort: https}
  - {name: 53-udp, port: 53, protocol: UDP}
---
apiVersion: v1
kind: Service
metadata: {name: edge-admission, namespace: edge}
spec:
  selector: {app.kubernetes.io/name: ingress-nginx}
  ports: [{name: https-webhook, port: 443, targetPort: webhook}]
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: edge-controller, namespace: edge}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: edge-controller}
  minReplicas: 2
  maxReplicas: 12
  targetCPUUtilizationPercentage: 50
