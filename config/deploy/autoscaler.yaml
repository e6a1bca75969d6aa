apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: podplan
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: podplan
  minReplicas: 2
  maxReplicas: 4 # each holds up to 20 connections, and PostgreSQL allows 100 by default
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
