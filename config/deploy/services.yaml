apiVersion: v1
kind: Service
metadata:
  name: podplan
spec:
  ports:
    - name: http
      port: 80
      targetPort: http
---
# The same pods, under a name that a proxy can allow larger bodies and longer waits.
apiVersion: v1
kind: Service
metadata:
  name: podplan-plans
spec:
  ports:
    - name: http
      port: 80
      targetPort: http
