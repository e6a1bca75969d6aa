from collections.abc import Iterator
from functools import partial

import numpy as np

from app.planning.cluster.nodes import Indexes
from app.planning.eviction.actions import LATER, Move, MoveCheck
from app.planning.snapshot.model import Pod
from app.planning.strategies.balance.skew import Constraint
from app.planning.strategies.balance.topology_spread import SpreadArgs, TopologySpread
from app.planning.strategies.safe.base import SafeStrategy


class SafeTopologySpread(SafeStrategy[SpreadArgs], TopologySpread):
    def run(self) -> None:
        for constraint in self._skewed():
            self.handle.attempt(partial(self._improve, constraint, partial(_no_closer, constraint)))

    def _improve(self, constraint: Constraint, check: MoveCheck) -> None:
        """Move one pod at a time, each time from the fullest domain and the fullest node in it."""
        handle, tried = self.handle, set[Pod]()
        while True:
            for pod, reason in self._crowded(constraint):
                if pod in tried:
                    continue
                tried.add(pod)
                if (refusal := handle.evict(pod, reason, check)) is None:
                    break
                if refusal is LATER:
                    return
            else:
                return

    def _crowded(self, constraint: Constraint) -> Iterator[tuple[Pod, str]]:
        counts, present = constraint.counts()
        if not present.any():
            return
        if counts.max() - (least := int(counts[present].min())) <= constraint.spread.max_skew:
            return
        members = constraint.members[self.cluster.location[constraint.members] >= 0]
        nodes = self.cluster.location[members]
        domains = constraint.domains.of_node[nodes]
        order = np.lexsort((nodes, -np.bincount(nodes)[nodes], -counts[domains]))
        for index, domain in zip(members[order].tolist(), domains[order].tolist(), strict=True):
            if (count := counts.item(domain)) - least <= constraint.spread.max_skew:
                return
            if self.handle.sees(pod := self.cluster.snapshot.pods[index]):
                yield pod, constraint.describe(domain, count, least)

    def harm(self, move: Move) -> str | None:
        for constraint in self._selecting.matching(move.pod.template):
            if _extra_moves(constraint, move) > 0:
                return f"It would unbalance the spread over {constraint.spread.topology_key}"
        return None


def _no_closer(constraint: Constraint, move: Move) -> str | None:
    if _extra_moves(constraint, move) < 0:
        return None
    return f"Where it would land, the spread over {constraint.spread.topology_key} gets no better"


def _extra_moves(constraint: Constraint, move: Move) -> int:
    """Return how many more moves the constraint would need after this one, at worst."""
    counts, present = constraint.counts()
    eligible, domain = constraint.eligible_nodes(), constraint.domains.of_node

    def needed_with_pod_on(node: int) -> int:
        after = counts.copy()
        after[domain[node]] += eligible[node]
        return _moves_to_balance(after[present], constraint.spread.max_skew)

    worst = int(move.targets[counts[domain[move.targets]].argmax()])
    return needed_with_pod_on(worst) - needed_with_pod_on(move.pod.home)


def _moves_to_balance(counts: Indexes, max_skew: int) -> int:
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
