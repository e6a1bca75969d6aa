"""LowNodeUtilization."""

import math
from functools import partial
from typing import Literal

from app.kube.wire import Count
from app.planning.cluster.nodes import Indexes
from app.planning.cluster.state import BASIC_RESOURCES
from app.planning.cluster.utilization import (
    METRIC_RESOURCE,
    LoadMeter,
    MetricsMeter,
    NodeUsage,
    RequestsMeter,
    label,
    percent,
)
from app.planning.descheduler.evictor import LATER
from app.planning.descheduler.policy import Args
from app.planning.descheduler.strategies.base import SafeStrategy
from app.planning.descheduler.strategies.utilization import (
    UNTOLERATED,
    PooledRoom,
    Thresholds,
    UtilizationArgs,
    UtilizationStrategy,
)
from app.planning.simulation.actions import Move
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.snapshot.model import Pod


class NodeLimit(Args, frozen=True):
    node: Count | None = None


class PrometheusQuery(Args, frozen=True):
    query: str = ""


class MetricsUtilization(Args, frozen=True):
    source: Literal["", "KubernetesMetrics", "Prometheus"] = ""
    metrics_server: bool = False  # the older way to choose KubernetesMetrics
    prometheus: PrometheusQuery = PrometheusQuery()

    def __post_init__(self) -> None:
        if self.prometheus.query and not self.is_set:
            raise ValueError("set source to Prometheus, or remove the query")

    @property
    def is_set(self) -> bool:
        return bool(self.source) or self.metrics_server

    @property
    def from_prometheus(self) -> bool:
        return self.source == "Prometheus"


class LowUtilizationArgs(UtilizationArgs, frozen=True):
    target_thresholds: Thresholds
    use_deviation_thresholds: bool = False
    eviction_limits: NodeLimit = NodeLimit()
    metrics_utilization: MetricsUtilization = MetricsUtilization()

    def __post_init__(self) -> None:
        measures = (METRIC_RESOURCE,) if self.metrics_utilization.from_prometheus else BASIC_RESOURCES
        if self.metrics_utilization.is_set and not self.thresholds.keys() <= set(measures):
            raise ValueError(f"with this metricsUtilization, thresholds may name only {', '.join(measures)}")
        if self.thresholds.keys() != self.target_thresholds.keys():
            raise ValueError("thresholds and targetThresholds have to name the same resources")
        for resource, low in self.thresholds.items():
            if low > self.target_thresholds[resource] and not self.use_deviation_thresholds:
                raise ValueError(f"thresholds.{resource} is above targetThresholds.{resource}; swap them")


