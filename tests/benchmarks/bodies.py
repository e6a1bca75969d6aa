"""The snapshots that the plan benchmarks send. Each is written once a run, by a process of its own."""

import gzip
import json
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import msgspec
import yaml

from tests.support.clusters import HOST, ZONE, Shape, make_cluster
from tests.support.objects import required, spread, term

MEDIUM, LARGE = (500, 15_000), (5_000, 150_000)


def in_subprocess(function, *arguments):
    """Keep gigabytes of Python objects out of the process that holds the stopwatch."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def _pods(items):
    return [item for item in items if item["kind"] == "Pod"]


def one_namespace(items):
    for item in items:
        if "namespace" in item["metadata"]:
            item["metadata"]["namespace"] = "shop"


def one_replica_a_node(items):
    """The DaemonSet becomes a workload with hostname anti-affinity, and a tenth of its pods break that."""
    agents = [pod for pod in _pods(items) if pod["metadata"]["labels"]["app"] == "log-agent"]
    for number, pod in enumerate(agents):
        pod["metadata"]["ownerReferences"][0]["kind"] = "ReplicaSet"
        pod["spec"]["affinity"] = required("podAntiAffinity", term("log-agent", HOST))
        if number % 10 == 1:
            pod["spec"]["nodeName"] = agents[number - 1]["spec"]["nodeName"]


def a_budget_for_every_workload(items):
    apps = {(pod["metadata"]["namespace"], pod["metadata"]["labels"]["app"]) for pod in _pods(items)}
    items[:] = [item for item in items if item["kind"] != "PodDisruptionBudget"]
    items += [
        {
            "kind": "PodDisruptionBudget",
            "metadata": {"namespace": namespace, "name": app},
            "spec": {"maxUnavailable": "25%", "selector": {"matchLabels": {"app": app}}},
        }
        for namespace, app in sorted(apps)
    ]


def a_constraint_for_every_pod(items):
    for pod in _pods(items):
        constraint = spread(pod["metadata"]["labels"]["app"], ZONE)
        own = {"key": "canary", "operator": "NotIn", "values": [pod["metadata"]["name"]]}
        constraint["labelSelector"]["matchExpressions"] = [own]
        pod["spec"]["topologySpreadConstraints"] = [constraint]


def one_workload_spread_by_host(items):
    """Every pod of a ReplicaSet becomes a replica of the first, and stays where it is."""
    pods = [
        pod
        for pod in _pods(items)
        if pod["metadata"].get("ownerReferences", [{}])[0].get("kind") == "ReplicaSet"
    ]
    first = next(pod for pod in pods if pod["metadata"]["namespace"] == "shop")
    metadata = {key: first["metadata"][key] for key in ("namespace", "labels", "ownerReferences")}
    constraints = [spread(metadata["labels"]["app"], HOST)]
    spec = {"containers": [{"name": "app", "image": "app", "resources": {"requests": {"cpu": "10m"}}}]}
    for pod in pods:
        pod["metadata"] |= metadata
        pod["spec"] = {**spec, "nodeName": pod["spec"]["nodeName"], "topologySpreadConstraints": constraints}


def twenty_taints_a_node(items):
    """No two nodes have a taint in common. A tenth of the workloads tolerate none of them."""
    keys = [f"example.com/taint-{number}" for number in range(20)]
    for item in items:
        spec, name = item.get("spec", {}), item["metadata"]["name"]
        if item["kind"] == "Node":
            spec["taints"] = [
                *spec.get("taints", ()),
                *({"key": key, "value": name, "effect": "NoSchedule"} for key in keys),
            ]
        elif item["kind"] == "Pod" and zlib.crc32(item["metadata"]["labels"]["app"].encode()) % 10:
            spec["tolerations"] = [
                *spec.get("tolerations", ()),
                *({"key": key, "operator": "Exists"} for key in keys),
            ]


SHAPES = [
    one_namespace,
    one_replica_a_node,
    a_budget_for_every_workload,
    a_constraint_for_every_pod,
    one_workload_spread_by_host,
    twenty_taints_a_node,
]


@cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="podplan-bench-")


@cache
def body(size, form="compact", shape=None):
    """Return the path of a snapshot. `form` is compact, indented, gzip (of indented) or yaml."""
    path = Path(_folder().name, f"{size[1]}-{shape.__name__ if shape else 'plain'}.{form}")
    in_subprocess(_write, path, size, form, shape)
    return path


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


def _write(path, size, form, shape):
    items = make_cluster(1, Shape(*size, pdbs=True, full=True))
    if shape:
        shape(items)
    snapshot = {"apiVersion": "v1", "items": items, "kind": "List"}
    if form == "yaml":
        path.write_text(yaml.dump(snapshot, Dumper=_Dumper))
        return
    data = json.dumps(snapshot, separators=(",", ":")).encode()
    data = data if form == "compact" else msgspec.json.format(data, indent=4)
    path.write_bytes(gzip.compress(data, 1) if form == "gzip" else data)
