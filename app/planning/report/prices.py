"""What nodes cost. An amount has one source: the request's nodePrices, or else a catalog's rates."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from typing import NamedTuple

from app.catalogs.model import NVIDIA_GPU, Catalog
from app.catalogs.money import HOUR, MONTH, minor_digits
from app.errors import InvalidInputError, Notice, shown
from app.kube.quantity import GIB, MILLI
from app.kube.selectors import matches, parse_selector
from app.planning.node_types import NodeType
from app.planning.report.gaps import naming, some
from app.planning.report.reply import MonthlySaving
from app.planning.snapshot.model import Node

_EXACT_DIGITS = 200  # far more than a price of 36 digits times any count of nodes has


class UnitRates(NamedTuple):
    """A catalog's hourly rates."""

    currency: str
    minor_digits: int
    core: Decimal
    gib: Decimal
    card: Decimal
    description: str = ""


def unit_rates(catalog: Catalog) -> UnitRates | None:
    """Return the rates of the default families, or None if the catalog has only fixed prices."""
    cpu = next((family for family in catalog.families if family.kind == "cpu"), None)
    if cpu is None or cpu.core_rate is None or cpu.gib_rate is None:
        return None
    cards = (each for each in catalog.families if each.kind == "gpu" and each.accelerator == NVIDIA_GPU)
    card = next((family.card_rate for family in cards), None) or Decimal(0)
    scale = HOUR if catalog.rate_unit == "second" else 1
    rates = cpu.core_rate * scale, cpu.gib_rate * scale, card * scale
    return UnitRates(catalog.currency, minor_digits(catalog.currency), *rates, catalog.description)


class NodePrices:
    def __init__(
        self, given: Mapping[str, Decimal], rates: UnitRates | None, for_sale: Iterable[NodeType] = ()
    ) -> None:
        """`given` prices are for an hour, by instance type or by label selector.

        A type that is `for_sale` also prices today's nodes of that type, if its name has only one price.
        """
        offers = {(kind.name, kind.price) for kind in for_sale if kind.price is not None}
        names = Counter(name for name, _ in offers)
        self._given = {name: price for name, price in offers if names[name] == 1} | dict(given)
        self._asked, self._rates = given.keys(), None if given or offers else rates
        self._selectors = {key: parse_selector(key) for key in given if "=" in key}

    def hourly(self, node: Node) -> Fraction | None:
        if node.price is not None:
            return Fraction(node.price)
        if rates := self._rates:
            cpu, memory, cards = (node.capacity.get(name, 0) for name in ("cpu", "memory", NVIDIA_GPU))
            return (
                Fraction(rates.core) * cpu / MILLI
                + Fraction(rates.gib) * memory / GIB
                + Fraction(rates.card) * cards
            )
        key = self._best_key(node)
        return None if key is None else Fraction(self._given[key])

    def monthly(self, hourly: Fraction) -> MonthlySaving:
        rates = self._rates
        with localcontext(prec=_EXACT_DIGITS):
            exact = Decimal(hourly.numerator * MONTH // HOUR) / hourly.denominator
            amount = format(
                exact.quantize(Decimal(10) ** -(rates.minor_digits if rates else 2), ROUND_HALF_UP), "f"
            )
        if rates is None:
            return MonthlySaving(amount, None, "nodePrices")
        return MonthlySaving(amount, rates.currency, "catalog", rates.description or None)

    def cost(self, nodes: Sequence[Node], less: Sequence[Node] = ()) -> MonthlySaving | None:
        """Return what the nodes cost a month, less the others, unless one of them has no price."""
        plus, minus = ([self.hourly(node) for node in each] for each in (nodes, less))
        if not (nodes or less) or None in plus or None in minus:
            return None
        return self.monthly(sum(filter(None, plus), Fraction(0)) - sum(filter(None, minus)))

    def unpriced(self, nodes: Iterable[Node]) -> str:
        """Name the types of those nodes that have no price, if any."""
        lacking = (node for node in nodes if self.hourly(node) is None)
        return some(node.instance_type or f"{node.name} (no instance type)" for node in lacking)

    def notices(self, cluster: Sequence[Node], priced: Sequence[Node]) -> Iterator[Notice]:
        """`priced` are the nodes of the cluster that the reply's amounts go by."""
        if types := self.unpriced(priced):
            yield Notice(
                "unpriced_nodes", f"nodePrices has no price for {types}, so no amount is given", "nodePrices"
            )
        if unused := self._asked - {key for node in cluster if self._given for key in self._keys(node)}:
            yield naming("unused_prices", "No node matches {}", unused, "nodePrices")
        if spot := [
            node.name for node in priced if node.is_spot and self._best_key(node) == node.instance_type
        ]:
            message = "The spot nodes {} have their type's price; give theirs by a label selector"
            yield naming("spot_price", message, spot, "nodePrices")

    def _keys(self, node: Node) -> dict[str, int]:
        """Return the keys that match the node, each with its number of requirements."""
        keys = {
            key: len(selector) for key, selector in self._selectors.items() if matches(selector, node.labels)
        }
        return keys | {node.instance_type: 1} if node.instance_type in self._given else keys

    def _best_key(self, node: Node) -> str | None:
        keys = self._keys(node)
        best = sorted(key for key, count in keys.items() if count == max(keys.values()))
        if other := next((key for key in best if self._given[key] != self._given[best[0]]), None):
            message = f"{shown(best[0])} and {shown(other)} match the node {node.name} equally well"
            raise InvalidInputError.at("nodePrices", f"{message}; add a key that has the labels of both")
        return best[0] if best else None
