"""Strategies propose; the evictor owns budgets and limits, and keeps the plan's actions."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from app.planning.cluster.state import Cluster
from app.planning.eviction.actions import Cordon, Evict, Proposal
from app.planning.eviction.budgets import Budgets, Refunds
from app.planning.policy.model import EvictionLimits
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import NOWHERE, Pod


class Evictor:
    """Evicts as the descheduler does: in one wave, with no thought for the replacements."""

    def __init__(self, cluster: Cluster, limits: EvictionLimits, refunds: Refunds = "unready") -> None:
        self.cluster = cluster
        self.budgets = Budgets(cluster, refunds)
        self.actions: list[Evict | Cordon] = []
        self.evictions: dict[Pod, Evict] = {}
        self.blocked: dict[Pod, tuple[Proposal, Refusal]] = {}
        self._limits = limits
        self._counted: Counter[str] = Counter()

    def attempt(self, task: Callable[[], object]) -> None:
        """Run a piece of a strategy's work. A safe plan may run it again in a later wave."""
        task()

    def evict(self, proposal: Proposal) -> Refusal | None:
        pod = proposal.pod
        if refusal := self.budget_or_limit(pod):
            return refusal
        self._count_towards_limits(pod)
        self.budgets.spend(pod)
        self.cluster.place(pod, NOWHERE)
        self.record(Evict(proposal))
        return None

    def record(self, action: Evict) -> None:
        self.actions.append(action)
        self.evictions[action.proposal.pod] = action

    def block(self, proposal: Proposal, refusal: Refusal) -> None:
        """Note a refusal. A pod is listed under the first strategy that wanted it, with its latest reason."""
        first, _ = self.blocked.get(proposal.pod, (proposal, refusal))
        if (first.strategy, first.profile) == (proposal.strategy, proposal.profile):
            self.blocked[proposal.pod] = proposal, refusal

    def budget_or_limit(self, pod: Pod, *, recovered: bool = False) -> Refusal | None:
        if objection := self.budgets.objection(pod, recovered=recovered):
            return Refusal("pdb", objection)
        for where, limit in self._limits_on(pod):
            if self._counted[where] >= limit:
                return Refusal("limit", f"The eviction limit of {limit} {where} has been reached")
        return None

    def _count_towards_limits(self, pod: Pod) -> None:
        if places := [where for where, _ in self._limits_on(pod)]:
            self._counted.update(places)
            self.cluster.on_rollback(partial(self._counted.subtract, places))

    def _limits_on(self, pod: Pod) -> Iterator[tuple[str, int]]:
        limits = self._limits
        if limits.total is not None:
            yield "in total", limits.total
        if limits.node is not None:
            yield f"on the node {pod.node_name}", limits.node
        if limits.namespace is not None:
            yield f"in the namespace {pod.template.namespace}", limits.namespace
