"""One way through a pool: the nodes in batches, each emptied and removed before the next begins."""

from collections import deque
from dataclasses import dataclass

from app.planning.rotation.pool import NodeBlocker, RotatedPool
from app.planning.simulation.actions import AddNode, Cordon, RemoveNode, SchedulePending
from app.planning.simulation.blockers import Blocker
from app.planning.simulation.drain import by_size, choosiest_first, drain_in_best_order, move_all
from app.planning.snapshot.model import Pod

Skipped = dict[int, list[NodeBlocker]]


@dataclass(frozen=True)
class Tactics:
    max_surge: int
    # Old nodes take pods during so many batches, and those pods move twice. Then all are cordoned.
    open_batches: int = 0
    alone: frozenset[int] = frozenset()  # nodes that do not share their new node with a batch
    avoids_ties: bool = False


class Rollout:
    def __init__(self, pool: RotatedPool, tactics: Tactics, nodes: list[int]) -> None:
        self._pool, self._simulation, self._tactics, self._nodes = pool, pool.simulation, tactics, nodes
        self._spare = tactics.max_surge  # less the nodes by which the pool has grown
        self._batches = 0
        self._skipped: Skipped = {}

    def run(self) -> Skipped:
        """Take the actions. A node that cannot be emptied is tried again once others have been replaced."""
        waiting = self._nodes
        if not self._tactics.open_batches:
            self._cordon(waiting)
        self._simulation.apply(SchedulePending())
        while waiting:
            before = self._batches
            self._take_in_batches(waiting, is_first_round=not before and not self._skipped)
            if self._batches == before and self._spare > 1:
                self._grow()
            waiting = list(self._skipped) if self._batches > before else []
        self._simulation.apply(SchedulePending())
        return self._skipped

    def _take_in_batches(self, nodes: list[int], *, is_first_round: bool) -> None:
        size = self._spare + self._pool.options.max_unavailable_nodes if is_first_round else 1
        batches, alone = deque[list[int]](), self._tactics.alone
        for start in range(0, len(nodes), size):
            batch = nodes[start : start + size]
            batches += ([node] for node in batch if node in alone)
            batches += filter(None, [[node for node in batch if node not in alone]])
        while batches:
            batch = batches.popleft()
            early = [(node, self._pool.successors[node][0]) for node in batch[: self._spare]]
            if not self._replace(batch, early) and (half := len(batch) // 2):
                batches.extendleft([batch[half:], batch[:half]])

    def _grow(self) -> None:
        """Give a node several smaller ones, as far as the surge allows. The pool keeps them."""
        for node in list(self._skipped):
            successors = self._pool.successors[node]
            for count in range(1, min(len(successors), self._spare) + 1):
                if self._replace([node], [(node, new) for new in successors[:count]]):
                    self._spare -= count - 1
                    break

    def _replace(self, batch: list[int], early: list[tuple[int, int]]) -> bool:
        """Replace all of the batch or none. `early` pairs old nodes with the new ones that come first."""
        simulation, served = self._simulation, {node for node, _ in early}
        with simulation.trial() as trial:
            simulation.apply_all(AddNode(new, for_node=node) for node, new in early)
            self._cordon(batch)
            blocked = self._empty(batch)
            found = [NodeBlocker(blocker, pod) for pod, blocker in blocked.items()]
            if not found:
                removals = (RemoveNode(node, at_once=True, for_node=node) for node in batch)
                found = [NodeBlocker(blocker) for blocker in simulation.apply_all(removals).values()]
            if found:
                if len(batch) == 1:
                    self._skipped[batch[0]] = found
                return False
            late = (node for node in batch if node not in served)
            simulation.apply_all(AddNode(self._pool.successors[node][0], for_node=node) for node in late)
            trial.keep()
        for node in batch:
            self._skipped.pop(node, None)
        self._batches += 1
        if self._batches == self._tactics.open_batches:
            self._cordon(self._nodes)
        return True

    def _cordon(self, nodes: list[int]) -> None:
        leaving = self._simulation.leaving
        self._simulation.apply_all([Cordon(node, True, for_node=node) for node in nodes if not leaving[node]])

    def _empty(self, batch: list[int]) -> dict[Pod, Blocker]:
        """Return the pods that stay, if no order moves them all."""
        simulation, evictions = self._simulation, self._pool.evictions(batch)
        if self._tactics.avoids_ties and not (best := drain_in_best_order(simulation, evictions)).blocked:
            simulation.repeat(best.steps)
            return {}
        with simulation.trial() as trial:
            if not move_all(simulation, evictions):
                trial.keep()
                return {}
        return move_all(simulation, choosiest_first(simulation, by_size(evictions)))
