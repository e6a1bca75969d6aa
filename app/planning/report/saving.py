"""What the freed nodes cost a month."""

from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from typing import NamedTuple

from app.errors import Notice
from app.kube.quantity import GIB, MILLI
from app.planning.report.gaps import some
from app.planning.report.reply import Saving
from app.planning.snapshot.model import Node

_HOURS_A_MONTH = 730
_EXACT_DIGITS = 200


class UnitRates(NamedTuple):
    """A catalog's hourly rates."""

    currency: str
    minor_digits: int
    core: Decimal
    gib: Decimal
    card: Decimal
    description: str = ""


def monthly_saving(
    nodes: list[Node], prices: Mapping[str, Decimal], rates: UnitRates | None, notices: list[Notice]
) -> Saving | None:
    """Price each node from `prices`, which are hourly and by instance type, or else from its capacity."""
    if not nodes:
        return None
    unlisted = [node for node in nodes if node.instance_type not in prices]
    if unlisted and (prices or not rates):
        kinds = some(node.instance_type or f"{node.name} (no instance type)" for node in unlisted)
        instead = (
            f"the catalog's rates in {rates.currency} stand in" if rates else "no catalog rates are at hand"
        )
        message = f"nodePrices has no price for {kinds}; {instead}"
        notices.append(Notice("unpriced_nodes", message, "nodePrices"))
    if unlisted and not rates:
        return None
    hourly = sum(Fraction(hourly_price(node, prices, rates) or 0) for node in nodes)
    return saving_for(Fraction(hourly), nodes, prices, rates)


def saving_for(
    hourly: Fraction, nodes: list[Node], prices: Mapping[str, Decimal], rates: UnitRates | None
) -> Saving:
    """Write an hourly amount that comes from the prices of these nodes as a monthly one."""
    listed = sum(node.instance_type in prices for node in nodes)
    if not rates or (prices and listed == len(nodes)):
        return Saving(_monthly(hourly, 2), None, "nodePrices")
    amount = _monthly(hourly, rates.minor_digits)
    return Saving(amount, rates.currency, "mixed" if listed else "catalog", rates.description or None)


def hourly_price(node: Node, prices: Mapping[str, Decimal], rates: UnitRates | None) -> Decimal | None:
    if node.instance_type in prices:
        return prices[node.instance_type]
    with localcontext(prec=_EXACT_DIGITS):
        return _by_capacity(node, rates) if rates else None


def _by_capacity(node: Node, rates: UnitRates) -> Decimal:
    cpu, memory, cards = (node.capacity.get(name, 0) for name in ("cpu", "memory", "nvidia.com/gpu"))
    return rates.core * cpu / MILLI + rates.gib * memory / GIB + rates.card * cards


def _monthly(hourly: Fraction, digits: int) -> str:
    with localcontext(prec=_EXACT_DIGITS):
        amount = Decimal(hourly.numerator * _HOURS_A_MONTH) / hourly.denominator
        return format(amount.quantize(Decimal(10) ** -digits, ROUND_HALF_UP), "f")
