"""What nodes and pods use in fact, as a plan moves the pods about."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from app.errors import join_path
from app.kube.wire import NodeMetrics, PodMetrics, Quantities
from app.planning.cluster.nodes import ALL, Among, Floats, Mask, NodeTable
from app.planning.snapshot.decoding import amounts
from app.planning.snapshot.model import NOWHERE, Node, Pod, Snapshot

MEASURED_RESOURCES = ("cpu", "memory")
# In percent of allocatable, or of a load of 1. It leaves a node the same tenth as the default maxFill.
LOAD_CEILING = 90


def has_measurements(snapshot: Snapshot) -> bool:
    return snapshot.node_load is not None or _has_metrics(snapshot)


def _has_metrics(snapshot: Snapshot) -> bool:
    return "NodeMetrics" in snapshot.objects or "PodMetrics" in snapshot.objects


class Measurements:
    """A pod takes its PodMetrics with it. One that has none frees nothing, and needs what it requests.

    CPU is in millicores and memory in bytes.
    """

    def __init__(self, snapshot: Snapshot, residents: list[list[Pod]]) -> None:
        self._snapshot = snapshot
        self._pod_metrics: dict[int, dict[str, int] | None] = {}
        self.has_metrics = _has_metrics(snapshot)
        by_node = [self._node_metrics(node) for node in snapshot.nodes]
        self.nodes: Mask = np.array([each is not None for each in by_node])  # those with NodeMetrics
        # A node without NodeMetrics uses at least what its pods do.
        usages = [own or self._total(pods) for own, pods in zip(by_node, residents, strict=True)]
        self.at_start: dict[str, Floats] = {
            resource: np.array([each[resource] for each in usages], dtype=float)
            for resource in MEASURED_RESOURCES
        }
        self.arrived: dict[str, Floats] = {name: np.zeros(len(usages)) for name in MEASURED_RESOURCES}
        self._left: dict[str, Floats] = {name: np.zeros(len(usages)) for name in MEASURED_RESOURCES}
        loads = snapshot.node_load or {}
        self.load: Floats = np.array([loads.get(node.name, np.nan) for node in snapshot.nodes])

    def used(self, resource: str, nodes: Among = ALL) -> Floats:
        """Return each node's usage with the pods where they now are."""
        staying = np.maximum(0.0, self.at_start[resource][nodes] - self._left[resource][nodes])
        return staying + self.arrived[resource][nodes]

    def of_pod(self, pod: Pod) -> dict[str, int]:
        """Return what the pod needs where it lands."""
        pods = self._snapshot.pods
        needs = (
            self.pod_metrics(pod)
            or (pods[pod.index] if pod.index < len(pods) else pod).template.demand.requests
        )
        return {resource: needs.get(resource, 0) for resource in MEASURED_RESOURCES}

    def charge(self, pod: Pod, node: int, sign: float) -> None:
        """Count the pod onto a node, or off it."""
        if node == pod.node != NOWHERE:
            for resource, amount in (self.pod_metrics(pod) or {}).items():
                self._left[resource][node] -= sign * amount
        elif node != NOWHERE:
            for resource, amount in self.of_pod(pod).items():
                self.arrived[resource][node] += sign * amount

    def pod_metrics(self, pod: Pod) -> dict[str, int] | None:
        if pod.index not in self._pod_metrics:
            self._pod_metrics[pod.index] = self._read_pod_metrics(pod)
        return self._pod_metrics[pod.index]

    def container_metrics(self, pod: Pod) -> dict[str, dict[str, int]]:
        return {name: usage for name, usage in self._containers(pod) if usage}

    def _read_pod_metrics(self, pod: Pod) -> dict[str, int] | None:
        usages = [usage for _, usage in self._containers(pod)]
        complete = list(filter(None, usages))
        return _sum(complete) if usages and len(complete) == len(usages) else None

    def _containers(self, pod: Pod) -> list[tuple[str, dict[str, int] | None]]:
        if pod.index >= len(self._snapshot.pods):  # an added pod may have a running one's name
            return []
        identity = ("PodMetrics", pod.template.namespace, pod.name)
        metrics: PodMetrics | None = self._snapshot.objects.get(*identity)
        return [
            (container.name, self._usage(container.usage, identity, f"containers[{number}].usage"))
            for number, container in enumerate(metrics.containers if metrics else ())
        ]

    def _node_metrics(self, node: Node) -> dict[str, int] | None:
        identity = ("NodeMetrics", "", node.name)
        metrics: NodeMetrics | None = self._snapshot.objects.get(*identity)
        return self._usage(metrics.usage, identity, "usage") if metrics else None

    def _usage(self, usage: Quantities, identity: tuple[str, str, str], field: str) -> dict[str, int] | None:
        """A usage that lacks CPU or memory counts as no measurement."""
        path = join_path(self._snapshot.objects.source(*identity).path, field)
        parsed = amounts(usage, path, self._snapshot.limits)
        return parsed if parsed.keys() >= set(MEASURED_RESOURCES) else None

    def _total(self, pods: list[Pod]) -> dict[str, int]:
        return _sum([usage for pod in pods if not pod.finished and (usage := self.pod_metrics(pod))])


def levels(
    table: NodeTable, measured: Measurements, pod: Pod | None = None, nodes: Among = ALL
) -> Iterator[tuple[str, Floats]]:
    """Yield each measure as a percentage for each of the nodes, were the pod to land there."""
    needs = measured.of_pod(pod) if pod else dict.fromkeys(MEASURED_RESOURCES, 0)
    percent = partial(table.percent_of_allocatable, nodes=nodes)
    if measured.has_metrics:
        yield "CPU", percent("cpu", measured.used("cpu", nodes) + needs["cpu"])
        yield "memory", percent("memory", measured.used("memory", nodes) + needs["memory"])
    if not np.isnan(measured.load).all():
        # Nothing says what a pod adds to a load, so its larger share of the node stands in.
        shares = [percent(name, measured.arrived[name][nodes] + needs[name]) for name in MEASURED_RESOURCES]
        yield "load", measured.load[nodes] * 100 + np.max(shares, axis=0)


def _sum(usages: Sequence[Mapping[str, int]]) -> dict[str, int]:
    return {resource: sum(usage[resource] for usage in usages) for resource in MEASURED_RESOURCES}
