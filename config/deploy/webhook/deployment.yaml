apiVersion: apps/v1
kind: Deployment
metadata:
  name: podplan-admission
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # the Services' variables would start with PODPLAN_, as settings do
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
              app.kubernetes.io/name: podplan-admission
      containers:
        - name: podplan
          image: podplan
          args: [serve, --host, 0.0.0.0, --port, "8443"]
          env:
            - name: PODPLAN_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: podplan-database
                  key: url
            - name: PODPLAN_ADMISSION_EXEMPT_NAMESPACES
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          envFrom:
            - configMapRef:
                name: podplan-admission-settings
          ports:
            - name: https
              containerPort: 8443
          # A replica needs the database once, to load the catalog. After that it stays ready without it.
          startupProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"] # until the API server has stopped calling this replica
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: tls
          secret:
            secretName: podplan-admission-tls
        - name: scratch
          emptyDir: {}
