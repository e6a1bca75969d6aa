"""The three ways to measure a node's utilization: by requests, by the metrics API and by Prometheus."""

from collections.abc import Mapping

import numpy as np

from app.planning.cluster.measured import MEASURED_RESOURCES, MeasuredUsage
from app.planning.cluster.nodes import ALL, Among, Floats, Mask
from app.planning.cluster.state import BASIC_RESOURCES, Cluster
from app.planning.snapshot.model import Pod

METRIC_RESOURCE = "MetricResource"  # the descheduler's name for the value of a Prometheus query


class RequestsMeter:
    resources: tuple[str, ...] = BASIC_RESOURCES  # those that count even without a threshold
    adjective = ""  # for messages

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.nodes: Mask = cluster.nodes.everywhere  # those that it can measure

    def capacity(self, resource: str) -> Floats:
        return self.cluster.nodes.allocatable(resource)

    def used(self, resource: str, nodes: Among = ALL) -> Floats:
        return self.cluster.nodes.allocatable(resource)[nodes] - self.cluster.free[resource][nodes]

    def used_on(self, resource: str, node: int) -> float:
        return self.cluster.nodes.allocatable(resource).item(node) - self.cluster.free[resource].item(node)

    def percent_used(self, resource: str) -> Floats:
        return self.cluster.percent_of_allocatable(resource, self.used(resource))

    def of_pod(self, pod: Pod) -> Mapping[str, float] | None:
        """Return what the pod's eviction takes off its node, or None if its measurement is missing."""
        return pod.template.demand.requests

    def of_replacement(self, pod: Pod) -> Mapping[str, float]:
        return pod.template.demand.requests


class _MeasuredMeter(RequestsMeter):
    def used_on(self, resource: str, node: int) -> float:
        return float(self.used(resource, node))


class MetricsMeter(_MeasuredMeter):
    """Unless it is `up_to_date`, it counts only the moves that come after it was made."""

    adjective = "measured "

    def __init__(self, cluster: Cluster, measured: MeasuredUsage, *, up_to_date: bool) -> None:
        super().__init__(cluster)
        self._measured, self.nodes = measured, measured.nodes
        self._uncounted = {
            resource: (measured.used(resource) - measured.at_start[resource]) * (not up_to_date)
            for resource in MEASURED_RESOURCES
        }

    def used(self, resource: str, nodes: Among = ALL) -> Floats:
        if resource in MEASURED_RESOURCES:
            return self._measured.used(resource, nodes) - self._uncounted[resource][nodes]
        return super().used(resource, nodes)

    def of_pod(self, pod: Pod) -> Mapping[str, float] | None:
        metrics = self._measured.pod_metrics(pod)
        return metrics and {**metrics, "pods": 1}

    def of_replacement(self, pod: Pod) -> Mapping[str, float]:
        return {**self._measured.of_pod(pod), "pods": 1}


class LoadMeter(_MeasuredMeter):
    """A load is in whole percent. A pod's share of it is not known, so no move changes it."""

    resources = (METRIC_RESOURCE,)

    def __init__(self, cluster: Cluster, measured: MeasuredUsage) -> None:
        super().__init__(cluster)
        self._load: Floats = np.trunc(np.nan_to_num(measured.load) * 100)
        self.nodes = ~np.isnan(measured.load)

    def capacity(self, resource: str) -> Floats:
        return np.full(len(self._load), 100.0)

    def used(self, resource: str, nodes: Among = ALL) -> Floats:
        return self._load[nodes]

    def percent_used(self, resource: str) -> Floats:
        return self._load

    def of_pod(self, pod: Pod) -> Mapping[str, float] | None:
        return {}
