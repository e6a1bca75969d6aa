"""Choose nodes within linear limits, with HiGHS. Its work is bounded by counts, so that answers repeat."""

from collections.abc import Sequence
from typing import NamedTuple

import highspy
import numpy as np

from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.consolidation.bound.limits import Limit

_MOST_WHOLE_NODES = 150  # with more candidates, the bound lets nodes be split
_DOUBTFUL_NODES = 60
_SCALE = 1000.0  # the largest value and the largest cost, so that the solver's tolerances are negligible
_LIMITS_A_ROUND = 4
_SETTINGS: dict[str, bool | int | str] = {
    "output_flag": False,
    "threads": 1,
    # On problems this small, these cost more than they save.
    "presolve": "off",
    "mip_detect_symmetry": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


class Effort(NamedTuple):
    branches: int
    gap: float  # stop this near the best, as a fraction


class Solution(NamedTuple):
    nodes: Mask | None  # the best set found, if any
    bound: float  # no set within the limits has a higher value


class Solver:
    """Most limits never bind, so each is given to HiGHS only after a solution has broken it."""

    def __init__(self, limits: Sequence[Limit], nodes: int) -> None:
        self._costs, self._most = _scaled(limits, nodes)
        self._active: list[int] = []

    def maximize(
        self, values: Floats, candidates: Mask, effort: Effort, also: Sequence[Limit] = ()
    ) -> Solution:
        extra_costs, extra_most = _scaled(also, len(values))
        unit = np.abs(values[candidates]).max(initial=0) / _SCALE or 1
        chosen = np.zeros_like(candidates)
        if not candidates.any():
            return Solution(candidates if (extra_most >= 0).all() else None, 0)
        while True:
            costs = np.vstack([self._costs[self._active], extra_costs])[:, candidates]
            most = np.concatenate([self._most[self._active], extra_most])
            found, bound = _solve(values[candidates] / unit, costs, most, effort)
            if found is None:
                return Solution(None, bound * unit)
            chosen[candidates] = found
            if not (broken := [each for each in self._broken(chosen).tolist() if each not in self._active]):
                return Solution(chosen, bound * unit)
            self._active += broken[:_LIMITS_A_ROUND]

    def _broken(self, nodes: Mask) -> Indexes:
        """Return the limits that are exceeded, the worst first."""
        excess = (self._costs @ nodes - self._most) / self._most.clip(_SCALE)
        return np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 1e-9)]


def _scaled(limits: Sequence[Limit], nodes: int) -> tuple[Floats, Floats]:
    costs = np.array([limit.costs for limit in limits], dtype=float).reshape(len(limits), nodes)
    largest = np.abs(costs).max(axis=1, initial=0)
    units = np.where(largest > 0, largest / _SCALE, 1)
    return costs / units[:, None], np.array([limit.most for limit in limits]) / units


def _solve(values: Floats, costs: Floats, most: Floats, effort: Effort) -> tuple[Mask | None, float]:
    """Return the nodes chosen, if a solution is found, and a bound on the value of any solution."""
    if len(values) <= _MOST_WHOLE_NODES:
        return _solve_whole(values, costs, most, effort)
    # Let nodes be split, to get a price for each limit. Any prices give a valid bound, however inexact.
    split = _run(values, costs, most, None).getSolution()
    prices, shares = (-np.array(split.row_dual)).clip(0), np.array(split.col_value).round(6)
    gains = values - prices @ costs
    bound = prices @ most + gains.clip(0).sum()
    # Decide again on the nodes that were split, and on those that come nearest to breaking even.
    doubtful = np.lexsort([np.abs(gains), shares % 1 == 0])[:_DOUBTFUL_NODES]
    chosen = shares == 1
    chosen[doubtful] = False
    found, _ = _solve_whole(values[doubtful], costs[:, doubtful], most - costs @ chosen, effort)
    if found is None:
        return None, bound
    chosen[doubtful] = found
    return chosen, bound


def _solve_whole(values: Floats, costs: Floats, most: Floats, effort: Effort) -> tuple[Mask | None, float]:
    highs = _run(values, costs, most, effort)
    info = highs.getInfo()
    is_found = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
    found = np.array(highs.getSolution().col_value) > 0.5 if is_found else None
    return found, min(-info.mip_dual_bound, values.clip(0).sum())


def _run(values: Floats, costs: Floats, most: Floats, effort: Effort | None) -> highspy.Highs:
    """Without an `effort` to spend on whole nodes, a share of a node may be chosen."""
    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    for name, setting in _SETTINGS.items():
        highs.setOptionValue(name, setting)
    rows, count = costs.shape
    columns = np.arange(count, dtype=np.int32)
    highs.addVars(count, np.zeros(count), np.ones(count))
    highs.changeColsCost(count, columns, -values)
    if effort:
        highs.changeColsIntegrality(count, columns, np.ones(count, dtype=np.uint8))
        highs.setOptionValue("mip_max_nodes", effort.branches)
        highs.setOptionValue("mip_rel_gap", effort.gap)
    starts, indexes = np.arange(rows, dtype=np.int32) * count, np.tile(columns, rows)
    highs.addRows(rows, np.full(rows, -np.inf), most, costs.size, starts, indexes, costs.ravel())
    highs.run()
    return highs
