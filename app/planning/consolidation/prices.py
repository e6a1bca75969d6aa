"""What each node is worth removing: exactly for the reply, and as floats for the solver."""

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

import numpy as np

from app.planning.cluster.nodes import Floats, Mask
from app.planning.report.reply import Saving
from app.planning.report.saving import UnitRates, hourly_price, monthly_saving, saving_for
from app.planning.snapshot.model import Node

_SOLVER_ERROR = 1e-8  # as a fraction of the bound


class NodePrices:
    """Hourly prices. If a node that could be removed has none, every node counts as 1 instead."""

    def __init__(
        self, nodes: list[Node], candidates: Mask, prices: Mapping[str, Decimal], rates: UnitRates | None
    ) -> None:
        hourly = [hourly_price(node, prices, rates) for node in nodes]
        self.is_priced: Mask = np.array([price is not None for price in hourly], dtype=bool)
        self.are_known = bool(self.is_priced[candidates].all() and self.is_priced.any())
        self.exact = [Fraction((price or 0) if self.are_known else 1) for price in hourly]
        self.floats: Floats = np.array(self.exact, dtype=float)
        self._nodes, self._prices, self._rates = nodes, prices, rates

    def total(self, nodes: Mask) -> Fraction:
        return sum((self.exact[node] for node in np.flatnonzero(nodes)), Fraction(0))

    def round_bound(self, bound: float, nodes: Mask) -> Fraction:
        """Any saving is a multiple of the greatest common divisor of the prices, so round down to one."""
        prices = {self.exact[node] for node in np.flatnonzero(nodes)}
        divisor = Fraction(
            math.gcd(*(price.numerator for price in prices)),
            math.lcm(*(price.denominator for price in prices)),
        )
        return divisor and min(Fraction(bound * (1 + _SOLVER_ERROR)) // divisor * divisor, self.total(nodes))

    def monthly(self, hourly: Fraction, nodes: Mask) -> Saving | None:
        """Return an amount that comes from the prices of these nodes, as a saving is written."""
        if not (self.are_known and self.is_priced[nodes].all()):
            return None
        return saving_for(
            hourly, [self._nodes[node] for node in np.flatnonzero(nodes)], self._prices, self._rates
        )

    def monthly_cost(self, node: int) -> str | None:
        saving = monthly_saving([self._nodes[node]], self._prices, self._rates, [])
        return saving.amount if saving else None
