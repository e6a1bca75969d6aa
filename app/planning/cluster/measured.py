"""What nodes and pods use in fact, as a plan moves the pods about."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from app.errors import join_path
from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.snapshot.decoding import amounts
from app.planning.snapshot.metrics import NodeMetrics, PodMetrics
from app.planning.snapshot.model import NOWHERE, Pod, Snapshot

if TYPE_CHECKING:
    from app.planning.cluster.state import Cluster

MEASURED_RESOURCES = ("cpu", "memory")


def has_measurements(snapshot: Snapshot) -> bool:
    return snapshot.node_load is not None or _has_metrics(snapshot)


def _has_metrics(snapshot: Snapshot) -> bool:
    return "NodeMetrics" in snapshot.objects or "PodMetrics" in snapshot.objects


class MeasuredUsage:
    """A pod takes its PodMetrics with it. One that has none frees nothing, and needs what it requests."""

    def __init__(self, cluster: "Cluster") -> None:
        self._cluster, self._snapshot = cluster, cluster.snapshot
        self._homes: Indexes = np.array([pod.home for pod in self._snapshot.pods], dtype=np.intp)
        self.has_metrics = _has_metrics(self._snapshot)
        by_node = [self._node_metrics(node.name) for node in self._snapshot.nodes]
        self._at_start = {
            resource: np.array([each.get(resource, np.nan) for each in by_node], dtype=float)
            for resource in MEASURED_RESOURCES
        }
        self.nodes: Mask = ~np.isnan(self._at_start["cpu"] + self._at_start["memory"])  # with NodeMetrics
        loads = self._snapshot.node_load or {}
        self.load: Floats = np.array([loads.get(node.name, np.nan) for node in self._snapshot.nodes])

    def _node_metrics(self, name: str) -> dict[str, int]:
        objects = self._snapshot.objects
        metrics: NodeMetrics | None = objects.get("NodeMetrics", "", name)
        if metrics is None:
            return {}
        path = join_path(objects.source("NodeMetrics", "", name).path, "usage")
        return amounts(metrics.usage, path, self._snapshot.limits)

    def pod_metrics(self, pod: Pod) -> dict[str, int] | None:
        """Return CPU in millicores and memory in bytes, if every container has both."""
        objects, identity = self._snapshot.objects, ("PodMetrics", pod.template.namespace, pod.name)
        metrics: PodMetrics | None = objects.get(*identity)
        if metrics is None or not metrics.containers:
            return None
        path = join_path(objects.source(*identity).path, "containers")
        usages = [
            amounts(container.usage, f"{path}[{number}].usage", self._snapshot.limits)
            for number, container in enumerate(metrics.containers)
        ]
        if any(resource not in usage for usage in usages for resource in MEASURED_RESOURCES):
            return None
        return {resource: sum(usage[resource] for usage in usages) for resource in MEASURED_RESOURCES}

    def of_pod(self, pod: Pod) -> dict[str, float]:
        return {resource: needs.item(pod.index) for resource, (_, needs) in self._by_pod.items()}

    @cached_property
    def _by_pod(self) -> dict[str, tuple[Floats, Floats]]:
        """Return what each pod frees where it leaves, and what it needs where it lands."""
        pods = self._snapshot.pods
        table = {resource: (np.zeros(len(pods)), np.zeros(len(pods))) for resource in MEASURED_RESOURCES}
        for pod in (each for each in pods if not each.finished):
            measured = self.pod_metrics(pod)
            for resource, (frees, needs) in table.items():
                frees[pod.index] = measured[resource] if measured else 0
                needs[pod.index] = (measured or pod.template.demand.requests).get(resource, 0)
        return table

    def used(self, resource: str, since: Indexes | None = None) -> Floats:
        """Return each node's usage, with the moves made since the pods were at these places."""
        left, arrived = self.moved(resource, since)
        return np.maximum(0.0, self._measured[resource] - left) + arrived

    @cached_property
    def _measured(self) -> dict[str, Floats]:
        """A node without NodeMetrics uses at least what its pods do."""
        if self.nodes.all():
            return self._at_start
        return {
            resource: np.where(self.nodes, used, self._sum(self._homes, self._by_pod[resource][0]))
            for resource, used in self._at_start.items()
        }

    def moved(self, resource: str, since: Indexes | None = None) -> tuple[Floats, Floats]:
        """Return how much has left each node, and how much has arrived."""
        before, now = self._homes if since is None else since, self._cluster.location
        pods = np.flatnonzero(before != now)
        if not len(pods):
            return np.zeros(len(self.nodes)), np.zeros(len(self.nodes))
        frees, needs = self._by_pod[resource]
        return self._sum(before[pods], frees[pods]), self._sum(now[pods], needs[pods])

    def _sum(self, nodes: Indexes, weights: Floats) -> Floats:
        placed = nodes != NOWHERE
        return np.bincount(nodes[placed], weights[placed], len(self.nodes)).astype(float)

    def percentages(self, since: Indexes | None = None) -> list[dict[str, float] | None]:
        """Return each node's usage as a percentage of allocatable, or None if it has no NodeMetrics."""
        percent = self._cluster.percent_of_allocatable
        columns = [percent(name, self.used(name, since)).round(1).tolist() for name in MEASURED_RESOURCES]
        rows = (dict(zip(MEASURED_RESOURCES, row, strict=True)) for row in zip(*columns, strict=True))
        return [row if is_measured else None for row, is_measured in zip(rows, self.nodes, strict=True)]