class LowUtilization(UtilizationStrategy[LowUtilizationArgs]):
    name = "LowNodeUtilization"
    summary = "Evicts pods from overused nodes while underused nodes have room for them"
    arguments = LowUtilizationArgs
    # The descheduler's metrics do not yet show what earlier strategies of its cycle have evicted.
    counts_earlier_moves = False

    def measure(self) -> NodeUsage:
        low, high, meter = self.args.thresholds, self.args.target_thresholds, self._meter()
        by_deviation, active = self.args.use_deviation_thresholds, self.handle.active & meter.nodes
        if by_deviation and active.any():
            mean = {resource: float(meter.percent_used(resource)[active].mean()) for resource in low}
            low = {resource: max(0.0, mean[resource] - low[resource]) for resource in low}
            high = {resource: min(100.0, mean[resource] + high[resource]) for resource in high}
        inclusive = self.handle.policy.native or by_deviation
        return NodeUsage(meter, self.handle.active, low, high, inclusive=inclusive)

    def _meter(self) -> RequestsMeter:
        metrics, measured = self.args.metrics_utilization, self.cluster.measured
        if measured is None or not metrics.is_set:
            return RequestsMeter(self.cluster)
        if metrics.from_prometheus:
            return LoadMeter(self.cluster, measured)
        return MetricsMeter(self.cluster, measured, up_to_date=self.counts_earlier_moves)

    def run(self) -> None:
        usage = self.usage = self.measure()
        if usage.why_no_underused(self.args.number_of_nodes):
            return
        pool = PooledRoom(usage, usage.underused)
        for node in usage.by_load(usage.overused, fullest_first=True):
            self.handle.attempt(partial(self._relieve, node, self.handle.running_on(node), pool))

    def _excesses(self, node: int) -> list[str]:
        used, ceilings = self.usage.meter.used_on, self.usage.ceilings
        return [name for name, ceiling in ceilings.items() if used(name, node) > ceiling.item(node)]

    def _relieve(self, node: int, untried: list[Pod], pool: PooledRoom) -> None:
        """Leave in `untried` the pods that wait for a later wave, in which this is run again."""
        handle = self.handle
        if pool.exhausted() or not (excesses := self._excesses(node)):
            return
        reason, pods = self._overload(node, excesses[0]), untried.copy()
        untried.clear()
        for place, pod in enumerate(pods):
            if not handle.sees(pod):
                continue
            if blocker := handle.protection(pod) or self._blocker(pod, pool, excesses):
                handle.block(pod, reason, blocker)
            elif (blocker := self.evict(pod, reason)) is LATER:
                untried.append(pod)
            elif blocker is None:
                pool.take(pod)
                if pool.exhausted() or not (excesses := self._excesses(node)):
                    untried += pods[place + 1 :]
                    return
                reason = self._overload(node, excesses[0])

    def _blocker(self, pod: Pod, pool: PooledRoom, excesses: list[str]) -> Blocker | None:
        limit, evicted = self.args.eviction_limits.node, self.handle.evicted
        if limit is None and self.args.metrics_utilization.from_prometheus:
            limit = 1  # nothing says when the node is relieved
        if limit is not None and len(evicted.intersection(self.cluster.residents[pod.node])) >= limit:
            return Cause.STRATEGY_LIMIT(limit=limit, node=pod.node_name)
        if not pool.is_tolerated_by(pod):
            return UNTOLERATED
        return Cause.NO_METRICS() if self.usage.meter.of_pod(pod) is None else None

    def _overload(self, node: int, resource: str) -> str:
        name, meter = self.cluster.snapshot.nodes[node].name, self.usage.meter
        share = 100 * meter.used_on(resource, node) / max(1, meter.capacity(resource).item(node))
        return (
            f"{name} is overused: {meter.adjective}{label(resource)} is at {percent(share)}, "
            f"above {percent(self.usage.high.get(resource, 100))}"
        )

    def why_idle(self) -> str:
        usage = self.usage
        if reason := usage.why_no_underused(self.args.number_of_nodes):
            return reason
        if not usage.overused.any():
            limits = ", ".join(f"{percent(value)} of {label(name)}" for name, value in usage.high.items())
            return f"No node is overused: none is above {limits}"
        if resource := PooledRoom(usage, usage.underused).exhausted():
            return f"The underused nodes have no {label(resource)} to spare"
        return "The overused nodes hold no pod to evict"

    def why_spared(self, pod: Pod) -> str:
        usage = self.measure()
        finding = f"{pod.node_name}: {usage.classify(pod.node)[1]}"
        if not usage.overused[pod.node]:
            return finding
        others = "Other pods go first, until the node is relieved or the underused nodes have no more room"
        return f"{finding}. {usage.why_no_underused(self.args.number_of_nodes) or others}"


class SafeLowUtilization(SafeStrategy[LowUtilizationArgs], LowUtilization):
    counts_earlier_moves = True
    _cleared: Move | None = None  # its own moves meet a stricter test than `harm`, just before it

    def evict(self, pod: Pod, reason: str) -> Blocker | None:
        return self.handle.evict(pod, reason, self._overloads_target)

    def _blocker(self, pod: Pod, pool: PooledRoom, excesses: list[str]) -> Blocker | None:
        if blocker := super()._blocker(pod, pool, excesses):
            return blocker
        amounts = self.usage.meter.of_pod(pod)
        if amounts and not any(amounts.get(resource) for resource in excesses):
            verb = "uses" if self.args.metrics_utilization.is_set else "requests"
            return Cause.NO_RELIEF(verb=verb, resource=label(excesses[0]))
        return None

    def _overloads_target(self, move: Move, *, only_newly: bool = False) -> Blocker | None:
        meter, amounts = self.usage.meter, self.usage.meter.of_replacement(move.pod)
        for resource, threshold in self.usage.high.items():
            node = self._first_overloaded(move.targets, resource, amounts.get(resource, 0), only_newly)
            if node is not None:
                name, measure = self.cluster.snapshot.nodes[node].name, f"{meter.adjective}{label(resource)}"
                return Cause.OVERUSES(node=name, threshold=percent(threshold), resource=measure)
        self._cleared = move
        return None

    def _first_overloaded(self, nodes: Indexes, resource: str, amount: float, only_newly: bool) -> int | None:
        meter, ceilings = self.usage.meter, self.usage.ceilings[resource]
        least = 0 if only_newly else -math.inf
        if len(nodes) == 1:  # the usual case, in which arrays only cost time
            node: int = nodes.item()
            return node if least <= ceilings.item(node) - meter.used_on(resource, node) < amount else None
        spare = ceilings.take(nodes) - meter.used(resource, nodes)
        if spare.item(spare.argmin()) >= amount:
            return None
        over = nodes[(least <= spare) & (spare < amount)]
        return over.item(0) if len(over) else None

    def harm(self, move: Move) -> Blocker | None:
        # A full node is an imbalance only while another one is underused.
        blocker = None if move is self._cleared else self._overloads_target(move, only_newly=True)
        return blocker if blocker and self.measure().underused.any() else None
