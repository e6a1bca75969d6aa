"""Strategies propose; the evictor owns budgets and limits, and keeps the record."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from app.planning.cluster.nodes import Indexes
from app.planning.cluster.state import Cluster
from app.planning.eviction.budgets import Budgets, Refunds
from app.planning.policy.model import EvictionLimits
from app.planning.report.reply import Blocked, Cordon, Eviction, Forecast, Owner, Refusal
from app.planning.snapshot.model import NOWHERE, Pod


class Move(NamedTuple):
    """A pod that is off its node for the moment, and the nodes that the scheduler might give it."""

    pod: Pod
    targets: Indexes


Objection = Callable[[Move], str | None]


class Proposal(NamedTuple):
    pod: Pod
    profile: str | None
    strategy: str
    reason: str
    must_move: bool = False  # it is made for placement, so coming back achieves nothing
    futility: Objection | None = None  # says why a move would not achieve its aim


class Quota:
    """The limits on how many pods a plan evicts."""

    def __init__(self, limits: EvictionLimits) -> None:
        self._limits = limits
        self._taken: Counter[str] = Counter()

    def _applying(self, pod: Pod) -> Iterator[tuple[str, int]]:
        limits = self._limits
        if limits.total is not None:
            yield "in total", limits.total
        if limits.node is not None:
            yield f"on the node {pod.node_name}", limits.node
        if limits.namespace is not None:
            yield f"in the namespace {pod.template.namespace}", limits.namespace

    def refusal(self, pod: Pod) -> Refusal | None:
        for where, limit in self._applying(pod):
            if self._taken[where] >= limit:
                return Refusal("limit", f"The eviction limit of {limit} {where} has been reached")
        return None

    def take(self, pod: Pod, count: int = 1) -> None:
        for where, _ in self._applying(pod):
            self._taken[where] += count


class Evictor:
    """Evicts as the descheduler does: in one wave, with no thought for the replacements."""

    def __init__(self, cluster: Cluster, limits: EvictionLimits, refunds: Refunds = "unready") -> None:
        self.cluster = cluster
        self.budgets = Budgets(cluster, refunds)
        self.quota = Quota(limits)
        self.evictions: dict[Pod, Eviction] = {}
        self.blocked: dict[Pod, Blocked] = {}
        self.cordons: list[Cordon] = []

    def attempt(self, task: Callable[[], object]) -> None:
        """Run a piece of a strategy's work. A safe plan may run it again in a later wave."""
        task()

    def evict(self, proposal: Proposal) -> Refusal | None:
        pod = proposal.pod
        if refusal := self.standing_refusal(pod):
            return refusal
        self.quota.take(pod)
        self.budgets.spend(pod)
        self.cluster.move(pod, NOWHERE)
        self.record(proposal, wave=1)
        return None

    def standing_refusal(self, pod: Pod, *, recovered: bool = False) -> Refusal | None:
        objection = self.budgets.objection(pod, recovered=recovered)
        return Refusal("pdb", objection) if objection else self.quota.refusal(pod)

    def record(self, proposal: Proposal, wave: int, forecast: Forecast | None = None) -> None:
        pod, workloads = proposal.pod, self.cluster.workloads
        owner = pod.template.owner
        self.evictions[pod] = Eviction(
            pod.template.namespace,
            pod.name,
            pod.uid or None,
            pod.node_name or None,
            Owner(owner.kind, owner.name) if owner else None,
            proposal.profile,
            proposal.strategy,
            proposal.reason,
            wave,
            not (pod.finished or pod.terminating) and workloads.size(workloads.of(pod)) == 1,
            forecast,
        )

    def block(self, proposal: Proposal, refusal: Refusal) -> None:
        """Note a refusal. A pod is listed under the first strategy that wanted it, with its latest reason."""
        pod, profile, strategy, reason = proposal[:4]
        earlier = self.blocked.get(pod)
        if earlier is None or (earlier.strategy, earlier.profile) == (strategy, profile):
            namespace, node = pod.template.namespace, pod.node_name or None
            self.blocked[pod] = Blocked(namespace, pod.name, node, profile, strategy, reason, *refusal)
