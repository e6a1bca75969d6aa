"""Find the rollout that replaces the most nodes with the fewest evictions, and the least surge for one."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

from app.planning.rotation.pool import NodeBlocker, RotatedPool
from app.planning.rotation.rollout import Rollout, Skipped, Tactics
from app.planning.simulation.actions import AddNode
from app.planning.simulation.assurance import Assurance, conclude
from app.planning.simulation.blockers import Cause
from app.planning.simulation.simulation import Step

# A search starts no further plan past so many simulated placements, of about 0.2 ms each. They allow every
# try on a pool of a few nodes, and the three or four plans that large generated fleets have needed.
_PLACEMENTS, _PLACEMENTS_A_POD = 8_000, 15
_COST_OF_AVOIDING_TIES = 3  # in plans that do not; generated fleets took one to six
_RETRIES = 4  # each is a whole plan, and on generated fleets settles about half of what is left


class Rotation(NamedTuple):
    """`Simulation.repeat` takes its steps."""

    steps: list[Step]
    assurance: Assurance
    skipped: Skipped  # of the pool's candidates
    evictions: int
    growth: int  # of the number of nodes
    lost_to_ties: frozenset[int]

    def shortfall(self) -> tuple[int, int]:
        return len(self.skipped), self.evictions


class RotationSearch:
    def __init__(self, pool: RotatedPool) -> None:
        self._pool, self._simulation = pool, pool.simulation
        self._most_surge = sum(len(pool.successors[node]) for node in pool.candidates)
        pods = sum(len(self._simulation.cluster.residents[node]) for node in pool.candidates)
        self._limit = self._allowance = _PLACEMENTS + _PLACEMENTS_A_POD * pods
        self.best = cache(self._find_best)

    def least_surge(self) -> tuple[int, int]:
        """Return the least maxSurge that replaces as many nodes as any does, and how many that is."""
        options = self._pool.options
        lowest, given = 0 if options.max_unavailable_nodes else 1, options.max_surge

        def skips(surge: int) -> int:
            return len(self.best(surge).skipped)

        fewest, enough = skips(given), given
        self._limit = self._simulation.placements + self._allowance
        if fewest and self._most_surge > given and skips(self._most_surge) < fewest:
            fewest, enough, lowest = skips(self._most_surge), self._most_surge, given + 1
        # The surge has to cover the pool's growth, and the new nodes that come for one old node.
        growth = self.best(enough).growth
        guesses = [growth + 1, growth + self._pool.most_successors]
        while lowest < enough and (guesses or self._may_go_on()):
            surge = min(max(guesses.pop(0), lowest), enough - 1) if guesses else (lowest + enough) // 2
            lowest, enough = (lowest, surge) if skips(surge) <= fewest else (surge + 1, enough)
        return enough, len(self._pool.candidates) - skips(enough)

    def _may_go_on(self, cost: int = 0) -> bool:
        return self._simulation.placements + cost < self._limit

    def _find_best(self, max_surge: int) -> Rotation:
        """Each pod moves once if all old nodes are cordoned first. Failing that, they stay open a while."""
        count = len(self._pool.candidates)
        closed = self._assured(Tactics(max_surge))
        if not closed.skipped or (max_surge and not self._may_go_on()):
            return closed
        left_open = self._assured(Tactics(max_surge, open_batches=count))
        tried, batches = [closed, left_open], 1
        while batches < count and len(tried[0].skipped) > len(left_open.skipped) and self._may_go_on():
            tried.insert(0, self._assured(Tactics(max_surge, batches)))
            batches *= 2
        best = min(tried, key=Rotation.shortfall)
        # That a pod finds the old nodes cordoned says little about what it lacks.
        return best._replace(
            skipped={node: left_open.skipped.get(node, why) for node, why in best.skipped.items()}
        )

    def _assured(self, tactics: Tactics) -> Rotation:
        """Take alone the nodes whose pods a tie could strand and, if that does not do, every node."""
        everyone = frozenset(self._pool.candidates)
        at_once = tactics.max_surge + self._pool.options.max_unavailable_nodes
        if self._pool.most_successors > 1 or at_once == 1:
            tactics = replace(tactics, alone=everyone)  # onto a smaller type, the surge is kept for growth
        before = self._simulation.placements
        tried = [self._roll_out(tactics)]
        cost = _COST_OF_AVOIDING_TIES * (self._simulation.placements - before)
        for _ in range(_RETRIES):
            if not tried[-1].lost_to_ties <= tactics.alone and self._may_go_on():
                tactics = replace(tactics, alone=tactics.alone | tried[-1].lost_to_ties)
                tried.append(self._roll_out(tactics))
        if tried[-1].lost_to_ties and (tactics.alone != everyone or self._may_go_on(cost)):
            tried.append(self._roll_out(replace(tactics, alone=everyone, avoids_ties=True)))
        return min(tried, key=Rotation.shortfall)

    def _roll_out(self, tactics: Tactics) -> Rotation:
        """Leave the simulation as it was at the start."""
        simulation, nodes = self._simulation, self._pool.candidates
        skipped: Skipped = {}
        # A node that is skipped must not be cordoned, and that changes where the others' pods land.
        while failed := Rollout(self._pool, tactics, nodes).run():
            skipped |= failed
            nodes = [node for node in nodes if node not in failed]
            simulation.cluster.rewind()
        assurance = conclude(simulation)
        dropped: Skipped = {node: [] for node in set(nodes).difference(simulation.removed_nodes())}
        for eviction, blocker in simulation.blocked.values():
            if eviction.for_node in dropped and blocker.cause is not Cause.NOT_EMPTY:
                dropped[eviction.for_node].append(NodeBlocker(blocker, eviction.pod))
        for node, found in dropped.items():
            skipped[node] = found or [NodeBlocker(simulation.kept.get(node, Cause.UNSURE()))]
        evictions = sum(1 for _ in simulation.evictions())
        steps = simulation.steps.copy()
        growth = sum(isinstance(step.action, AddNode) for step in steps) - len(nodes) + len(dropped)
        result = Rotation(steps, assurance, skipped, evictions, growth, frozenset(dropped))
        simulation.cluster.rewind()
        simulation.blocked.clear()
        simulation.kept.clear()
        return result
