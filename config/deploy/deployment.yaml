apiVersion: apps/v1
kind: Deployment
metadata:
  name: podplan
spec:
  # The autoscaler owns the number of replicas.
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # the Service's variables would start with PODPLAN_, as settings do
      terminationGracePeriodSeconds: 340 # the pause below, the longest plan, and its reply
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: podplan
      initContainers:
        # Migrations take a lock, so replicas may start together. One that fails halts the rollout.
        - name: migrate
          image: podplan
          args: [migrate]
          env: &database
            - name: PODPLAN_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: podplan-database
                  key: url
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext: &unprivileged
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      containers:
        - name: podplan
          image: podplan
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          env: *database
          envFrom:
            - configMapRef:
                name: podplan-settings
          ports:
            - name: http
              containerPort: 8000
          # A pod gets requests once it has reached the database. It keeps them in an outage, which all
          # replicas share, and in which they can still preview, plan and admit pods.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"] # until proxies have stopped sending new requests here
          resources:
            requests: {cpu: "1", memory: 2Gi, ephemeral-storage: 4Gi}
            limits: {memory: 5Gi}
          securityContext: *unprivileged
          volumeMounts:
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: scratch
          emptyDir: {}
