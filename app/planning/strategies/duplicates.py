from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from app.planning.cluster.labels import indexes
from app.planning.eviction.evictor import Move
from app.planning.policy.model import ANY, Choice, StrategyArgs
from app.planning.snapshot.model import Pod, Template
from app.planning.snapshot.wire import LabelSelector
from app.planning.strategies.base import Strategy


class DuplicatesArgs(StrategyArgs, frozen=True):
    namespaces: Choice = ANY
    exclude_owner_kinds: tuple[str, ...] = ()

    def scope(self) -> tuple[Choice, LabelSelector | None]:
        return self.namespaces, None


@dataclass(eq=False)
class _Family:
    """Running pods with the same owner and images."""

    templates: list[Template] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)
    eligible_nodes: int | None = None


class Duplicates(Strategy[DuplicatesArgs]):
    name = "RemoveDuplicates"
    summary = "Evicts replicas beyond an even share on one node"
    arguments = DuplicatesArgs
    balances = True

    @cached_property
    def _families(self) -> dict[Template, _Family]:
        by_owner: dict[object, _Family] = defaultdict(_Family)
        families = {}
        for template, pods in self.cluster.pods.replicas.items():
            if template.owners and not template.owned_by(*self.args.exclude_owner_kinds):
                owners = frozenset((owner.kind, owner.name) for owner in template.owners)
                family = families[template] = by_owner[template.namespace, owners, template.images]
                family.templates.append(template)
                family.pods += [pod for pod in pods if not pod.finished]
        return families

    def _placed(self, family: _Family) -> dict[int, list[Pod]]:
        by_node: dict[int, list[Pod]] = defaultdict(list)
        for pod in family.pods:
            if (node := self.cluster.node_of(pod)) >= 0 and self.turn.active.item(node):
                by_node[node].append(pod)
        return by_node

    def _eligible_nodes(self, family: _Family) -> int:
        if family.eligible_nodes is None:
            nodes = self.cluster.nodes
            union = ~nodes.everywhere
            for rules, tolerations in {(each.node_rules, each.tolerations) for each in family.templates}:
                eligible = nodes.suiting(rules) & nodes.tolerable(tolerations) & self.turn.active
                if np.count_nonzero(eligible) > 1:
                    union |= eligible
            family.eligible_nodes = int(np.count_nonzero(union))
        return family.eligible_nodes

    def _share(self, family: _Family, count: int) -> int:
        """Return how many of `count` pods one node may hold."""
        return max(1, -(-count // max(1, self._eligible_nodes(family))))

    def run(self) -> None:
        several = (family for family in dict.fromkeys(self._families.values()) if len(family.pods) > 1)
        placements = ((family, self._placed(family)) for family in several)
        crowded = [pair for pair in placements if max(map(len, pair[1].values()), default=0) > 1]
        crowded.sort(key=lambda pair: pair[0].pods[0].expendability())
        # The descheduler settles which pods count before it evicts any.
        counted = [(family, self._evictable(family, placed)) for family, placed in crowded]
        for family, by_node in counted:
            total = sum(map(len, by_node.values()))
            for node in sorted(by_node):
                if len(by_node[node]) > self._share(family, total):
                    self.turn.evictor.attempt(partial(self._thin, family, node, by_node[node], total))

    def _evictable(self, family: _Family, placed: dict[int, list[Pod]]) -> dict[int, list[Pod]]:
        """Keep the pods that count, and report those that would be duplicates if they did."""
        turn, total = self.turn, sum(map(len, placed.values()))
        evictable = {}
        for node, pods in placed.items():
            refusals = {
                pod: turn.protection(pod) or (None if turn.safe else turn.misfit(pod)) for pod in pods
            }
            evictable[node] = [pod for pod in pods if not refusals[pod]]
            held = [(pod, refusal) for pod, refusal in refusals.items() if refusal and turn.sees(pod)]
            for pod, refusal in held[: max(0, len(pods) - self._share(family, total))]:
                turn.block(pod, self._reason(family, pod, len(pods), total), refusal)
        return evictable

    def _thin(self, family: _Family, node: int, pods: list[Pod], total: int) -> None:
        turn = self.turn
        remaining = [pod for pod in pods if self.cluster.node_of(pod) == node]
        excess = len(remaining) - self._share(family, total)
        for pod in sorted(filter(turn.sees, remaining), key=lambda pod: (pod.expendability(), pod.ready)):
            if excess <= 0:
                return
            evicted = turn.evict(pod, self._reason(family, pod, len(pods), total), self._still_crowded)
            if turn.must_wait:
                return
            # Only a safe plan goes on to try a sibling.
            excess -= evicted or not turn.safe

    def _reason(self, family: _Family, pod: Pod, count: int, total: int) -> str:
        owner, nodes = pod.template.owners[0], self._eligible_nodes(family)
        return (
            f"{pod.node_name} has {count} of the {total} pods of {owner.kind} {owner.name}; "
            f"over {nodes} eligible nodes, an even share is {self._share(family, total)}"
        )

    def _crowding(self, move: Move) -> tuple[bool, bool]:
        """Tell whether the pod is a duplicate at home, and whether it could be one where it lands."""
        family = self._families.get(move.pod.template)
        if family is None or len(family.pods) < 2:
            return False, False
        nodes = self.cluster.nodes_of(indexes(family.pods))
        counts = np.bincount(nodes, minlength=self.cluster.nodes.count)
        share = self._share(family, 1 + int(np.count_nonzero(self.turn.active[nodes])))
        return counts[move.pod.home] >= share, counts[move.targets].max() >= share

    def _still_crowded(self, move: Move) -> str | None:
        return "It would be a duplicate where it lands, too" if self._crowding(move)[1] else None

    def harm(self, move: Move) -> str | None:
        before, after = self._crowding(move)
        return "It would become a duplicate where it lands" if after and not before else None

    def why_idle(self) -> str:
        return "No node holds more than an even share of any owner's pods"

    def why_spared(self, pod: Pod) -> str:
        family = self._families.get(pod.template)
        if family is None:
            return "It has no owner of a kind that is checked"
        placed = self._placed(family)
        count, total = len(placed[pod.home]), sum(map(len, placed.values()))
        tail = "; others go first" if count > self._share(family, total) else ""
        return self._reason(family, pod, count, total) + tail
