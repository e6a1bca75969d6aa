"""How the pods of one spread constraint lie over its domains."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from app.planning.cluster.nodes import Domains, Indexes, Mask
from app.planning.cluster.state import Cluster
from app.planning.eviction.evictor import Move
from app.planning.scheduler.spread import included_nodes
from app.planning.snapshot.model import Spread, Template


@dataclass(eq=False, slots=True)
class Constraint:
    cluster: Cluster
    active: Mask
    spread: Spread
    members: Indexes
    carriers: list[Template]  # the templates that have it; they agree on which nodes count

    @property
    def domains(self) -> Domains:
        return self.cluster.nodes.domains(self.spread.topology_key)

    def eligible_nodes(self) -> Mask:
        return (
            included_nodes(self.cluster, self.carriers[0], self.spread) & self.active & self.domains.labelled
        )

    def may_be_skewed(self) -> bool:
        """A quick test: is there a domain with more than `maxSkew` pods at all?"""
        if len(self.members) <= self.spread.max_skew:
            return False
        counts = Counter(self.domains.of_node[self.cluster.nodes_of(self.members)].tolist())
        return max(counts.values(), default=0) > self.spread.max_skew

    def counts(self) -> tuple[Indexes, Mask]:
        """Return the pods in each domain and which domains count, as the scheduler sees them."""
        return self.domains.tally(self.cluster.nodes_of(self.members), self.eligible_nodes())

    def change(self, move: Move) -> int:
        """Return how many more moves the constraint would need after this one, at worst."""
        counts, present = self.counts()
        eligible, domain = self.eligible_nodes(), self.domains.of_node

        def needed_with_pod_on(node: int) -> int:
            after = counts.copy()
            after[domain[node]] += eligible[node]
            return moves_to_balance(after[present], self.spread.max_skew)

        worst = int(move.targets[counts[domain[move.targets]].argmax()])
        return needed_with_pod_on(worst) - needed_with_pod_on(move.pod.home)

    def describe(self, domain: int, count: int, least: int) -> str:
        spread = self.spread
        return (
            f"{spread.topology_key}={self.domains.names[domain]} has {count} matching pods and the emptiest "
            f"domain {least}: a skew of {count - least}, where maxSkew is {spread.max_skew}"
        )


def moves_to_balance(counts: Indexes, max_skew: int) -> int:
    """Return the fewest moves that leave no two domains more than `max_skew` apart.

    Unlike the skew itself, this falls with every useful move, even while several domains share the maximum.
    """
    if not len(counts) or counts.max() - counts.min() <= max_skew:
        return 0
    sizes = [(size, times) for size, times in enumerate(np.bincount(counts).tolist()) if times]
    average = int(counts.sum()) // len(counts)
    return min(
        max(
            sum(times * max(0, size - floor - max_skew) for size, times in sizes),
            sum(times * max(0, floor - size) for size, times in sizes),
        )
        for floor in range(max(0, average - max_skew), average + 1)
    )
