"""Search for the set of nodes that saves the most, then for the fewest evictions, then the fewest waves.

The solver proposes the easiest set that reaches a target, and the simulation decides whether it holds.
The target rises after a drain that holds, and falls back toward the best saving after one that fails.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, repeat
from typing import Self

import numpy as np

from app.planning.cluster.nodes import Mask
from app.planning.consolidation.bound.limits import Limit, keeping, survival_limits
from app.planning.consolidation.bound.solver import Effort
from app.planning.consolidation.estimates import Estimates
from app.planning.consolidation.problem import NodeProblem
from app.planning.simulation.actions import Evict, Uncordon
from app.planning.simulation.assurance import Assurance, conclude
from app.planning.simulation.blockers import Cause
from app.planning.simulation.drain import Drain, drain, drain_in_best_order, forecast_drain

# These were tuned together on the benchmark's fleets, for the share of the bound within its time limits.
_EFFORT = Effort(branches=5, gap=0.005)
_ROUNDS, _BUYING_ROUNDS = 80, 20  # with types, the solver takes five times as long for each
# The budget in simulated placements: so many, and so many more for each pod, up to a ceiling.
_PLACEMENTS, _PLACEMENTS_A_POD, _MOST_PLACEMENTS = 9_000, 3, 50_000
# Each target is this far along the way from the best saving to the bound.
_FIRST_STEPS = (0.95, 0.92, 0.87, 0.8, 0.65, 0.5)
# Like new nodes tie, so a plan that is only tried needs wide margins, and many tries for a proof pay.
_BUYING_STEPS = (0.95, 0.92, 0.92, 0.9, 0.9, 0.87, 0.87, 0.85, 0.85, 0.8, 0.8)
_LATER_STEPS = (0.3, 0.15, 0.07)
_SMALLEST_GAIN = 1e-5  # as a share of the bound
_ORDERS = 3  # tried for one set
_NEAR_MISS = 0.015  # the share of the pods' volume that another order may yet place
_PROVABLE_NODES = 100  # a larger cluster has too many ties for a proof to be worth insisting on
_GOOD_ENOUGH = 0.9  # below this share of the bound, a plan that is only tried may replace a proved one
_SURVIVAL_TRIES = 10
_FIRST_BATCH, _SETBACK = 50, 0.7  # one node in so many; what is left of their priority after a failure
_STANDBY_NODES, _STAYING_FOR_STANDBY = 6, 5  # so many more after each failure, but at most one in so many
_BAND, _WIDER_BANDS = 1.5, (1e12, 8.0)  # see `Estimates.order`


class Search:
    """After `run`, `nodes` and `drain` are the best plan found. The cluster is left as it was."""

    def __init__(self, problem: NodeProblem, toll: float = 0) -> None:
        """Each eviction counts against the saving with the `toll`."""
        simulation, packing = problem.simulation, problem.packing
        self.problem, self._simulation, self._survival = problem, simulation, problem.survival
        self._evictions = packing.counts.astype(float)
        self._toll, self._values = toll, problem.values - toll * self._evictions
        self._candidates = problem.candidates.copy()
        self._empty = problem.candidates & (packing.counts == 0)
        self._estimates = Estimates(problem)
        certain, likely = problem.limits(), problem.likely_limits()
        if self._survival:
            likely += survival_limits(simulation.cluster, packing, self._survival, is_certain=False)
        self._solvers = [problem.solver(limits) for limits in (certain + likely, certain)]
        self._budget = min(_PLACEMENTS + _PLACEMENTS_A_POD * len(packing.pods), _MOST_PLACEMENTS)
        if self._survival:  # each try also places every pod once, in one loss or another
            self._budget += _SURVIVAL_TRIES * len(packing.pods)
        self._failed: list[Mask] = []
        self._drained_alone: dict[int, Drain] = {}
        self._is_small = int(np.count_nonzero(~problem.for_sale)) <= _PROVABLE_NODES
        self._must_prove = False
        self._avoided = np.zeros_like(self._empty)
        self._standby_count = 0
        self._worse: list[str] = []  # the losses that the latest drain did not survive
        self.refusals: set[Cause] = set()
        self.nodes: Mask = problem.for_sale.copy()
        self.standby: list[int] = []
        self.drain = Drain(assurance=Assurance(True, 0))
        self.saving = Fraction(0)

    def run(self, *, is_quick: bool = False) -> Self:
        """A quick search settles for the first plan that holds."""
        self._try(self._empty)
        if self._survival and not self._is_small:
            self._take_precautions()
        if self.problem.options.survive == "zone":
            self._grow(0.5 if is_quick else 2)
            self._budget //= 3
        self._must_prove = self._is_small and not (is_quick or self._survival)
        if self._must_prove:
            buys = self.problem.for_sale.any()
            self._save_more(iter(_BUYING_STEPS if buys else (1, *_FIRST_STEPS[:3])))
        if not self._must_prove or self.saving < self.problem.bound * _GOOD_ENOUGH:
            self._must_prove, self._failed = False, []
            self._save_more(chain(_FIRST_STEPS, _LATER_STEPS, repeat(0)), is_quick=is_quick)
        if 2 * self._avoided.sum() > self._candidates.sum() and self.saving < self.problem.bound / 2:
            self._avoided[:] = False
            self._save_more(chain(_FIRST_STEPS, _LATER_STEPS, repeat(0)), is_quick=is_quick)
        if not is_quick:
            self._must_prove = self._is_proved and self._must_prove
            self._evict_fewer()
            self._widen_waves()
        return self

    def take(self) -> Assurance:
        """Carry the best plan out in the simulation."""
        self.problem.prepare(self.nodes, self.standby)
        self._simulation.repeat(self.drain.steps)
        self._simulation.apply_all(map(Uncordon, self.standby))
        return conclude(self._simulation, self.drain.assurance)

    def worth(self, nodes: Mask) -> float:
        return float(self.problem.saving(nodes)) - self._toll * float(self._evictions @ nodes)

    def drain_alone(self, node: int) -> Drain:
        """Drain the node with all others open or, if that fails, with the empty ones removed too."""
        if node not in self._drained_alone:
            alone, empty = np.arange(len(self.nodes)) == node, self._empty & ~self.problem.for_sale
            attempt = self._run_once(alone)
            for nodes in ([alone, alone | empty] if empty.any() else [alone]) if attempt.blocked else ():
                if (other := self._in_best_order(nodes)).assurance:
                    attempt = other
                    break
            self._drained_alone[node] = attempt
        return self._drained_alone[node]

    def _rounds(self, share: float, *, until_one_holds: bool = True) -> Iterator[float]:
        """Yield how much of this share of the budget is spent, until all is and some drain has held."""
        first = self._simulation.placements
        for _ in range(int((_BUYING_ROUNDS if self.problem.for_sale.any() else _ROUNDS) * share)):
            spent = (self._simulation.placements - first) / (self._budget * share)
            if spent >= 1 and (self.drain.moved or not until_one_holds):
                return
            yield spent

    def _save_more(self, steps: Iterator[float], *, is_quick: bool = False) -> None:
        """Aim at these steps until a drain holds, and then creep upward."""
        ceiling = self._ceiling()
        for spent in self._rounds(1):
            before, step = self.worth(self.nodes), next(steps, None)
            if self.saving >= self.problem.bound or step is None:
                return
            step /= max(1, spent)  # past the budget with no plan yet, settle for less
            gain = max((ceiling - before) * step, float(self.problem.bound) * _SMALLEST_GAIN)
            if (nodes := self._propose(before + gain)) is not None:
                self._try_with_fallback(nodes)
            elif not step:
                return
            if self.worth(self.nodes) > before:
                if is_quick:
                    return
                steps = chain(_LATER_STEPS, repeat(0))

    def _grow(self, share: float) -> None:
        """Add nodes to the plan in batches, those that save the most for each eviction first.

        Whether a zone's large pods find room is partly luck, so a set that holds is built on, not replaced.
        The path does not depend on maxEvictions until it gets there.
        """
        assert self._survival
        limits, batch = self.problem.limits(), len(self.nodes) // _FIRST_BATCH + 1
        priority = self._values / (self._evictions + 1)
        for _ in self._rounds(share, until_one_holds=False):
            left = np.flatnonzero(self._candidates & ~self._avoided & self.problem.could_join(self.nodes))
            if not len(left := left[priority[left] > 0]):
                return
            # A zone that has just failed loses nothing by the removal of its own nodes.
            helps = np.isin(left, [node for zone in self._worse for node in self._survival.domains[zone]])
            added = left[np.lexsort([-priority[left], ~helps])[:batch]]
            nodes = self.nodes.copy()
            nodes[added] = True
            if any(costs @ nodes > most for costs, most in limits):
                batch = max(1, len(added) // 2)
            elif self._try(nodes).assurance:
                batch *= 2
            else:
                priority[added] *= _SETBACK
                batch = max(1, len(added) // 2)

    def _survives(self, nodes: Mask, standby: list[int]) -> bool:
        self._worse = self._survival.worse_losses(nodes, standby) if self._survival else []
        if self._worse:
            self._take_precautions()
        return not self._worse

    def _ceiling(self) -> float:
        """Return the most that is worth aiming at. For `survive`, the bound is far above that."""
        if not (self._survival or self._toll):
            return float(self.problem.bound)
        most = self._solvers[0].maximize(self._values, self._candidates & ~self._avoided, _EFFORT).bound
        return max(0.0, most - float(self._values @ self.problem.for_sale))

    def _take_precautions(self) -> None:
        """Leave alone the pods that could shift the risk, and keep more room for the pods of a lost node."""
        assert self._survival
        if not self._standby_count:
            self._avoided = self._survival.risky_nodes()
        self._standby_count += _STANDBY_NODES

    def _standby(self, nodes: Mask) -> list[int]:
        """Return staying nodes to cordon during the plan.

        The scheduler fills nodes evenly, and would leave none with room for the large pods of a lost node.
        """
        if self.problem.options.survive != "node" or not self._evictions @ nodes:
            return []
        staying = np.flatnonzero(~(nodes | self._simulation.cluster.cordoned | self.problem.for_sale))
        roomiest = staying[np.argsort(-self._estimates.intake[staying], kind="stable")]
        return sorted(roomiest[: min(self._standby_count, len(staying) // _STAYING_FOR_STANDBY)].tolist())

    def _try_with_fallback(self, nodes: Mask) -> None:
        """A large cluster has time for few rounds, so try again without the nodes of the refused pods."""
        refused = self._try(nodes).blocked
        if refused and not self._must_prove:
            rest = nodes.copy()
            rest[[pod.node for pod in refused]] = False
            if self.worth(rest) >= self.worth(nodes) * _GOOD_ENOUGH:
                self._try(rest)

    def _evict_fewer(self) -> None:
        """Among the sets that save as much, try for the fewest evictions, and then bisect."""
        worth = self.worth(self.nodes)
        as_much = [self._reaching(worth)]
        fewest = self._solvers[-1].maximize(-self._evictions, self._candidates, _EFFORT, as_much).nodes
        low = most = len(self.drain.moved) if fewest is None else int(self._evictions @ fewest)
        for _ in self._rounds(0.25):
            if low >= len(self.drain.moved):
                return
            nodes = self._propose(worth, Limit(self._evictions, most))
            if nodes is None:
                low = most + 1
            elif not self._try(nodes).assurance:
                low = min(most + 1, len(self.drain.moved) - 1)
            most = (low + len(self.drain.moved) - 1) // 2

    def _widen_waves(self) -> None:
        """Take an order in which pods of more different sizes share a wave, if it holds too."""
        for band in _WIDER_BANDS if 0 < len(self.drain.moved) < self._budget / 10 else ():
            if (attempt := self._drain(self.nodes, self.standby, band, must_prove=self._is_proved)).assurance:
                self.drain = attempt
                return

    @property
    def _is_proved(self) -> bool:
        return bool(self.drain.assurance and self.drain.assurance.proved)

    def _reaching(self, worth: float) -> Limit:
        unbought = self._values @ self.problem.for_sale
        return Limit(-self._values, -unbought - worth * (1 - _SMALLEST_GAIN / 10))

    def _propose(self, saving: float, *limits: Limit) -> Mask | None:
        """Return the easiest set that saves this much, and contains none that has failed."""
        untried = (keeping(nodes, 1) for nodes in self._failed)
        also, costs = [self._reaching(saving), *limits, *untried], self._estimates.costs()
        candidates = self._candidates & ~self._avoided
        found = (solver.maximize(-costs, candidates, _EFFORT, also).nodes for solver in self._solvers)
        return next((nodes for nodes in found if nodes is not None), None)

    def _try(self, nodes: Mask) -> Drain:
        """Keep the plan that removes these nodes, if it is better and holds. Learn from it if it fails."""
        best = self.worth(self.nodes), -len(self.drain.moved)
        if (self.worth(nodes), -(self._evictions @ nodes)) <= best:
            return Drain()
        attempt = self._in_some_order(nodes, standby := self._standby(nodes))
        # Whichever node a safe drain frees, consolidation has to free too.
        is_one_drain = np.count_nonzero(nodes & ~self._empty) == 1 and not self._survival
        if is_one_drain and not attempt.assurance and (other := self._in_best_order(nodes)).assurance:
            attempt = other
        if attempt.assurance:
            self.nodes, self.standby, self.drain = nodes, standby, attempt
            self.saving = self.problem.saving(nodes)
            return attempt
        self._failed.append(nodes)
        self.refusals |= {why.cause for why in (*attempt.blocked.values(), *attempt.kept.values())}
        if attempt.blocked:
            self._estimates.learn(nodes, attempt)
        for node in sorted({*(pod.node for pod in attempt.blocked), *attempt.kept}):
            alone = self.drain_alone(node)
            self._candidates[node] = not (alone.blocked or alone.kept)
        return attempt

    def _in_some_order(self, nodes: Mask, standby: list[int]) -> Drain:
        estimates = self._estimates
        if self._must_prove:  # avoiding ties is slow, so first see whether the set comes close
            attempt = self._run_once(nodes)
            estimates.bring_forward(attempt)
            if not estimates.is_near_miss(attempt, 2 * _NEAR_MISS):
                return attempt
        for _ in range(_ORDERS if self._is_small else 1):
            attempt = self._drain(nodes, standby, _BAND, must_prove=self._must_prove)
            estimates.bring_forward(attempt)
            if not (attempt.blocked and estimates.is_near_miss(attempt, _NEAR_MISS)):
                break
        return attempt

    def _drain(self, nodes: Mask, standby: list[int], band: float, *, must_prove: bool) -> Drain:
        with self.problem.prepared(nodes, standby) as removals:
            return drain(
                self._simulation,
                self._in_order(nodes, band),
                removals,
                must_prove=must_prove,
                preference=self._survival.shifts_the_risk if self._survival else None,
                is_acceptable=lambda: self._survives(nodes, standby),
            )

    def _in_best_order(self, nodes: Mask) -> Drain:
        with self.problem.prepared(nodes) as removals:
            return drain_in_best_order(self._simulation, self._in_order(nodes), removals)

    def _run_once(self, nodes: Mask) -> Drain:
        with self.problem.prepared(nodes) as removals:
            return forecast_drain(self._simulation, self._in_order(nodes), removals)

    def _in_order(self, nodes: Mask, band: float = _BAND) -> list[Evict]:
        return [self.problem.eviction(pod) for pod in self._estimates.order(nodes, band)]
