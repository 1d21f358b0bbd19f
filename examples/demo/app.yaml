# A sample app that echoes each request. "make demo" builds its image from
# examples/echo. On another cluster, use any image that serves HTTP.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
spec:
  selector:
    matchLabels: {app: hello}
  template:
    metadata:
      labels: {app: hello}
    spec:
      containers:
        - name: echo
          image: localhost/echo:dev
          env:
            - {name: APP_NAME, value: hello}
          resources:
            requests: {cpu: 20m}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
---
apiVersion: v1
kind: Service
metadata:
  name: hello
spec:
  selector: {app: hello}
  ports:
    - {name: http, port: 80, targetPort: http}
