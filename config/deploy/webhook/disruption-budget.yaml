apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: podplan-admission
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: podplan-admission
