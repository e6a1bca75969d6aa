# Loaded into an empty database, so that the service can be tried at once.
name: example
description: An example. Its prices are placeholders, so publish your own before you bill anyone.
currency: CNY
rateUnit: hour
defaultSpec: {cpu: 1, memory: 2Gi}
annotationPrefix: podplan/
selectors:
  - {nodeSelector: cloud.google.com/gke-accelerator, value: nvidia-tesla-t4, family: t4}
  - {nodeSelector: cloud.google.com/gke-accelerator, value: nvidia-tesla-v100, family: v100}
  - {nodeSelector: nvidia.com/gpu.product, value: Tesla-T4, family: t4}

# The first CPU family and the first GPU family are the defaults.
families:
  - name: general
    rates: {core: 0.12, gib: 0.05}
    specs:
      - {cpu: 1, memory: [1Gi, 2Gi, 4Gi, 8Gi]}
      - {cpu: 2, memory: [2Gi, 4Gi, 8Gi, 16Gi]}
      - {cpu: 4, memory: [4Gi, 8Gi, 16Gi, 32Gi]}
      - {cpu: 8, memory: [8Gi, 16Gi, 32Gi, 64Gi]}
      - {cpu: 12, memory: [24Gi, 48Gi]}
      - {cpu: 16, memory: [16Gi, 32Gi, 64Gi, 128Gi]}
      - {cpu: 32, memory: [64Gi, 128Gi, 256Gi]}
      - {cpu: 64, memory: [128Gi, 256Gi]}
  - name: v100
    rates: {core: 0.12, gib: 0.05, card: 11.50}
    specs:
      - {gpu: 1, cpu: 10, memory: 40Gi}
      - {gpu: 2, cpu: 20, memory: 80Gi}
      - {gpu: 4, cpu: 40, memory: 160Gi}
      - {gpu: 8, cpu: 80, memory: 320Gi}
  - name: t4
    rates: {core: 0.12, gib: 0.05, card: 5.20}
    specs:
      - {gpu: 1, cpu: 8, memory: 32Gi}
      - {gpu: 1, cpu: 20, memory: 80Gi}
      - {gpu: 2, cpu: 40, memory: 160Gi}
      - {gpu: 4, cpu: 80, memory: 320Gi}
