from functools import partial

from app.planning.policy.model import Args
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import Pod
from app.planning.snapshot.wire import Count
from app.planning.strategies.utilization import (
    UNTOLERATED,
    NodeUsage,
    Pool,
    Thresholds,
    UtilizationArgs,
    UtilizationStrategy,
    label,
    percent,
)


class NodeLimit(Args, frozen=True):
    node: Count | None = None


class LowUtilizationArgs(UtilizationArgs, frozen=True):
    target_thresholds: Thresholds
    use_deviation_thresholds: bool = False
    eviction_limits: NodeLimit = NodeLimit()

    def __post_init__(self) -> None:
        if self.thresholds.keys() != self.target_thresholds.keys():
            raise ValueError("thresholds and targetThresholds have to name the same resources")
        for resource, low in self.thresholds.items():
            if low > self.target_thresholds[resource] and not self.use_deviation_thresholds:
                raise ValueError(f"thresholds.{resource} is above targetThresholds.{resource}; swap them")


class LowUtilization(UtilizationStrategy[LowUtilizationArgs]):
    name = "LowNodeUtilization"
    summary = "Evicts pods from overused nodes while underused nodes have room for them"
    arguments = LowUtilizationArgs

    def measure(self) -> NodeUsage:
        low, high, active = self.args.thresholds, self.args.target_thresholds, self.handle.active
        if self.args.use_deviation_thresholds and active.any():
            mean = {resource: float(self.cluster.percent_used(resource)[active].mean()) for resource in low}
            low = {resource: max(0.0, mean[resource] - low[resource]) for resource in low}
            high = {resource: min(100.0, mean[resource] + high[resource]) for resource in high}
        return NodeUsage(self.cluster, active, low, high, inclusive=self.handle.policy.native)

    def run(self) -> None:
        usage = self.usage = self.measure()
        if usage.why_no_underused(self.args.number_of_nodes):
            return
        pool = Pool(usage, usage.underused)
        for node in usage.by_load(usage.overused, fullest_first=True):
            self.handle.attempt(partial(self._relieve, node, pool))

    def _excesses(self, node: int) -> list[str]:
        used, ceilings = self.cluster.used_on, self.usage.ceilings
        return [name for name, ceiling in ceilings.items() if used(node, name) > ceiling.item(node)]

    def _relieve(self, node: int, pool: Pool) -> None:
        handle = self.handle
        if pool.exhausted() or not (excesses := self._excesses(node)):
            return
        reason = self._overload(node, excesses[0])
        for pod in handle.running_on(node):
            if refusal := handle.protection(pod) or self._obstacle(pod, pool):
                handle.block(pod, reason, refusal)
            elif not self.evict(pod, reason):
                pool.take(pod)
                if pool.exhausted() or not (excesses := self._excesses(node)):
                    return
                reason = self._overload(node, excesses[0])

    def _obstacle(self, pod: Pod, pool: Pool) -> Refusal | None:
        limit, evicted = self.args.eviction_limits.node, self.handle.evicted
        if limit is not None and len(evicted.intersection(self.cluster.residents[pod.home])) >= limit:
            reason = f"The strategy's limit of {limit} on the node {pod.node_name} has been reached"
            return Refusal("limit", reason)
        return None if pool.is_tolerated_by(pod) else UNTOLERATED

    def _overload(self, node: int, resource: str) -> str:
        name = self.cluster.snapshot.nodes[node].name
        allocatable = self.cluster.nodes.allocatable(resource)[node]
        share = 100 * self.cluster.used_on(node, resource) / max(1, allocatable)
        return (
            f"{name} is overused: {label(resource)} is at {percent(share)}, "
            f"above {percent(self.usage.high.get(resource, 100))}"
        )

    def why_idle(self) -> str:
        usage = self.usage
        if reason := usage.why_no_underused(self.args.number_of_nodes):
            return reason
        if not usage.overused.any():
            limits = ", ".join(f"{percent(value)} of {label(name)}" for name, value in usage.high.items())
            return f"No node is overused: none is above {limits}"
        if resource := Pool(usage, usage.underused).exhausted():
            return f"The underused nodes have no {label(resource)} to spare"
        return "The overused nodes hold no pod to evict"

    def why_spared(self, pod: Pod) -> str:
        usage = self.measure()
        finding = f"{pod.node_name}: {usage.classify(pod.home)[1]}"
        if not usage.overused[pod.home]:
            return finding
        others = "Other pods go first, until the node is relieved or the underused nodes have no more room"
        return f"{finding}. {usage.why_no_underused(self.args.number_of_nodes) or others}"
