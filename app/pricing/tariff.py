"""A catalog version under one rate plan: which spec a size gets, and what that costs."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from weakref import WeakKeyDictionary

import msgspec

from app.catalogs.model import Catalog, CatalogVersion, Family, FamilyKind, RatePlan, Spec
from app.catalogs.money import HOUR, minor_digits, plain, unrounded
from app.catalogs.prices import per_second, price_terms
from app.errors import InvalidInputError, shown, suggestion
from app.kube.quantity import MILLI, format_cpu, format_memory
from app.pricing.quantities import CPU, GPU, MEMORY, RESOURCES, ResourceList
from app.pricing.reply import CatalogName, StandardSize

_LOSSLESS = Context(prec=MAX_PREC)
_SIZES_REMEMBERED = 2048


class PodSize(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What a spec has to cover, in thousandths of a core, a byte and a card."""

    cpu: int
    memory: int
    gpu: int
    kind: FamilyKind = "cpu"
    families: tuple[str, ...] = ()  # in order of preference; empty for the default
    from_annotations: bool = False
    plan: str | None = None  # a rate plan that the pod asks for itself

    def resources(self) -> ResourceList:
        return {CPU: self.cpu, MEMORY: self.memory, GPU: self.gpu}


@dataclass(frozen=True, slots=True)
class Rate:
    """One line of a spec's price."""

    resource: str  # as a line item names it
    count: Fraction
    unit: str
    unit_price: str
    list_unit_price: str
    quantity: int  # units used by one pod in a second, scaled as money is
    per_second: int


@dataclass(frozen=True, slots=True, eq=False)
class PricedSpec:
    """A standard spec, with its price for one pod."""

    table: "SpecTable"
    size: ResourceList
    reply: StandardSize
    label: str
    rates: tuple[Rate, ...]
    per_second: int
    hourly_price: str
    version: int

    def covers(self, wanted: ResourceList) -> bool:
        return all(self.size[resource] >= wanted[resource] for resource in RESOURCES)


class SpecTable:
    """The specs of one family. Each is priced when it is first needed."""

    def __init__(self, tariff: "Tariff", family: Family) -> None:
        self.name = family.name
        self._tariff, self._family = tariff, family
        self._cards_decide = family.kind == "gpu" and tariff.catalog.sizing.gpu_fit == "cards"
        self._priced: dict[int, PricedSpec] = {}
        self._steps: dict[str, list[int]] = {}

    def match(self, wanted: ResourceList) -> PricedSpec | None:
        specs = self._family.specs
        leading = GPU if self._family.kind == "gpu" else CPU
        first = bisect_left(specs, wanted[leading], key=lambda spec: spec.cards * MILLI or spec.millicores)
        if first == len(specs):
            return None
        end = len(specs)
        if self._cards_decide:
            end = bisect_right(specs, specs[first].cards, key=lambda spec: spec.cards)
        for index in range(first, end):
            if specs[index].memory_bytes * MILLI >= wanted[MEMORY] and specs[index].millicores >= wanted[CPU]:
                return self.priced(index)
        return self.priced(end - 1) if self._cards_decide else None

    def steps(self, resource: str) -> list[int]:
        """Return the amounts of a resource that the specs come in, ascending."""
        if resource not in self._steps:
            self._steps[resource] = sorted({_resources(spec)[resource] for spec in self._family.specs})
        return self._steps[resource]

    def priced(self, index: int) -> PricedSpec:
        if index not in self._priced:
            self._priced[index] = self._price(self._family.specs[index])
        return self._priced[index]

    def _price(self, spec: Spec) -> PricedSpec:
        cpu, memory, tariff = format_cpu(spec.millicores), format_memory(spec.memory_bytes), self._tariff
        types = (self.name, None) if spec.cards else (None, self.name)
        reply = StandardSize(cpu, memory, spec.cards, *types)
        label = (f"{spec.cards} {self.name} GPU, " if spec.cards else "") + f"{cpu} CPU and {memory}"
        rates = tuple(tariff.rate(*term) for term in price_terms(self._family, spec))
        price = sum(rate.per_second for rate in rates)
        hourly = unrounded(price * HOUR, tariff.digits)
        return PricedSpec(self, _resources(spec), reply, label, rates, price, hourly, tariff.name.version)


