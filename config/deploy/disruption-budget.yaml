apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: podplan
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # a pod that cannot start must not block a node drain
  selector:
    matchLabels:
      app.kubernetes.io/name: podplan
