"""Choose nodes within linear limits, with HiGHS. Its work is bounded by counts, so that answers repeat."""

from collections.abc import Sequence
from typing import NamedTuple

import highspy
import numpy as np

from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.consolidation.bound.limits import Limit

_MOST_WHOLE_NODES = 150  # with more candidates, nodes may be split: rounding then loses under a percent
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
        shares = np.zeros(len(values))
        if not candidates.any():
            return Solution(candidates if (extra_most >= 0).all() else None, 0)
        while True:
            costs = np.vstack([self._costs[self._active], extra_costs])[:, candidates]
            most = np.concatenate([self._most[self._active], extra_most])
            found, bound = _solve(values[candidates] / unit, costs, most, effort)
            if found is None:
                return Solution(None, bound * unit)
            shares[candidates] = found
            if not (broken := [each for each in self._broken(shares).tolist() if each not in self._active]):
                return Solution(shares > 0.999, bound * unit)
            self._active += broken[:_LIMITS_A_ROUND]

    def _broken(self, shares: Floats) -> Indexes:
        """Return the limits that are exceeded, the worst first."""
        excess = (self._costs @ shares - self._most) / self._most.clip(_SCALE)
        return np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 1e-9)]


def _scaled(limits: Sequence[Limit], nodes: int) -> tuple[Floats, Floats]:
    costs = np.array([limit.costs for limit in limits], dtype=float).reshape(len(limits), nodes)
    largest = np.abs(costs).max(axis=1, initial=0)
    units = np.where(largest > 0, largest / _SCALE, 1)
    return costs / units[:, None], np.array([limit.most for limit in limits]) / units


def _solve(values: Floats, costs: Floats, most: Floats, effort: Effort) -> tuple[Floats | None, float]:
    """Return the share of each node that is chosen, if a solution is found, and a bound on its value."""
    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    rows, count = costs.shape
    for name, setting in {**_SETTINGS, "mip_max_nodes": effort.branches, "mip_rel_gap": effort.gap}.items():
        highs.setOptionValue(name, setting)
    columns, is_whole = np.arange(count, dtype=np.int32), count <= _MOST_WHOLE_NODES
    highs.addVars(count, np.zeros(count), np.ones(count))
    highs.changeColsCost(count, columns, -values)
    highs.changeColsIntegrality(count, columns, np.full(count, is_whole, dtype=np.uint8))
    starts = np.arange(rows, dtype=np.int32) * count
    highs.addRows(
        rows, np.full(rows, -np.inf), most, costs.size, starts, np.tile(columns, rows), costs.ravel()
    )
    highs.run()
    info, solution = highs.getInfo(), highs.getSolution()
    is_found = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
    if is_whole:
        bound = -info.mip_dual_bound
    else:  # any prices of the limits give a bound, however exactly the solver has worked
        prices = (-np.array(solution.row_dual)).clip(0)
        bound = prices @ most + (values - prices @ costs).clip(0).sum()
    return np.array(solution.col_value) if is_found else None, min(bound, values.clip(0).sum())
