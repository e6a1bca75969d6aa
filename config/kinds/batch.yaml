- group: jobset.x-k8s.io
  kinds: [JobSet]
  suspended: {spec.suspend: true}
  finished: {status.terminalState: true}
  podLabel: jobset.sigs.k8s.io/jobset-name
  pods:
    - {each: replicatedJobs, roleFrom: .name, job: .template.spec, replicas: .replicas}

- group: batch.volcano.sh
  kinds: [Job]
  runsOnce: {}
  finished: {status.state.phase: [Completed, Failed, Terminated, Aborted]}
  pods:
    - {each: tasks, roleFrom: .name, template: .template, replicas: [.replicas, 0]}

- group: sparkoperator.k8s.io
  kinds: [SparkApplication]
  runsOnce: {}
  suspended: {spec.suspend: true}
  finished: {status.applicationState.state: [COMPLETED, FAILED]}
  podLabel: sparkoperator.k8s.io/app-name
  unpriced:
    - when: [{"spec.driver.template.spec.containers[1]": true}, {"spec.executor.template.spec.containers[1]": true}]
      reason: Its pod templates add containers to Spark's own; list them under sidecars to have them priced
  pods:
    - {role: driver, spark: driver, podSpec: [driver, ""], podMetadata: driver, sidecars: driver.sidecars}
    - &executors
      role: executor
      when: {dynamicAllocation.enabled: false, "sparkConf[spark.dynamicAllocation.enabled]": false}
      spark: executor
      podSpec: [executor, ""]
      podMetadata: executor
      sidecars: executor.sidecars
      replicas: [executor.instances, "sparkConf[spark.executor.instances]", 2]
    - <<: *executors
      when: [{dynamicAllocation.enabled: true}, {"sparkConf[spark.dynamicAllocation.enabled]": true}]
      replicas: [executor.instances, "sparkConf[spark.executor.instances]", 1]
      atLeast: [dynamicAllocation.initialExecutors, "sparkConf[spark.dynamicAllocation.initialExecutors]"]
      minReplicas: [dynamicAllocation.minExecutors, "sparkConf[spark.dynamicAllocation.minExecutors]"]
      maxReplicas: [dynamicAllocation.maxExecutors, "sparkConf[spark.dynamicAllocation.maxExecutors]"]
      autoscaled: {}
