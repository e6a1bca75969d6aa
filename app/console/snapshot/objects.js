// Writes an example cluster out as Kubernetes objects.

const NOW = "2026-03-02T09:00:00Z"; // the pods' ages count from here, so an example never goes stale
const ZONES = ["zone-a", "zone-b", "zone-c"];
export const ZONE_LABEL = "topology.kubernetes.io/zone";

// No real node is likely to have such a name, so an example's script has nothing to cordon.
const nodeName = (number) => `demo-${number}`;

export function exampleSnapshot(name, nodes, workloads) {
  const items = [
    ...nodes.map(node),
    ...[...new Set(workloads.map(({ namespace }) => namespace))].flatMap(namespaceObjects),
    { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name: "batch" }, value: -10 },
    ...workloads.flatMap((workload) => workload.on.map((home, index) => pod(workload, home, index + 1))),
    ...workloads.filter(({ bare }) => !bare).map(replicaSet),
    ...workloads.filter((workload) => "mayLose" in workload).map(budget),
  ];
  const body = new Blob([JSON.stringify({ apiVersion: "v1", kind: "List", items })]);
  return { name, body, now: NOW, instanceTypes: [...new Set(nodes.map(({ type }) => type))] };
}

function node({ type, cpu, memory, isTainted }, index) {
  const name = nodeName(index + 1);
  const labels = {
    "kubernetes.io/hostname": name,
    "node.kubernetes.io/instance-type": type,
    [ZONE_LABEL]: ZONES[index % ZONES.length],
  };
  const size = { cpu: String(cpu), memory: `${memory}Gi`, pods: "30" };
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels },
    spec: { taints: isTainted ? [{ key: "maintenance", value: "tonight", effect: "NoSchedule" }] : [] },
    status: { capacity: size, allocatable: size, conditions: [{ type: "Ready", status: "True" }] },
  };
}

function namespaceObjects(namespace) {
  return [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace, name: "default" } },
  ];
}

function podSpec({ name, cpu, memory, scratch, zone }) {
  return {
    containers: [{ name, image: name, resources: { requests: { cpu: String(cpu), memory: `${memory}Gi` } } }],
    volumes: scratch ? [{ name: "scratch", emptyDir: {} }] : [],
    nodeSelector: zone && { [ZONE_LABEL]: zone },
  };
}

function pod(workload, home, replica) {
  const { namespace, name, hours = 6, bare } = workload;
  const created = new Date(Date.parse(NOW) - hours * 3_600_000).toISOString();
  const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name, uid: name, controller: true };
  const running = { phase: "Running", startTime: created, conditions: [{ type: "Ready", status: "True" }] };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      namespace,
      name: bare ? name : `${name}-${replica}`,
      uid: `example-${name}-${replica}`,
      labels: { app: name },
      creationTimestamp: created,
      ownerReferences: bare ? [] : [owner],
    },
    spec: { ...podSpec(workload), nodeName: home ? nodeName(home) : undefined },
    status: home ? running : { phase: "Pending" },
  };
}

function replicaSet(workload) {
  const { namespace, name, on } = workload;
  const template = { metadata: { labels: { app: name } }, spec: podSpec(workload) };
  return {
    apiVersion: "apps/v1",
    kind: "ReplicaSet",
    metadata: { namespace, name, uid: name },
    spec: { replicas: on.length, selector: { matchLabels: { app: name } }, template },
  };
}

function budget({ namespace, name, on, mayLose }) {
  return {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { namespace, name },
    spec: { minAvailable: on.length - mayLose, selector: { matchLabels: { app: name } } },
  };
}
