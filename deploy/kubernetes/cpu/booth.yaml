apiVersion: apps/v1
kind: Deployment
metadata:
  name: booth
spec:
  selector:
    matchLabels: {app: booth}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: booth}
    spec:
      enableServiceLinks: false  # they would set BOOTH_PORT to an address
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: booth
          image: booth:cpu
          envFrom:
            - secretRef: {name: booth}
          env:
            - {name: BOOTH_PUBLIC_URL, value: "https://booth.example"}
            - {name: BOOTH_THREADS, value: "2"}  # a CPU limit doesn't change the cores that a process sees
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop:  # so that the pod has left the service before its clients resume
              exec: {command: [sleep, "10"]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: booth
spec:
  selector: {app: booth}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: booth
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: booth}
---
# For the Prometheus operator. An adapter must serve booth_load as a custom metric of the pods.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: booth
spec:
  selector:
    matchLabels: {app: booth}
  podMetricsEndpoints:
    - port: http
      interval: 10s
      authorization:
        credentials: {name: booth, key: BOOTH_KEY}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: booth
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: booth}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Pods
      pods:
        metric: {name: booth_load}
        target: {type: AverageValue, averageValue: 600m}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 900}
