"""A catalog version under one rate plan, worked out once: its priced rows, and which one a pod gets."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from app.catalogs.model import CatalogVersion, Family, Spec
from app.catalogs.money import HOUR, exact, minor_digits, plain, unrounded
from app.errors import InvalidInputError, shown, suggestion
from app.kube.quantity import GIB, MILLI, format_cpu, format_memory
from app.pricing.quantities import CPU, GPU, MEMORY, RESOURCES, Amounts
from app.pricing.reply import CatalogName, StandardSize

_LOSSLESS = Context(prec=MAX_PREC)


@dataclass(frozen=True, slots=True)
class Rate:
    """One line of a row's price."""

    resource: str  # as a line item names it
    unit: str
    unit_price: str
    list_unit_price: str
    quantity: int  # units used by one pod in a second, scaled as money is
    per_second: int


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    """A standard spec, with its price for one pod."""

    size: Amounts
    reply: StandardSize
    label: str
    rates: tuple[Rate, ...]
    per_second: int
    hourly_price: str
    formula: str
    version: int
    digits: int

    def covers(self, wanted: Amounts) -> bool:
        size = self.size
        return size[MEMORY] >= wanted[MEMORY] and size[CPU] >= wanted[CPU] and size[GPU] >= wanted[GPU]


class Table:
    """The rows of one family."""

    def __init__(self, family: Family, rows: list[Row], cards_decide: bool) -> None:
        self.name = family.name
        self.rows = rows
        self.steps = {resource: sorted({row.size[resource] for row in rows}) for resource in RESOURCES}
        self._cards_decide = cards_decide
        self._leading = GPU if family.kind == "gpu" else CPU
        self._sizes = [row.size[self._leading] for row in rows]

    def match(self, wanted: Amounts) -> Row | None:
        first = bisect_left(self._sizes, wanted[self._leading])
        if first == len(self.rows):
            return None
        end = bisect_right(self._sizes, self._sizes[first]) if self._cards_decide else len(self.rows)
        cpu, memory = wanted[CPU], wanted[MEMORY]
        for row in self.rows[first:end]:
            if row.size[MEMORY] >= memory and row.size[CPU] >= cpu:
                return row
        return self.rows[end - 1] if self._cards_decide else None


class Tariff:
    def __init__(self, version: CatalogVersion, plan: str | None) -> None:
        self.catalog = catalog = version.catalog
        self.name = CatalogName(catalog.name, version.number)
        self.digits = minor_digits(catalog.currency)
        self.plan, self._multiplier = _find_plan(version, plan)
        self.tax_rate = None if catalog.tax_rate is None else plain(catalog.tax_rate)
        self._tax = (catalog.tax_rate or Decimal(0)).as_integer_ratio()
        self.default_size = {
            CPU: catalog.default_millicores,
            MEMORY: catalog.default_memory_bytes * MILLI,
            GPU: 0,
        }
        tables: dict[str, dict[str, Table]] = {"cpu": {}, "gpu": {}}
        for family in catalog.families:
            cards_decide = family.kind == "gpu" and catalog.sizing.gpu_fit == "cards"
            rows = [self._row(family, spec) for spec in family.specs]
            tables[family.kind][family.name.casefold()] = Table(family, rows, cards_decide)
        self.tables: Mapping[str, Mapping[str, Table]] = tables  # by kind and name; the default is first

    def tax(self, amount: int) -> int:
        return amount * self._tax[0] // self._tax[1]

    def billed_seconds(self, seconds: int) -> int:
        """Round one run of a pod up to the minimum and the increment."""
        increment = self.catalog.increment_seconds
        return -(-max(seconds, self.catalog.minimum_seconds) // increment) * increment

    def _row(self, family: Family, spec: Spec) -> Row:
        cpu, memory = format_cpu(spec.millicores), format_memory(spec.memory_bytes)
        types = (family.name, None) if family.kind == "gpu" else (None, family.name)
        cards = f"{spec.cards} {family.name} GPU, " if spec.cards else ""
        terms = list(_terms(family, spec))
        rates = tuple(self._rate(*term) for term in terms)
        per_second = sum(rate.per_second for rate in rates)
        hourly_price = unrounded(per_second * HOUR, self.digits)
        formula = " + ".join(
            f"{unrounded(exact(count))} x {rate.unit_price} a {rate.unit}"
            for (_, _, count, _), rate in zip(terms, rates, strict=True)
        )
        plan = f" on the {self.plan} plan" if self.plan else ""
        return Row(
            size={CPU: spec.millicores, MEMORY: spec.memory_bytes * MILLI, GPU: spec.cards * MILLI},
            reply=StandardSize(cpu, memory, spec.cards, *types),
            label=f"{cards}{cpu} CPU and {memory}",
            rates=rates,
            per_second=per_second,
            hourly_price=hourly_price,
            formula=f"Price{plan}: {formula} = {hourly_price} {self.catalog.currency} an hour for one pod",
            version=self.name.version,
            digits=self.digits,
        )

    def _rate(self, resource: str, unit: str, count: Fraction, listed: Decimal) -> Rate:
        price = _LOSSLESS.multiply(listed, self._multiplier)
        each_second = count / (HOUR if self.catalog.rate_unit == "hour" else 1)
        return Rate(
            resource,
            f"{unit}-{self.catalog.rate_unit}",
            plain(price.normalize(_LOSSLESS) if self.plan else listed),
            plain(listed),
            exact(each_second),
            exact(each_second * Fraction(price)),
        )


def _terms(family: Family, spec: Spec) -> Iterator[tuple[str, str, Fraction, Decimal]]:
    if spec.fixed_price is not None:
        yield "pod", "pod", Fraction(1), spec.fixed_price
        return
    yield "cpu", "core", Fraction(spec.millicores, MILLI), family.core_rate or Decimal(0)
    yield "memory", "GiB", Fraction(spec.memory_bytes, GIB), family.gib_rate or Decimal(0)
    if spec.cards:
        yield "gpu", "card", Fraction(spec.cards), family.card_rate or Decimal(0)


def _find_plan(version: CatalogVersion, name: str | None) -> tuple[str | None, Decimal]:
    if name is None:
        return None, Decimal(1)
    plans = version.catalog.plans
    for plan in plans:
        if plan.name.casefold() == name.casefold():
            return plan.name, plan.multiplier
    where = f"version {version.number} of the catalog {version.catalog.name}"
    cure = suggestion(name, [plan.name for plan in plans])
    raise InvalidInputError.at("plan", f"{where} has no rate plan {shown(name)}; {cure}")


@lru_cache(maxsize=128)
def tariff_of(version: CatalogVersion, plan: str | None) -> Tariff:
    return Tariff(version, plan)
