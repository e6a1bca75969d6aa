"""RemovePodsViolatingTopologySpreadConstraint."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np

from app.planning.cluster.labels import SelectorIndex
from app.planning.cluster.nodes import Mask, highest, lowest
from app.planning.descheduler.evictor import LATER
from app.planning.descheduler.policy import ScopedArgs
from app.planning.descheduler.strategies.base import SafeStrategy, Strategy
from app.planning.descheduler.strategies.skew import Constraint, counted_nodes
from app.planning.scheduler.spread import Inclusion
from app.planning.simulation.actions import Move, MoveCheck
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.snapshot.model import Pod, Template

_NO_FIT = Cause.NO_EMPTIER_DOMAIN()
_SCOPES_KEPT = 256  # a bound on memory: 13 MB with 5,000 nodes


class SpreadArgs(ScopedArgs, frozen=True):
    constraints: tuple[Literal["DoNotSchedule", "ScheduleAnyway"], ...] = ()
    topology_balance_node_fit: bool = True


class _Pick(NamedTuple):
    pod: Pod
    reason: str
    fits: bool


class SpreadViolations(Strategy[SpreadArgs]):
    name = "RemovePodsViolatingTopologySpreadConstraint"
    summary = "Evicts the fewest pods that bring each topology spread constraint within its maxSkew"
    arguments = SpreadArgs
    balances = True

    @cached_property
    def _constraints(self) -> list[Constraint]:
        kinds = self.args.constraints or ("DoNotSchedule",)
        found: dict[object, Constraint] = {}
        scopes = lru_cache(_SCOPES_KEPT)(partial(counted_nodes, self.cluster, self.handle.active))
        for template in self.cluster.pods.replicas:
            for spread in template.spreads:
                if ("DoNotSchedule" if spread.hard else "ScheduleAnyway") not in kinds:
                    continue
                members = self.cluster.pods.spread_members(template.namespace, spread.selector)
                # Constraints that count the same pods over the same nodes are one.
                scope = spread.topology_key, Inclusion.of(template, spread)
                if (key := (id(members), spread.max_skew, scope)) not in found:
                    found[key] = Constraint(self.cluster, spread, partial(scopes, *scope), members, [])
                found[key].carriers.append(template)
        return list(found.values())

    @cached_property
    def _selecting(self) -> SelectorIndex[Constraint]:
        index: SelectorIndex[Constraint] = SelectorIndex(self.cluster.pods)
        for constraint in self._constraints:
            index.add(constraint.carriers[0].namespace, constraint.spread.selector, constraint)
        return index

    def _skewed(self) -> list[Constraint]:
        return [constraint for constraint in self._constraints if constraint.may_be_skewed()]

    def run(self) -> None:
        # Like the descheduler, judge every constraint on the same state, and only then evict.
        picks = [pick for constraint in self._skewed() for pick in self._picks(constraint)]
        for pod, reason, fits in sorted(picks, key=lambda pick: (pick.pod.expendability(), pick.pod.node)):
            if not fits:
                self.handle.block(pod, reason, _NO_FIT)
            elif self.handle.sees(pod):
                self.handle.evict(pod, reason)

    def _picks(self, constraint: Constraint) -> Iterator[_Pick]:
        handle, labelled = self.handle, constraint.domains.labelled
        members = (self.cluster.snapshot.pods[index] for index in constraint.members.tolist())
        blockers = {
            pod: handle.protection(pod) for pod in members if handle.sees(pod) and labelled.item(pod.node)
        }
        evictable = [pod for pod, blocker in blockers.items() if not blocker]
        carriers = (pod for template in constraint.carriers for pod in self.cluster.pods.replicas[template])
        if any(handle.sees(pod) and not pod.finished and not handle.protection(pod) for pod in carriers):
            yield from self._excess(constraint, evictable)
        if len(evictable) < len(blockers):
            for pod, reason, _ in self._excess(constraint, list(blockers)):
                if blocker := blockers[pod]:
                    handle.block(pod, reason, blocker)

    def _excess(self, constraint: Constraint, pods: list[Pod]) -> Iterator[_Pick]:
        """Yield the pods that the fullest domains have to give up."""
        domain_of, scope = constraint.domains.of_node, constraint.scope_at(self.cluster.node_version)
        by_domain: dict[int, list[Pod]] = defaultdict(list)
        for pod in pods:
            by_domain[domain_of.item(pod.node)].append(pod)
        counts = np.bincount(domain_of[[pod.node for pod in pods]], minlength=len(constraint.domains.names))
        present = (counts > 0) | scope.present
        if not pods or counts.max() - (least := counts[present].min()) <= constraint.spread.max_skew:
            return
        average = len(pods) / np.count_nonzero(present)
        roomy = scope.nodes & (counts < average)[domain_of]
        fitting: dict[Template, bool] = {}

        def fits(pod: Pod) -> bool:
            if pod.template not in fitting:
                fitting[pod.template] = bool((self.cluster.fitting(pod.template) & roomy).any())
            return fitting[pod.template]

        fullest_first = sorted(by_domain, key=lambda domain: (-len(by_domain[domain]), domain))
        sizes = [len(by_domain[domain]) for domain in fullest_first]
        empty = int(np.count_nonzero(present)) - len(sizes)
        surpluses = _surpluses(sizes, empty, constraint.spread.max_skew)
        for domain, surplus in zip(fullest_first, surpluses, strict=True):
            if surplus:
                reason = constraint.describe(domain, len(by_domain[domain]), int(least))
                order = sorted(by_domain[domain], key=lambda pod: (not fits(pod), *self._eviction_order(pod)))
                for pod in order[:surplus]:
                    yield _Pick(pod, reason, fits(pod) or not self.args.topology_balance_node_fit)

    def _eviction_order(self, pod: Pod) -> tuple[object, ...]:
        rules = pod.template.node_rules
        has_node_rules = bool(rules.selector or rules.required or rules.preferred)
        return bool(self.handle.protection(pod)), has_node_rules, pod.expendability(), pod.node, pod.name

    def why_idle(self) -> str:
        if not self._constraints:
            return f"No pod has a {' or '.join(self.args.constraints or ['DoNotSchedule'])} spread constraint"
        return f"Every spread constraint ({len(self._constraints)} of them) is within its maxSkew"

    def why_spared(self, pod: Pod) -> str:
        findings = []
        for constraint in self._selecting.matching(pod.template):
            counts, (_, _, present) = constraint.counts()
            if present[domain := constraint.domains.of_node.item(pod.node)]:
                count, least = counts.item(domain), int(counts[present].min())
                tail = "; others go first" if count - least > constraint.spread.max_skew else ""
                findings.append(constraint.describe(domain, count, least) + tail)
        return ". ".join(findings[:5]) or "No spread constraint that is checked counts it"


def _surpluses(sizes: list[int], empty: int, max_skew: int) -> list[int]:
    """Return how many pods each domain gives up. `sizes` descends, and `empty` more domains have none.

    The fullest gives to the emptiest until one of them reaches the average, or they are within the skew.
    """
    levels = sizes + [0] * min(empty, sum(sizes))
    average = sum(sizes) / (len(sizes) + empty)
    giver, taker = 0, len(levels) - 1
    given = [0] * len(levels)
    while giver < taker:
        if levels[giver] <= average:
            giver += 1
        gap = levels[giver] - levels[taker] - max_skew
        count = math.ceil(min(levels[giver] - average, average - levels[taker], gap / 2))
        if count > 0:
            given[giver] += count
            levels[giver] -= count
            levels[taker] += count
        else:
            taker -= 1
    return given[: len(sizes)]


class SafeSpreadViolations(SafeStrategy[SpreadArgs], SpreadViolations):
    @cached_property
    def _refusals(self) -> dict[Constraint, int]:
        return defaultdict(int)

    def run(self) -> None:
        # A pod that is refused is asked for once more, by a constraint that its move would have helped.
        # If every constraint could ask, dozens that overlap would each try every pod.
        self._untried = cache(lambda node: dict.fromkeys(self.cluster.residents[node]))
        self._helped: dict[Pod, list[Constraint]] = {}
        for constraint in self._skewed():
            nodes = ~self.cluster.nodes.everywhere
            nodes[self.cluster.nodes_of(constraint.members)] = True
            check = partial(self._no_closer, constraint)
            self.handle.attempt(partial(self._improve, constraint, nodes, check))

    def _no_closer(self, constraint: Constraint, move: Move) -> Blocker | None:
        if constraint.is_helped_by(move):
            return None
        others = self._selecting.matching(move.pod.template)
        if len(others) > 1 and move.pod not in self._helped and not self.harm(move):
            self._helped[move.pod] = [each for each in others if each.is_helped_by(move)]
        return Cause.SPREAD_NO_BETTER(key=constraint.spread.topology_key)

    def _improve(self, constraint: Constraint, nodes: Mask, check: MoveCheck) -> None:
        """Move one pod at a time, each time from the fullest domain and the fullest node in it.

        Leave in `nodes` those that may have pods to try in a later wave.
        """
        while True:
            for pod, reason in self._crowded(constraint, nodes):
                is_second_try = pod in self._helped
                blocker = self.handle.evict(pod, reason, check)
                if blocker is LATER:
                    return
                if is_second_try or not self._helped.get(pod):
                    del self._untried(pod.node)[pod]
                if blocker is None:
                    break
            else:
                return

    def _crowded(self, constraint: Constraint, nodes: Mask) -> Iterator[tuple[Pod, str]]:
        """Yield the next pod to try, for as long as none has moved."""
        counts, (_, _, present) = constraint.counts()
        if not present.any():
            return
        domain_of, least = constraint.domains.of_node, lowest(counts[present])
        groups, group = self.cluster.groups, constraint.group
        by_node = groups.count_by_node(group)
        crowding = (counts[domain_of] * (highest(by_node) + 1) + by_node) * nodes
        while crowding[node := int(crowding.argmax())]:
            domain, crowding[node] = domain_of.item(node), 0
            if counts[domain] - least <= constraint.spread.max_skew:
                return
            for pod in list(self._untried(node)):
                may_ask = constraint in self._helped.get(pod, (constraint,))
                if may_ask and not pod.finished and self.handle.sees(pod) and groups.counts(group, pod):
                    yield pod, constraint.describe(domain, counts.item(domain), least)
            nodes[node] = False

    def harm(self, move: Move) -> Blocker | None:
        # Among many constraints, the same few refuse most moves.
        constraints = self._selecting.matching(move.pod.template)
        for constraint in sorted(constraints, key=self._refusals.__getitem__, reverse=True):
            if constraint.is_harmed_by(move):
                self._refusals[constraint] += 1
                return Cause.UNBALANCES(key=constraint.spread.topology_key)
        return None
