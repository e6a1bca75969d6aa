- group: monitoring.coreos.com
  kinds: [Prometheus, PrometheusAgent]
  podLabel: operator.prometheus.io/name
  unpriced:
    - {when: {spec.mode: DaemonSet}, reason: "It runs a pod on each node, and their number is not known"}
  pods:
    - &server
      replicas: replicas
      times: [shards, 1]
      podSpec: ""
      podMetadata: podMetadata
      containers: [{name: prometheus}, {name: thanos-sidecar, at: thanos}]
      adds: The Prometheus operator adds a config-reloader container to each pod

- group: monitoring.coreos.com
  kinds: [Alertmanager]
  podLabel: alertmanager
  pods:
    - {<<: *server, containers: [{name: alertmanager, defaults: {requests: {memory: 200Mi}}}]}

- group: monitoring.coreos.com
  kinds: [ThanosRuler]
  podLabel: thanos-ruler
  pods:
    - {<<: *server, containers: [{name: thanos-ruler, defaults: {requests: {memory: 200Mi}}}]}
