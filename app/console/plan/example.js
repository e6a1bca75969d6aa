// The plan view's example: two busy nodes, one tainted for maintenance, and two that have just joined.

export const EXAMPLE_NOW = "2026-03-02T09:00:00Z"; // its pods' ages count from here, so it never goes stale
export const EXAMPLE_PROFILES = ["AffinityAndTaints", "LifecycleAndUtilization"];

const NODES = 7;
const TAINTED = 3;
// `on` has the node of each replica. Memory is in GiB.
const WORKLOADS = [
  { namespace: "shop", name: "storefront", cpu: 1, memory: 3, on: [1, 1, 2, 2, 3, 4] },
  { namespace: "shop", name: "checkout", cpu: 0.8, memory: 3, on: [1, 2, 3, 5], mayLose: 1 },
  { namespace: "shop", name: "search", cpu: 1.2, memory: 6, on: [1, 2, 5], mayLose: 0 },
  { namespace: "shop", name: "cache", cpu: 0.5, memory: 4, on: [3, 4], scratch: true },
  { namespace: "data", name: "ingest", cpu: 0.6, memory: 2, on: [1, 1, 2, 4, 5] },
  { namespace: "data", name: "mailer", cpu: 0.3, memory: 1, on: [3], hours: 70 },
  { namespace: "data", name: "debug", cpu: 0.1, memory: 0.5, on: [3], bare: true },
];

export function exampleSnapshot() {
  const nodes = Array.from({ length: NODES }, (_, index) => node(index + 1));
  const pods = WORKLOADS.flatMap((workload) =>
    workload.on.map((home, index) => pod(workload, home, index + 1)),
  );
  const budgets = WORKLOADS.filter((workload) => "mayLose" in workload).map(budget);
  return { apiVersion: "v1", kind: "List", items: [...nodes, ...pods, ...budgets] };
}

function node(number) {
  const name = `worker-${number}`;
  const taints = number === TAINTED ? [{ key: "maintenance", value: "tonight", effect: "NoSchedule" }] : [];
  const size = { cpu: "8", memory: "32Gi", pods: "30" };
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels: { "kubernetes.io/hostname": name } },
    spec: { taints },
    status: { capacity: size, allocatable: size, conditions: [{ type: "Ready", status: "True" }] },
  };
}

function pod({ namespace, name, cpu, memory, hours = 6, scratch, bare }, home, replica) {
  const created = new Date(Date.parse(EXAMPLE_NOW) - hours * 3_600_000).toISOString();
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      namespace,
      name: bare ? name : `${name}-${replica}`,
      labels: { app: name },
      creationTimestamp: created,
      ownerReferences: bare
        ? []
        : [{ apiVersion: "apps/v1", kind: "ReplicaSet", name, uid: name, controller: true }],
    },
    spec: {
      nodeName: `worker-${home}`,
      containers: [
        { name, image: name, resources: { requests: { cpu: String(cpu), memory: `${memory}Gi` } } },
      ],
      volumes: scratch ? [{ name: "scratch", emptyDir: {} }] : [],
    },
    status: { phase: "Running", startTime: created, conditions: [{ type: "Ready", status: "True" }] },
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