def _resources(spec: Spec) -> ResourceList:
    return {CPU: spec.millicores, MEMORY: spec.memory_bytes * MILLI, GPU: spec.cards * MILLI}


class Tariff:
    def __init__(
        self, catalog: Catalog, version: int, plan: RatePlan | None, plans: dict[str, "Tariff"]
    ) -> None:
        self.catalog = catalog
        self.name = CatalogName(catalog.name, version)
        self.digits = minor_digits(catalog.currency)
        self.plan: str | None = plan.name if plan else None
        self._multiplier = plan.multiplier if plan else Decimal(1)
        self._plans = plans  # this version's tariffs so far, by their plans in lower case
        self.tax_rate = None if catalog.tax_rate is None else plain(catalog.tax_rate)
        self._tax = (catalog.tax_rate or Decimal(0)).as_integer_ratio()
        self.fit = lru_cache(maxsize=_SIZES_REMEMBERED)(self._fit)
        # By kind, then by name in lower case. The first of each kind is the default.
        self.tables: dict[str, dict[str, SpecTable]] = {"cpu": {}, "gpu": {}}
        for family in catalog.families:
            self.tables[family.kind][family.name.casefold()] = SpecTable(self, family)

    def under(self, plan: str | None) -> "Tariff":
        """Return the tariff of another rate plan, or this one if the version has no such plan."""
        if plan is None:
            return self
        if (key := plan.casefold()) not in self._plans:
            for each in self.catalog.plans:
                if each.name.casefold() == key:
                    self._plans.setdefault(key, Tariff(self.catalog, self.name.version, each, self._plans))
        return self._plans.get(key, self)

    def _fit(self, size: PodSize) -> PricedSpec | None:
        if not any((wanted := self.wanted(size)).values()):
            wanted |= {
                CPU: self.catalog.default_millicores,
                MEMORY: self.catalog.default_memory_bytes * MILLI,
            }
        return next(filter(None, (table.match(wanted) for table in self.tables_for(size))), None)

    def tables_for(self, size: PodSize) -> list[SpecTable]:
        known = self.under(size.plan).tables[size.kind]
        names = dict.fromkeys(map(str.casefold, size.families)) or list(known)[:1]
        return [known[name] for name in names if name in known]

    def extra_memory(self, size: PodSize) -> int:
        """Annotations state the pod's whole size, and the default spec is whole too."""
        is_whole = size.from_annotations or not (size.cpu or size.memory or size.gpu)
        return 0 if is_whole else self.catalog.sizing.extra_memory_bytes * MILLI

    def wanted(self, size: PodSize) -> ResourceList:
        return {CPU: size.cpu, MEMORY: size.memory + self.extra_memory(size), GPU: size.gpu}

    def tax(self, amount: int) -> int:
        return amount * self._tax[0] // self._tax[1]

    def billed_seconds(self, seconds: int) -> int:
        """Round one run of a pod up to the minimum and the increment."""
        increment = self.catalog.increment_seconds
        return -(-max(seconds, self.catalog.minimum_seconds) // increment) * increment

    def rate(self, resource: str, unit: str, count: Fraction, listed: Decimal) -> Rate:
        price = _LOSSLESS.multiply(listed, self._multiplier)
        prices = plain(price.normalize(_LOSSLESS) if self.plan else listed), plain(listed)
        quantity, cost = (per_second(self.catalog, each) for each in (count, count * Fraction(price)))
        return Rate(resource, count, f"{unit}-{self.catalog.rate_unit}", *prices, quantity, cost)


_LIST_PRICES: WeakKeyDictionary[CatalogVersion, Tariff] = WeakKeyDictionary()


def tariff_of(version: CatalogVersion, plan: str | None) -> Tariff:
    """A version keeps its tariffs for as long as it is itself in use."""
    if not (listed := _LIST_PRICES.get(version)):
        listed = _LIST_PRICES.setdefault(version, Tariff(version.catalog, version.number, None, {}))
    if plan is not None and listed.under(plan) is listed:
        where = f"version {version.number} of the catalog {version.catalog.name}"
        remedy = suggestion(plan, [each.name for each in version.catalog.plans])
        raise InvalidInputError.at("plan", f"{where} has no rate plan {shown(plan)}; {remedy}")
    return listed.under(plan)
