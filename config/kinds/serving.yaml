- group: leaderworkerset.x-k8s.io
  kinds: [LeaderWorkerSet]
  podLabel: leaderworkerset.sigs.k8s.io/name
  pods:
    - role: leader
      template: [leaderWorkerTemplate.leaderTemplate, leaderWorkerTemplate.workerTemplate]
      replicas: replicas
    - role: worker
      template: leaderWorkerTemplate.workerTemplate
      replicas: replicas
      times: [leaderWorkerTemplate.size, 1]
      timesLess: 1 # the size counts the leader

- group: serving.knative.dev
  kinds: [Service, Configuration]
  podLabel: serving.knative.dev/configuration
  pods:
    - template: template
      replicas: 1
      minReplicas:
        - template.metadata.annotations[autoscaling.knative.dev/min-scale]
        - template.metadata.annotations[autoscaling.knative.dev/minScale]
      maxReplicas:
        - template.metadata.annotations[autoscaling.knative.dev/max-scale]
        - template.metadata.annotations[autoscaling.knative.dev/maxScale]
      autoscaled: {}
      adds: Knative adds a queue-proxy container to each pod

- group: serving.kserve.io
  kinds: [InferenceService]
  suspended: {"metadata.annotations[serving.kserve.io/stop]": true}
  podLabel: serving.kserve.io/inferenceservice
  unpriced:
    - when: {spec.predictor.workerSpec: true}
      reason: KServe works out the number of workers from the model's parallelism
  pods:
    - &component
      role: predictor
      root: spec.predictor
      podSpec: ""
      podMetadata: ""
      containers:
        - name: kserve-container
          at: [model, sklearn, xgboost, tensorflow, pytorch, triton, onnx, huggingface, pmml, lightgbm, paddle,
               art, alibi, aix, "containers[0]"]
          # KServe's own defaults, which its serving runtimes share.
          defaults: {requests: {cpu: 1, memory: 2Gi}, limits: {cpu: 1, memory: 2Gi}}
      replicas: 1
      minReplicas: [minReplicas, 1]
      maxReplicas: maxReplicas
      autoscaled: {}
      adds: KServe may add a storage initializer, an agent and Knative's queue-proxy to each pod
    - {<<: *component, role: transformer, root: spec.transformer}
    - {<<: *component, role: explainer, root: spec.explainer}

- group: serving.kserve.io
  kinds: [InferenceGraph]
  pods:
    - role: router
      containers: [{name: router}]
      replicas: 1
      minReplicas: [minReplicas, 1]
      maxReplicas: maxReplicas
      autoscaled: {}

- {group: serving.kserve.io, kinds: [ServingRuntime, ClusterServingRuntime, ClusterStorageContainer]}

- group: argoproj.io
  kinds: [Rollout]
  related:
    kind: Deployment
    kindFrom: spec.workloadRef.kind
    nameFrom: spec.workloadRef.name
    replaced: {spec.workloadRef.scaleDown: [onsuccess, progressively]}
  unpriced:
    - when: {spec.workloadRef: true, related: false}
      code: missing_object
      reason: The workload that its workloadRef names is not in the manifest; add it
  pods:
    - {template: [related.spec.template, related.template, template], replicas: replicas}
