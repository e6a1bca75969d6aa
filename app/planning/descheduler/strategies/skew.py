"""How the pods of one spread constraint lie over its domains, and what a move does to that."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.planning.cluster.groups import PodGroup
from app.planning.cluster.nodes import Domains, Indexes, Mask, highest, lowest
from app.planning.cluster.state import Cluster
from app.planning.scheduler.spread import Inclusion
from app.planning.simulation.actions import Move
from app.planning.snapshot.model import Spread, Template


class CountedNodes(NamedTuple):
    """Where a constraint counts pods. Many constraints share one."""

    nodes: Mask
    counted: Indexes  # `Domains.of_place`, with the other nodes in domain 0
    present: Mask  # the domains that have one of the nodes


def counted_nodes(
    cluster: Cluster, active: Mask, key: str, inclusion: Inclusion, _version: int
) -> CountedNodes:
    domains = cluster.nodes.domains(key)
    nodes = inclusion.nodes(cluster) & active & domains.labelled
    return CountedNodes(nodes, domains.counting(nodes), domains.having(nodes))


@dataclass(eq=False)
class Constraint:
    cluster: Cluster
    spread: Spread
    scope_at: Callable[[int], CountedNodes]  # by the cluster's `node_version`
    members: Indexes
    carriers: list[Template]  # the templates that have it; they agree on which nodes count

    @cached_property
    def domains(self) -> Domains:
        return self.cluster.nodes.domains(self.spread.topology_key)

    @cached_property
    def group(self) -> PodGroup:
        return self.cluster.groups.of_spread(self.carriers[0].namespace, self.spread.selector)

    def may_be_skewed(self) -> bool:
        """A quick test: is there a domain with more than `maxSkew` pods at all?"""
        if len(self.members) <= self.spread.max_skew:
            return False
        counts = Counter(self.domains.of_node[self.cluster.nodes_of(self.members)].tolist())
        return max(counts.values(), default=0) > self.spread.max_skew

    def counts(self) -> tuple[Indexes, CountedNodes]:
        """Return the pods in each domain, as the scheduler sees them."""
        scope = self.scope_at(self.cluster.node_version)
        return self.cluster.groups.count_by_domain(self.group, self.domains, scope.counted), scope

    def describe(self, domain: int, count: int, least: int) -> str:
        spread = self.spread
        return (
            f"{spread.topology_key}={self.domains.names[domain]} has {count} matching pods and the emptiest "
            f"domain {least}: a skew of {count - least}, where maxSkew is {spread.max_skew}"
        )

    def is_helped_by(self, move: Move) -> bool:
        return self._changes_moves_needed(move, -1)

    def is_harmed_by(self, move: Move) -> bool:
        return self._changes_moves_needed(move, 1)

    def _changes_moves_needed(self, move: Move, sign: int) -> bool:
        """Judge the move by the fullest domain that it may lead to."""
        counts, (_, counted, present) = self.counts()
        targets = move.targets
        worst = counts.take(self.domains.of_node.take(targets)).argmax() if len(targets) > 1 else 0
        source, target = counted.item(move.source), counted.item(targets.item(worst))
        before, after = (counts.item(source) if source else None), (counts.item(target) if target else None)
        # A move to a fuller domain cannot help, and one to an emptier domain cannot harm.
        if before == after or (before is not None and after is not None and (after - before) * sign < 0):
            return False
        sizes = counts.compress(present)
        return added_moves(sizes, before, after, self.spread.max_skew) * sign > 0


def added_moves(sizes: Indexes, before: int | None, after: int | None, max_skew: int) -> int:
    """Return how many more moves it takes to leave no two domains more than `max_skew` apart.

    A pod, which is not among the `sizes`, goes from a domain of the size `before` to one of the size `after`.
    None is a node that does not count. Unlike the skew itself, the number of moves falls with every useful
    one, even while several domains share the maximum.
    """
    least, domains = lowest(sizes), len(sizes)
    if highest(sizes) - least < max_skew:
        return 0
    total = int(sizes.sum()) - least * domains
    average = total // domains
    # So many pods would bring every domain up to each level above the least.
    lacks = np.bincount(sizes - (least - 1), minlength=average + max_skew + 2).cumsum().cumsum()
    options: list[tuple[int, int, int]] = []  # each floor, with the pods too many and too few for it
    for floor in range(max(0, average - max_skew), average + 2):
        ceiling = floor + max_skew
        surplus = lacks.item(ceiling) + total - ceiling * domains
        options.append((least + floor, surplus, lacks.item(floor)))

    def needed(size: int | None) -> int:
        if size is None:
            return min([max(surplus, lack) for _, surplus, lack in options])
        return min(
            [max(surplus + (size >= low + max_skew), lack - (size < low)) for low, surplus, lack in options]
        )

    return needed(after) - needed(before)
