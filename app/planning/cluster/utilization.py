"""Classing nodes by utilization, as measured by requests, by the metrics API or by Prometheus."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from app.planning.cluster.measured import MEASURED_RESOURCES, Measurements
from app.planning.cluster.nodes import ALL, Among, Floats, Mask
from app.planning.cluster.state import BASIC_RESOURCES, Cluster
from app.planning.snapshot.model import Pod

METRIC_RESOURCE = "MetricResource"  # the descheduler's name for the value of a Prometheus query
DEFAULT_THRESHOLDS = 20, 50  # OpenShift's Medium
NodeClass = Literal["underused", "balanced", "overused", "excluded"]
_LABELS = {"cpu": "CPU", "pods": "pod count", METRIC_RESOURCE: "load"}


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
        return self.cluster.nodes.percent_of_allocatable(resource, self.used(resource))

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

    def __init__(self, cluster: Cluster, measured: Measurements, *, up_to_date: bool) -> None:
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

    def __init__(self, cluster: Cluster, measured: Measurements) -> None:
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


def label(resource: str) -> str:
    return _LABELS.get(resource, resource)


def percent(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0") + "%"


class NodeUsage:
    """The nodes' utilization at one moment, against a lower threshold and perhaps an upper one."""

    def __init__(
        self,
        meter: RequestsMeter,
        active: Mask,
        low: Mapping[str, float],
        high: Mapping[str, float],
        *,
        inclusive: bool,
    ) -> None:
        cluster = self.cluster = meter.cluster
        self._selected, active = active, active & meter.nodes
        self.meter, self.active, self.low, self.high = meter, active, low, high
        self.load = cluster.load.copy()
        self.percents = {resource: meter.percent_used(resource) for resource in sorted(low)}
        self.underused: Mask = active.copy()
        for resource, used in self.percents.items():
            self.underused &= used <= low[resource] if inclusive else used < low[resource]
        self._below = self.underused.copy()
        self.overused: Mask = ~cluster.nodes.everywhere
        if high:
            self.underused &= ~cluster.cordoned  # it is there to take pods
            for resource, used in self.percents.items():
                self.overused |= active & (used > high[resource])
        self.ceilings: dict[str, Floats] = {}
        for resource in dict.fromkeys([*meter.resources, *low]):
            allocatable = meter.capacity(resource)
            self.ceilings[resource] = (
                np.floor(high[resource] * 0.01 * allocatable) if resource in high else allocatable
            )

    def by_load(self, mask: Mask, *, fullest_first: bool) -> list[int]:
        """Order nodes by the plain sum of their usage, as the descheduler does; memory dominates it."""
        nodes = np.flatnonzero(mask)
        load = np.sum([self.meter.used(resource)[nodes] for resource in self.ceilings], axis=0)
        order: list[int] = nodes[np.argsort(-load if fullest_first else load, kind="stable")].tolist()
        return order

    def peak(self, node: int, thresholds: Mapping[str, float]) -> tuple[str, str]:
        """Return the measure that is highest against its threshold, and that threshold, in words."""
        resource = max(self.percents, key=lambda name: self.percents[name][node] - thresholds[name])
        measure = f"{self.meter.adjective}{label(resource)} is at {percent(self.percents[resource][node])}"
        return measure, percent(thresholds[resource])

    def classify(self, node: int) -> tuple[NodeClass, str]:
        if self._selected[node] and not self.active[node]:
            return "excluded", "Takes no part: its usage was not measured"
        if not self.active[node]:
            ready = self.cluster.nodes.ready[node]
            cause = "is outside the policy's nodeSelector" if ready else "is not Ready"
            return "excluded", f"Takes no part: it {cause}"
        if self.overused[node]:
            return "overused", "Overused: {}, above {}".format(*self.peak(node, self.high))
        measure, threshold = self.peak(node, self.low)
        if self.underused[node]:
            return "underused", f"Underused: every measure is low; {measure}, against {threshold}"
        if self._below[node]:
            return "balanced", "Not underused: it is cordoned, so it can take no pods"
        return "balanced", f"Not underused: {measure}, and has to be below {threshold}"

    def why_no_underused(self, needed: int) -> str | None:
        count = int(np.count_nonzero(self.underused))
        if count > needed:
            return None
        if count:
            return f"Underused nodes: {count}, and numberOfNodes asks for more than {needed}"
        if not self.active.any():
            return "No node that takes part was measured"
        excess = np.max([used - self.low[resource] for resource, used in self.percents.items()], axis=0)
        nearest = int(np.where(self.active, excess, np.inf).argmin())
        name = self.cluster.snapshot.nodes[nearest].name
        return f"No node is underused. The nearest is {name}. {self.classify(nearest)[1]}"


def default_usage(cluster: Cluster, active: Mask | None = None) -> NodeUsage:
    low, high = (dict.fromkeys(BASIC_RESOURCES, each) for each in DEFAULT_THRESHOLDS)
    active = cluster.nodes.ready if active is None else active
    return NodeUsage(RequestsMeter(cluster), active, low, high, inclusive=False)
