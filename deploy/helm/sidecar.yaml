# iplock inside an application's pod, on loopback, where it needs no API token. The pods share their counts in Redis.
# As an init container that restarts, it starts before the application and stops after it. That needs Kubernetes 1.29.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: application
spec:
  replicas: 3
  selector:
    matchLabels: {app: application}
  template:
    metadata:
      labels: {app: application}
    spec:
      enableServiceLinks: false
      initContainers:
        - name: iplock
          image: iplock:dev
          restartPolicy: Always
          args: [serve, "--listen=127.0.0.1:8470", "--admin-listen=127.0.0.1:8471", "--metrics-listen=:8473", "--redis=redis://redis:6379"]
          env:
            - name: IPLOCK_ADMIN_TOKENS
              valueFrom:
                secretKeyRef: {name: iplock, key: admin-tokens}
          startupProbe:
            httpGet: {path: /healthz, port: 8473}
            periodSeconds: 1
            failureThreshold: 60
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: iplock-data, mountPath: /data}
      containers:
        - name: application
          image: application:latest
          env:
            - {name: IPLOCK_URL, value: "http://127.0.0.1:8470"}
      volumes:
        - name: iplock-data
          emptyDir: {}
