// The example clusters of the planning views.

import { exampleSnapshot } from "./objects.js";

// `on` has the node of each replica, and 0 for one that is Pending. Memory is in GiB.
const SMALL = { type: "general-8", cpu: 8, memory: 32 };
const LARGE = { type: "general-16", cpu: 16, memory: 64 };
export const EXAMPLE_PRICES = { [SMALL.type]: "0.38", [LARGE.type]: "0.77" };

/** Two busy nodes, one tainted for maintenance, and two that have just joined. */
export function driftedCluster() {
  const nodes = [SMALL, SMALL, { ...SMALL, isTainted: true }, SMALL, SMALL, SMALL, SMALL];
  return exampleSnapshot("example-drifted.json", nodes, [
    { namespace: "shop", name: "storefront", cpu: 1, memory: 3, on: [1, 1, 2, 2, 3, 4] },
    { namespace: "shop", name: "checkout", cpu: 0.8, memory: 3, on: [1, 2, 3, 5], mayLose: 1 },
    { namespace: "shop", name: "search", cpu: 1.2, memory: 6, on: [1, 2, 5], mayLose: 0 },
    { namespace: "shop", name: "cache", cpu: 0.5, memory: 4, on: [3, 4], scratch: true },
    { namespace: "data", name: "ingest", cpu: 0.6, memory: 2, on: [1, 1, 2, 4, 5] },
    { namespace: "data", name: "mailer", cpu: 0.3, memory: 1, on: [3], hours: 70 },
    { namespace: "data", name: "debug", cpu: 0.1, memory: 0.5, on: [3], bare: true },
  ]);
}

/** Nine nodes that are under half full, of which some hold a pod that cannot move. */
export function halfFullCluster() {
  const nodes = [LARGE, LARGE, LARGE, SMALL, SMALL, SMALL, SMALL, SMALL, SMALL];
  return exampleSnapshot("example-half-full.json", nodes, [
    { namespace: "shop", name: "storefront", cpu: 1.5, memory: 4, on: [1, 1, 2, 3, 4, 5, 7, 8] },
    { namespace: "shop", name: "checkout", cpu: 1, memory: 3, on: [1, 2, 3, 6, 9], mayLose: 1 },
    { namespace: "shop", name: "search", cpu: 2, memory: 10, on: [1, 2], mayLose: 0 },
    { namespace: "data", name: "ingest", cpu: 1.2, memory: 5, on: [1, 2, 2, 3, 3, 4, 6, 7, 8] },
    { namespace: "data", name: "reports", cpu: 0.8, memory: 6, on: [5, 9] },
    { namespace: "data", name: "debug", cpu: 0.1, memory: 0.5, on: [3], bare: true },
  ]);
}

/** Six well-filled nodes, a workload that lives in one zone, and a pod for which no one node has room. */
export function busyCluster() {
  return exampleSnapshot("example-busy.json", Array(6).fill(SMALL), [
    { namespace: "shop", name: "storefront", cpu: 1.5, memory: 4, on: [1, 2, 3, 4, 5, 6] },
    { namespace: "shop", name: "checkout", cpu: 1, memory: 3, on: [1, 2, 3, 4], mayLose: 1 },
    { namespace: "shop", name: "search", cpu: 2, memory: 8, on: [2, 5, 6], mayLose: 1 },
    { namespace: "data", name: "orders-db", cpu: 2, memory: 12, on: [1, 4], zone: "zone-a" },
    { namespace: "data", name: "ingest", cpu: 1, memory: 2, on: [3, 3, 5, 6] },
    { namespace: "data", name: "training", cpu: 5, memory: 16, on: [0] },
  ]);
}
