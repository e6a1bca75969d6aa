"""PodDisruptionBudgets, counted down as the eviction API and the disruption controller would."""

from dataclasses import dataclass, replace
from typing import Literal

from app.kube import wire
from app.planning.cluster.labels import SelectorIndex
from app.planning.cluster.state import Cluster
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.snapshot.model import Pod

_CANNOT_SCALE = ("Job", "DaemonSet", "Node")

# The API charges a budget for some unready pods, and the controller refunds that a moment later.
# "never" counts on no refund; "settled" also lets a workload with no healthy pod leave the count.
Refunds = Literal["never", "unready", "settled"]


@dataclass(slots=True)
class _Count:
    allowed: int
    healthy: int
    desired: int
    expected: int
    used_up_by: Pod | None = None


@dataclass(slots=True, eq=False)
class Budget:
    source: wire.PodDisruptionBudget
    initial: _Count
    is_stale: bool
    lost: int = 0  # healthy pods that are gone for good, and that `initial` no longer counts

    @property
    def name(self) -> str:
        return f"{self.source.metadata.namespace}/{self.source.metadata.name}"


class Budgets:
    def __init__(self, cluster: Cluster, refunds: Refunds) -> None:
        self._cluster = cluster
        self._refunds = refunds
        self._counts: dict[Budget, _Count] = {}
        self._evicted: set[Pod] = set()
        self._lost: dict[Pod, None] = {}
        self._index: SelectorIndex[Budget] = SelectorIndex(cluster.pods)
        for source in cluster.snapshot.budgets:
            selector = wire.selector(source.spec.selector)
            self._index.add(source.metadata.namespace, selector, self._read(source))

    def covering(self, pod: Pod) -> list[Budget]:
        return self._index.matching(pod.template)

    def blocker(self, pod: Pod, *, recovered: bool = False, surges: bool = False) -> Blocker | None:
        """Say why the eviction API would refuse the pod: now, or with every budget `recovered`.

        If it `surges`, its replacement is healthy by then.
        """
        budgets = [] if _is_exempt(pod) else self.covering(pod)
        if not budgets:
            return None
        if len(budgets) > 1:
            return Cause.BUDGETS_OVERLAP(budgets=" and ".join(budget.name for budget in budgets[:3]))
        budget = budgets[0]
        count = budget.initial if recovered else self._counts.get(budget, budget.initial)
        if _goes_free(pod, budget, count):
            return None
        if budget.is_stale:
            return Cause.BUDGET_STALE(budget=budget.name)
        if count.allowed > 0 or (surges and count.expected and count.healthy >= count.desired):
            return None
        if count.used_up_by:
            return Cause.BUDGET_USED_UP(budget=budget.name, pod=count.used_up_by.key)
        if count.desired:
            return Cause.BUDGET_SHORT(budget=budget.name, desired=count.desired, healthy=count.healthy)
        return Cause.BUDGET_CLOSED(budget=budget.name)

    def never_allows(self, pod: Pod) -> bool:
        """Tell whether a refused eviction would be refused even with every pod healthy."""
        budget, *overlapping = self.covering(pod)
        return bool(overlapping) or (
            not budget.is_stale and budget.initial.desired >= budget.initial.expected
        )

    def spend(self, pod: Pod) -> None:
        self._evicted.add(pod)
        for budget in self.covering(pod):
            if (count := self._counts.get(budget)) is None:
                count = self._counts[budget] = replace(budget.initial)
            allowed_some = count.allowed > 0
            if _is_healthy(pod):
                count.healthy = max(0, count.healthy - 1)
                count.allowed -= 1
            elif self._refunds == "settled":
                self._drop_vanished_workload(pod, budget, count)
            elif self._refunds == "never" and not (_is_exempt(pod) or _goes_free(pod, budget, count)):
                count.allowed -= 1
            if allowed_some and count.allowed <= 0:
                count.used_up_by = pod

    def lose(self, pod: Pod) -> None:
        """Note that an evicted pod does not come back, so its budgets never recover from it."""
        if pod in self._lost or not _is_healthy(pod):
            return
        self._cluster.put(self._lost, pod, None)
        for budget in self.covering(pod):
            count = budget.initial
            self._cluster.set(
                budget, "initial", replace(count, healthy=count.healthy - 1, allowed=count.allowed - 1)
            )
            self._cluster.set(budget, "lost", budget.lost + 1)

    def recover(self) -> None:
        self._counts.clear()

    def _members(self, source: wire.PodDisruptionBudget) -> list[Pod]:
        return self._cluster.pods.select(source.metadata.namespace, wire.selector(source.spec.selector))

    def _drop_vanished_workload(self, pod: Pod, budget: Budget, count: _Count) -> None:
        workloads, spec = self._cluster.workloads, budget.source.spec
        if not pod.template.owners or not _counts_replicas(spec) or not count.expected:
            return
        workload = workloads.of(pod)
        peers = [each for each in self._members(budget.source) if workloads.of(each) == workload]
        if all(each in self._evicted and not _is_healthy(each) for each in peers):
            recounted = _count(spec, count.healthy, max(0, count.expected - workloads.scale(workload)))
            self._counts[budget] = recounted

    def _read(self, source: wire.PodDisruptionBudget) -> Budget:
        status = source.status
        if status.disruptions_allowed is None:
            return Budget(source, self._work_out(source), is_stale=False)
        count = _Count(
            status.disruptions_allowed, status.current_healthy, status.desired_healthy, status.expected_pods
        )
        return Budget(source, count, is_stale=0 < status.observed_generation < source.metadata.generation)

    def _work_out(self, source: wire.PodDisruptionBudget) -> _Count:
        pods, workloads = self._members(source), self._cluster.workloads
        healthy = sum(map(_is_healthy, pods))
        if not _counts_replicas(source.spec):
            return _count(source.spec, healthy, 0 if source.spec.min_available is None else len(pods))
        if any(pod.template.owned_by(*_CANNOT_SCALE) for pod in pods):
            return _Count(0, 0, 0, 0)  # the controller fails on such an owner, and allows nothing
        owners = {workloads.of(pod) for pod in pods if pod.template.owners}
        return _count(source.spec, healthy, sum(map(workloads.scale, owners)))


def _counts_replicas(spec: wire.BudgetSpec) -> bool:
    return spec.max_unavailable is not None or isinstance(spec.min_available, str)


def _count(spec: wire.BudgetSpec, healthy: int, expected: int) -> _Count:
    def scaled(amount: int | str) -> int:
        return amount if isinstance(amount, int) else -(-int(amount[:-1]) * expected // 100)

    if spec.max_unavailable is None:
        desired = scaled(spec.min_available or 0)
    else:
        desired = max(0, expected - scaled(spec.max_unavailable))
    return _Count(max(0, healthy - desired) if expected else 0, healthy, desired, expected)


def _is_healthy(pod: Pod) -> bool:
    return pod.ready and not pod.terminating


def _is_exempt(pod: Pod) -> bool:
    return not pod.active or pod.phase == "Pending"


def _goes_free(pod: Pod, budget: Budget, count: _Count) -> bool:
    """Tell whether an unready pod may go without drawing on its budget."""
    always = budget.source.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
    return not pod.ready and (always or count.healthy >= count.desired > 0)
