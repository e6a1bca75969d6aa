"""One request's problem: which nodes may go, within which limits, and the most that could be saved."""

from datetime import datetime
from fractions import Fraction
from functools import cache

import numpy as np

from app.planning.cluster.nodes import Mask
from app.planning.cluster.state import Cluster
from app.planning.consolidation.bound.limits import Limit, capacity_limits, survival_limits
from app.planning.consolidation.bound.packing import read_packing
from app.planning.consolidation.bound.solver import Effort, Solver
from app.planning.consolidation.drain.simulation import Simulation
from app.planning.consolidation.drain.survival import Survival
from app.planning.consolidation.options import ConsolidationOptions
from app.planning.consolidation.pins import find_pins
from app.planning.consolidation.prices import NodePrices
from app.planning.report.saving import UnitRates

_EFFORT = Effort(branches=300, gap=0)


class Problem:
    def __init__(
        self, cluster: Cluster, options: ConsolidationOptions, now: datetime, rates: UnitRates | None
    ) -> None:
        self.options = options
        self.simulation = simulation = Simulation(cluster, options)
        self.packing = packing = read_packing(simulation)
        self.pins = find_pins(simulation, packing, options, now)
        self.candidates: Mask = np.array([not pins for pins in self.pins], dtype=bool)
        self.prices = NodePrices(cluster.snapshot.nodes, self.candidates, options.node_prices, rates)
        self.survival = Survival(simulation, options.survive) if options.survive else None
        self._capacity_limits = cache(lambda max_fill: capacity_limits(cluster, packing, max_fill))
        self._survival_limits = (
            list(survival_limits(cluster, packing, self.survival)) if self.survival else []
        )
        self.bound = self.bound_for(self.candidates, options)

    def limits(self, options: ConsolidationOptions) -> list[Limit]:
        """Return the limits that every plan with these options obeys."""
        limits = [
            *self._capacity_limits(options.max_fill),
            *(self._survival_limits if options.survive else ()),
        ]
        if options.max_evictions is not None:
            limits.append(Limit(self.packing.counts.astype(float), options.max_evictions))
        return limits

    def could_join(self, removed: Mask, options: ConsolidationOptions) -> Mask:
        """Return the nodes of which any one could be removed too, as far as the limits tell."""
        allowed = ~removed
        for costs, most in self.limits(options):
            allowed &= costs <= most - costs @ removed
        return allowed

    def bound_for(self, candidates: Mask, options: ConsolidationOptions) -> Fraction:
        """Return the most that a plan can save an hour, if it moves only the pods of removed nodes."""
        solver = Solver(self.limits(options), len(candidates))
        return self.prices.round_bound(
            solver.maximize(self.prices.floats, candidates, _EFFORT).bound, candidates
        )
