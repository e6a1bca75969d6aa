- &training-job
  group: kubeflow.org
  kinds: [TFJob, XGBoostJob, JAXJob, MPIJob, MXJob]
  runsOnce: {}
  deadline: spec.runPolicy.activeDeadlineSeconds
  suspended: {spec.runPolicy.suspend: true}
  finished: {status.completionTime: true}
  pods:
    - each: [tfReplicaSpecs, xgbReplicaSpecs, jaxReplicaSpecs, mpiReplicaSpecs, mxReplicaSpecs]
      template: .template
      replicas: .replicas

- <<: *training-job
  kinds: [PyTorchJob, PaddleJob]
  pods:
    - &replicas
      each: [pytorchReplicaSpecs, paddleReplicaSpecs]
      when: {"@key": [Master, master]}
      template: .template
      replicas: .replicas
    - <<: *replicas
      when: {"@key": [Worker, worker]}
      minReplicas: elasticPolicy.minReplicas
      maxReplicas: elasticPolicy.maxReplicas
      autoscaled: {elasticPolicy.maxReplicas: true}

- group: trainer.kubeflow.org
  kinds: [TrainJob]
  runsOnce: {}
  deadline: spec.activeDeadlineSeconds
  suspended: {spec.suspend: true}
  finished: {"status.conditions[0].type": [Complete, Failed]}
  unpriced:
    - when: [{spec.trainer.numNodes: false}, {spec.trainer.resourcesPerNode: false}]
      reason: Its runtime decides its pods; set trainer.numNodes and trainer.resourcesPerNode to have them priced
  pods:
    - role: node
      replicas: trainer.numNodes
      containers: [{name: node, at: trainer, field: resourcesPerNode}]
      adds: Its runtime may add containers, and pods such as initializers and a launcher

- {group: trainer.kubeflow.org, kinds: [TrainingRuntime, ClusterTrainingRuntime]}
