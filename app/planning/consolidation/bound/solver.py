"""Choose nodes within linear limits, with HiGHS. Its work is bounded by counts, so that answers repeat."""

from collections.abc import Sequence
from typing import NamedTuple

import highspy
import numpy as np

from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.consolidation.bound.limits import Limit

_MOST_WHOLE_NODES = 150  # with more candidates, the bound lets nodes be split
_SCALE = 1000.0  # the largest value and the largest cost, so that the solver's tolerances are negligible
# Neither is critical: from a quarter to four times these, the saving on 500 nodes moves by 0.2% at most.
_DOUBTFUL_NODES, _LIMITS_A_ROUND = 60, 4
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
    amounts: Floats | None  # of each node in the best set found, if any
    bound: float  # no set within the limits has a higher value

    @property
    def nodes(self) -> Mask | None:
        return None if self.amounts is None else self.amounts > 0


class Solver:
    """Most limits never bind, so each is given to HiGHS only after a solution has broken it."""

    def __init__(self, limits: Sequence[Limit], least: Floats) -> None:
        """A node is chosen at most once. Its `least` is 0, or below that if copies of it can be added."""
        self._costs, self._most = _scaled(limits, len(least))
        self._least = least
        self._active: list[int] = []

    def maximize(
        self, values: Floats, candidates: Mask, effort: Effort, also: Sequence[Limit] = ()
    ) -> Solution:
        extra_costs, extra_most = _scaled(also, len(values))
        unit = np.abs(values[candidates]).max(initial=0) / _SCALE or 1
        chosen = np.zeros(len(candidates))
        if not candidates.any():
            return Solution(chosen if (extra_most >= 0).all() else None, 0)
        while True:
            costs = np.vstack([self._costs[self._active], extra_costs])[:, candidates]
            most = np.concatenate([self._most[self._active], extra_most])
            found, bound = _solve(values[candidates] / unit, self._least[candidates], costs, most, effort)
            if found is None:
                return Solution(None, bound * unit)
            chosen[candidates] = found
            if not (broken := [each for each in self._broken(chosen).tolist() if each not in self._active]):
                return Solution(chosen, bound * unit)
            self._active += broken[:_LIMITS_A_ROUND]

    def _broken(self, amounts: Floats) -> Indexes:
        """Return the limits that are exceeded, the worst first."""
        excess = (self._costs @ amounts - self._most) / self._most.clip(_SCALE)
        return np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 1e-9)]


def _scaled(limits: Sequence[Limit], nodes: int) -> tuple[Floats, Floats]:
    costs = np.array([limit.costs for limit in limits], dtype=float).reshape(len(limits), nodes)
    largest = np.abs(costs).max(axis=1, initial=0)
    units = np.where(largest > 0, largest / _SCALE, 1)
    return costs / units[:, None], np.array([limit.most for limit in limits]) / units


def _solve(values: Floats, least: Floats, costs: Floats, most: Floats, effort: Effort) -> Solution:
    if len(values) <= _MOST_WHOLE_NODES:
        return _solve_whole(values, least, costs, most, effort)
    # Let nodes be split, to get a price for each limit. Any prices give a valid bound, however inexact.
    split = _run(values, least, costs, most, None).getSolution()
    prices, chosen = (-np.array(split.row_dual)).clip(0), np.array(split.col_value).round(6)
    gains = values - prices @ costs
    bound = prices @ most + np.maximum(gains, gains * least).sum()
    # Decide again on the nodes that were split, and on those that come nearest to breaking even.
    doubtful = np.lexsort([np.abs(gains), chosen % 1 == 0])[:_DOUBTFUL_NODES]
    chosen = np.floor(chosen)
    chosen[doubtful] = 0
    left = most - costs @ chosen
    found, _ = _solve_whole(values[doubtful], least[doubtful], costs[:, doubtful], left, effort)
    if found is None:
        return Solution(None, bound)
    chosen[doubtful] = found
    return Solution(chosen, bound)


def _solve_whole(values: Floats, least: Floats, costs: Floats, most: Floats, effort: Effort) -> Solution:
    highs = _run(values, least, costs, most, effort)
    info = highs.getInfo()
    is_found = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
    found = np.array(highs.getSolution().col_value).round() if is_found else None
    return Solution(found, min(-info.mip_dual_bound, np.maximum(values, values * least).sum()))


def _run(values: Floats, least: Floats, costs: Floats, most: Floats, effort: Effort | None) -> highspy.Highs:
    """Without an `effort` to spend on whole nodes, a share of a node may be chosen."""
    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    for name, setting in _SETTINGS.items():
        highs.setOptionValue(name, setting)
    rows, count = costs.shape
    columns = np.arange(count, dtype=np.int32)
    highs.addVars(count, least, np.ones(count))
    highs.changeColsCost(count, columns, -values)
    if effort:
        highs.changeColsIntegrality(count, columns, np.ones(count, dtype=np.uint8))
        highs.setOptionValue("mip_max_nodes", effort.branches)
        highs.setOptionValue("mip_rel_gap", effort.gap)
    starts, indexes = np.arange(rows, dtype=np.int32) * count, np.tile(columns, rows)
    highs.addRows(rows, np.full(rows, -np.inf), most, costs.size, starts, indexes, costs.ravel())
    highs.run()
    return highs
