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
# In a database outage no replica is ready, yet all can still plan. This name keeps reaching them.
apiVersion: v1
kind: Service
metadata:
  name: podplan-plans
spec:
  publishNotReadyAddresses: true
  ports:
    - name: http
      port: 80
      targetPort: http
