apiVersion: v1
kind: Service
metadata:
  name: podplan-admission
spec:
  ports:
    - name: https
      port: 443
      targetPort: https
