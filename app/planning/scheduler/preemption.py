"""The DefaultPreemption plugin: which pods of lower priority make way for one that fits no node."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from operator import sub
from typing import NamedTuple

import numpy as np

from app.kube import wire
from app.planning.cluster.groups import PodGroup
from app.planning.cluster.labels import SelectorIndex
from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.cluster.state import Cluster, NodeTotals
from app.planning.scheduler import reasons
from app.planning.scheduler.filters import Filters
from app.planning.snapshot.model import NOWHERE, Pod, Template

_MOST_CANDIDATES = 100  # the scheduler also compares only a sample of a large cluster's nodes
_TOTALS_KEPT, _CANDIDATES_KEPT = 256, 4096  # bounds on memory: the totals take 20 MB with 5,000 nodes
# Taking pods off a node can lift these. Attachments are room too, which any pod may give up.
_RESOLVABLE = {
    reasons.PORTS,
    reasons.CLAIM_IN_USE,
    reasons.SPREAD_SKEW,
    reasons.ANTI_AFFINITY,
    reasons.OTHERS_ANTI_AFFINITY,
}
_Excess = tuple[tuple[PodGroup, int], ...]
_VictimChoice = Callable[[Template, int, list[Pod]], list[Pod]]


class Candidate(NamedTuple):
    cost: tuple[float, ...]  # the lowest wins
    node: int
    victims: tuple[Pod, ...]  # the most important first


class Preemption:
    def __init__(self, cluster: Cluster, filters: Filters) -> None:
        self._cluster, self._filters = cluster, filters
        self._held_below = lru_cache(_TOTALS_KEPT)(
            lambda priority, resource: NodeTotals(cluster, partial(_requested_below, priority, resource))
        )
        self.takes_first_candidate = False  # the caller asks only whether any pod would be preempted
        self._by_counts = lru_cache(_CANDIDATES_KEPT)(self._find_by_counts)

    def applies_to(self, template: Template) -> bool:
        return template.preempts and (template.priority or 0) > self._cluster.lowest_priority

    def best_candidates(self, template: Template) -> list[Candidate]:
        """Return the nodes that tie for the least harmful preemption, if any would make room."""
        if not self.applies_to(template):
            return []
        excesses = self._filters.excesses(template)
        # Ports, volumes and required affinity are no counts, so only the filters can judge those.
        needs_filters = template.host_ports or template.claims or template.affinity
        candidates: list[Candidate] = []
        for node in self.with_room(template, self.open_nodes(template)).nonzero()[0].tolist():
            if needs_filters:
                candidate = self._candidate(template, node, self._victims_by_filters)
            else:
                excess = tuple(
                    (group, counts.item(node)) for group, counts in excesses.items() if counts[node] > 0
                )
                candidate = self._by_counts(template, node, excess, self._cluster.changed_at.item(node))
            if candidate:
                candidates.append(candidate)
                if self.takes_first_candidate or len(candidates) == _MOST_CANDIDATES:
                    break
        least = min((each.cost for each in candidates), default=None)
        return [each for each in candidates if each.cost == least]

    def open_nodes(self, template: Template) -> Mask:
        """Return the nodes that could take the pod if they had room, after any preemption."""
        possible, preempts = self._filters.unresolvable(template), self.applies_to(template)
        for reason, passing in self._filters.between_pods(template):
            if reason is not reasons.VOLUME_LIMIT and not (preempts and reason in _RESOLVABLE):
                possible &= passing
        for group, excess in self._filters.excesses(template).items() if preempts else ():
            possible &= excess <= self._lower_members(template.priority or 0, group)
        return possible

    def _lower_members(self, priority: int, group: PodGroup) -> Indexes:
        """Count the group's pods below this priority on each node. For a large group, give an upper bound."""
        cluster = self._cluster
        by_node = cluster.groups.count_by_node(group)
        if group.by_node is None:
            lower = cluster.nodes_of(group.members[cluster.priority[group.members] < priority])
            return np.bincount(lower, minlength=cluster.nodes.count)
        return np.minimum(by_node, self._held_below(priority, "pods").on(by_node > 0).astype(np.intp))

    def with_room(self, template: Template, among: Mask) -> Mask:
        """Return those of the nodes that have the resources for the pod, after any preemption."""
        for resource, amount in template.demand.requests.items():
            room: Floats = self._cluster.free[resource]
            if self.applies_to(template):
                room = room + self._held_below(template.priority or 0, resource).on(among & (room < amount))
            among = among & (room >= amount)
        return among

    def _find_by_counts(
        self, template: Template, node: int, excess: _Excess, _changed_at: int
    ) -> Candidate | None:
        """No other node matters here, so the answer holds for the next replica too."""
        return self._candidate(template, node, partial(self._victims_by_counts, excess))

    def _candidate(self, template: Template, node: int, select: _VictimChoice) -> Candidate | None:
        """Take every lower pod off the node, then give back as many as can stay, the most important first."""
        priority = template.priority or 0
        lower = [pod for pod in self._cluster.pods_on(node) if _priority(pod) < priority]
        lower.sort(key=self._importance)
        budgeted = self._beyond_budget(lower)
        in_order = sorted(lower, key=lambda pod: pod not in budgeted)
        victims = sorted(select(template, node, in_order), key=self._importance)
        if not victims:
            return None
        cost = (
            len(budgeted.intersection(victims)),
            _priority(victims[0]),
            sum(_priority(pod) + 2**31 for pod in victims),  # made positive, so that every victim adds to it
            len(victims),
            -self._importance(victims[0])[1],
        )
        return Candidate(cost, node, tuple(victims))

    def _victims_by_filters(self, template: Template, node: int, pods: list[Pod]) -> list[Pod]:
        cluster, victims = self._cluster, []
        with cluster.trial():
            for pod in pods:
                cluster.place(pod, NOWHERE)
            if not self._filters.passing(template)[node]:
                return []
            for pod in pods:
                cluster.place(pod, node)
                if not self._filters.passing(template)[node]:
                    cluster.place(pod, NOWHERE)
                    victims.append(pod)
        return victims

    def _victims_by_counts(
        self, excess: _Excess, template: Template, node: int, pods: list[Pod]
    ) -> list[Pod]:
        """The same as `_victims_by_filters`, and much quicker: a group's excess is like a lack of room."""
        cluster = self._cluster
        spare = [cluster.free[name].item(node) - amount for name, amount in template.demand.requests.items()]
        spare += [-count for _, count in excess]
        sizes = [
            [pod.template.demand.requests.get(name, 0) for name in template.demand.requests]
            + [cluster.groups.counts(group, pod) for group, _ in excess]
            for pod in pods
        ]
        spare = [sum(column) for column in zip(spare, *sizes, strict=True)]
        victims = []
        for pod, size in zip(pods, sizes, strict=True) if min(spare) >= 0 else ():
            if min(left := list(map(sub, spare, size))) < 0:
                victims.append(pod)
            else:
                spare = left
        return victims

    def _importance(self, pod: Pod) -> tuple[int, float]:
        """Sort key: higher priority first, then the pod that has run for longer."""
        has_moved = self._cluster.node_of(pod) != pod.node
        return -_priority(pod), math.inf if has_moved or not pod.started else pod.started.timestamp()

    def _beyond_budget(self, pods: list[Pod]) -> set[Pod]:
        """Return the pods that their budgets would not allow to go, if all went in this order."""
        taken: Counter[int] = Counter()
        beyond = set()
        for pod in pods:
            for budget in self._budgets.matching(pod.template) if pod.template.labels else ():
                taken[id(budget)] += 1
                if taken[id(budget)] > (budget.status.disruptions_allowed or 0):
                    beyond.add(pod)
        return beyond

    @cached_property
    def _budgets(self) -> SelectorIndex[wire.PodDisruptionBudget]:
        """Unlike the eviction API, the scheduler takes an empty selector to match no pod."""
        index: SelectorIndex[wire.PodDisruptionBudget] = SelectorIndex(self._cluster.pods)
        for budget in self._cluster.snapshot.budgets:
            if selector := wire.selector(budget.spec.selector):
                index.add(budget.metadata.namespace, selector, budget)
        return index


def _priority(pod: Pod) -> int:
    return pod.template.priority or 0


def _requested_below(priority: int, resource: str, pods: Sequence[Pod]) -> int:
    return sum(pod.template.demand.requests.get(resource, 0) for pod in pods if _priority(pod) < priority)
