- group: postgresql.cnpg.io
  kinds: [Cluster]
  suspended: {"metadata.annotations[cnpg.io/hibernation]": "on"}
  pods:
    - role: instance
      replicas: instances
      containers: [{name: postgres}]
      podSpec: [affinity, ""] # its affinity holds both a nodeSelector and a nodeAffinity
      podMetadata: inheritedMetadata
      adds: CloudNativePG's plugins may add sidecars to each pod

- group: postgresql.cnpg.io
  kinds: [Pooler]
  pods:
    - {role: pgbouncer, template: template, replicas: instances, containers: [{name: pgbouncer}]}

- {group: postgresql.cnpg.io, kinds: [ImageCatalog, ClusterImageCatalog]}

- group: kafka.strimzi.io
  kinds: [KafkaNodePool]
  related: {kind: Kafka, label: strimzi.io/cluster}
  podLabel: strimzi.io/pool-name
  pods:
    - role: kafka
      replicas: replicas
      # A pool without resources has those of its Kafka.
      containers:
        - {name: kafka, when: [{resources: true}, {related.spec.kafka.resources: false}]}
        - {name: kafka, when: {resources: false, related.spec.kafka.resources: true}, at: related.spec.kafka}
      podSpec: template.pod
      podMetadata: template.pod.metadata

- group: kafka.strimzi.io
  kinds: [Kafka]
  otherContainers: [tlsSidecar, jmxTrans]
  related: {kind: KafkaNodePool, label: strimzi.io/cluster}
  unpriced:
    - when:
        - {related: false, spec.kafka.replicas: false}
        - {related: false, "metadata.annotations[strimzi.io/node-pools]": enabled}
      code: missing_object
      reason: Its brokers are in KafkaNodePools, and the manifest has none of them; add them
  pods:
    - &component
      role: kafka
      root: spec.kafka
      when: {related: false}
      replicas: replicas
      containers: [{name: kafka}]
      podSpec: template.pod
      podMetadata: template.pod.metadata
    - {<<: *component, role: zookeeper, root: spec.zookeeper, when: {}, containers: [{name: zookeeper}]}
    - &single
      role: entity-operator
      root: spec.entityOperator
      when: [{topicOperator: true}, {userOperator: true}]
      containers: [{name: topic-operator, at: topicOperator}, {name: user-operator, at: userOperator}]
      podSpec: template.pod
      podMetadata: template.pod.metadata
    - {<<: *single, role: cruise-control, root: spec.cruiseControl, when: {}, containers: [{name: cruise-control}]}
    - {<<: *single, role: exporter, root: spec.kafkaExporter, when: {}, containers: [{name: kafka-exporter}]}

- group: kafka.strimzi.io
  kinds: [KafkaConnect, KafkaMirrorMaker2]
  otherContainers: [build]
  pods:
    - &connect
      replicas: [replicas, 3]
      containers: [{name: connect}]
      podSpec: template.pod
      podMetadata: template.pod.metadata

- group: kafka.strimzi.io
  kinds: [KafkaBridge]
  pods:
    - {<<: *connect, replicas: replicas, containers: [{name: bridge}]}

- {group: kafka.strimzi.io, kinds: [KafkaTopic, KafkaUser, KafkaConnector, KafkaRebalance]}
