- group: ray.io
  kinds: [RayCluster]
  suspended: {spec.suspend: true}
  pods:
    - &head
      role: head
      template: headGroupSpec.template
      containers:
        - name: autoscaler
          when: {enableInTreeAutoscaling: true}
          at: [autoscalerOptions, ""]
          defaults: {requests: {cpu: 500m, memory: 512Mi}, limits: {cpu: 500m, memory: 512Mi}}
    - &workers
      role: workers
      each: workerGroupSpecs
      roleFrom: .groupName
      template: .template
      replicas: [.replicas, 0]
      minReplicas: .minReplicas
      maxReplicas: .maxReplicas
      autoscaled: {enableInTreeAutoscaling: true}
      times: [.numOfHosts, 1]
      suspended: {.suspend: true}

- group: ray.io
  kinds: [RayService]
  suspended: {spec.suspend: true}
  pods:
    - {<<: *head, root: spec.rayClusterConfig}
    - {<<: *workers, root: spec.rayClusterConfig}

- group: ray.io
  kinds: [RayJob]
  suspended: {spec.suspend: true}
  # Without shutdownAfterJobFinishes, the cluster outlives its job.
  runsOnce: {spec.shutdownAfterJobFinishes: true}
  deadline: spec.activeDeadlineSeconds
  finished: {spec.shutdownAfterJobFinishes: true, status.jobDeploymentStatus: [Complete, Failed]}
  pods:
    - {<<: *head, root: spec.rayClusterSpec}
    - {<<: *workers, root: spec.rayClusterSpec}
    - role: submitter
      when: {submissionMode: [null, K8sJobMode], /status.jobDeploymentStatus: [null, New, Initializing, Running]}
      template: submitterPodTemplate
      containers:
        - name: ray-job-submitter
          when: {submitterPodTemplate: false}
          defaults: {requests: {cpu: 500m, memory: 200Mi}, limits: {cpu: 1, memory: 1Gi}}
