"""A catalog version under one rate plan: which spec a size gets, and what that costs."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

import msgspec

from app.catalogs.model import Catalog, CatalogVersion, Family, FamilyKind, RatePlan
from app.catalogs.money import HOUR, minor_digits, plain, unrounded
from app.errors import InvalidInputError, shown, suggestion
from app.kube.quantity import GIB, MILLI, whole
from app.pricing.quantities import CPU, GPU, MEMORY, STORAGE, ResourceList, written
from app.pricing.reply import CatalogName, StandardSize

_LOSSLESS = Context(prec=MAX_PREC)
_SIZES_REMEMBERED = 2048  # more than the distinct pod sizes of a large cluster, in about 3 MB

_Row = tuple[int, int, int, Decimal | None]  # cards, millicores, thousandths of a byte, and a fixed price


class PodSize(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What a spec has to cover, in thousandths of a core, a byte and a card.

    Usage is stored in this form, so a field keeps its name, and a new one needs a default.
    """

    cpu: int
    memory: int
    gpu: int
    kind: FamilyKind = "cpu"
    families: tuple[str, ...] = ()  # in order of preference; empty for the default
    from_annotations: bool = False
    plan: str | None = None  # a rate plan that the pod asks for itself
    storage: int = 0  # the ephemeral storage that it requests
    accelerator: str | None = None  # the resource by which its containers ask for cards; None takes any

    @property
    def is_empty(self) -> bool:
        return not (self.cpu or self.memory or self.gpu)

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
        size = self.size
        return size[CPU] >= wanted[CPU] and size[MEMORY] >= wanted[MEMORY] and size[GPU] >= wanted[GPU]


class SpecTable:
    """The specs of one family, listed or given by its rule. Each is priced when it is first needed."""

    def __init__(self, tariff: "Tariff", family: Family) -> None:
        self.name, self.family = family.name, family
        self._tariff = tariff
        self._cards_decide = family.kind == "gpu" and tariff.catalog.sizing.gpu_fit == "cards"
        self._priced = lru_cache(maxsize=_SIZES_REMEMBERED)(self._price)

    @cached_property
    def _rows(self) -> list[_Row]:
        return [
            (one.cards, one.millicores, one.memory_bytes * MILLI, one.fixed_price)
            for one in self.family.specs
        ]

    @cached_property
    def _amounts(self) -> dict[str, list[int]]:
        """The amounts that the listed specs come in, ascending."""
        cards, cpu, memory, _ = zip(*self._rows, strict=True)
        return {GPU: sorted({each * MILLI for each in cards}), CPU: sorted({*cpu}), MEMORY: sorted({*memory})}

    def match(self, wanted: ResourceList, storage: int = 0) -> PricedSpec | None:
        """`storage` is the ephemeral storage that is charged for."""
        row = self._covering(whole(wanted[GPU]), wanted[CPU], wanted[MEMORY])
        return self._priced(row, storage) if row else None

    def _covering(self, cards: int, cpu: int, memory: int) -> _Row | None:
        if rule := self.family.rule:
            return (0, *pair, None) if (pair := rule.smallest(cpu, memory)) else None
        rows = self._rows
        first, end = bisect_left(rows, (cards,) if self.family.kind == "gpu" else (0, cpu)), len(rows)
        if first == end:
            return None
        if self._cards_decide:
            end = bisect_left(rows, (rows[first][0] + 1,))
        for index in range(first, end):
            if rows[index][2] >= memory and rows[index][1] >= cpu:
                return rows[index]
        return rows[end - 1] if self._cards_decide else None

    def largest(self) -> PricedSpec:
        if rule := self.family.rule:
            return self._priced((0, rule.cpu[-1].last, rule.memory_for(rule.cpu[-1].last).last, None), 0)
        return self._priced(self._rows[-1], 0)

    def most(self, resource: str) -> int:
        return self.largest().size[resource] if self.family.rule else self._amounts[resource][-1]

    def steps_below(self, resource: str, amount: int, spec: PricedSpec) -> Sequence[int]:
        """Return the smaller amounts at which a pod with this spec may cost less, highest first."""
        if not (rule := self.family.rule):
            steps = self._amounts[resource]
            return steps[: bisect_left(steps, amount)][::-1]
        if resource == MEMORY and rule.memory.step > 1:
            return [rule.memory.below(amount)]
        cpu = max(each.below(amount if resource == CPU else spec.size[CPU]) for each in rule.cpu)
        if resource == CPU:
            return [cpu]
        # Where any memory is billed as it is, every byte saves. The only step is to what fewer cores allow.
        return [most] if cpu and (most := rule.memory_for(cpu).last) < amount else []

    def billed_seconds(self, seconds: int) -> int:
        """Round one run of a pod up to the minimum and the increment."""
        catalog, own = self._tariff.catalog, self.family.minimum_seconds
        least = catalog.minimum_seconds if own is None else own
        return -(-max(seconds, least) // catalog.increment_seconds) * catalog.increment_seconds

    def _price(self, row: _Row, storage: int) -> PricedSpec:
        tariff, (cards, millicores, memory, _) = self._tariff, row
        types = (self.name, None) if cards else (None, self.name)
        reply = StandardSize(written(CPU, millicores), written(MEMORY, memory), cards, *types)
        label = (f"{cards} {self.name} GPU, " if cards else "") + f"{reply.cpu} CPU and {reply.memory}"
        terms = self.family.price_terms(*row)
        if storage:
            reply.extra_storage = written(STORAGE, storage)
            rate = tariff.catalog.ephemeral_storage.rate or Decimal(0)
            terms.append((STORAGE, "GiB", Fraction(storage, GIB * MILLI), rate))
        rates = tuple(tariff.rate(*term) for term in terms)
        price = sum(rate.per_second for rate in rates)
        size = {CPU: millicores, MEMORY: memory, GPU: cards * MILLI}
        hourly = unrounded(price * HOUR, tariff.digits)
        return PricedSpec(self, size, reply, label, rates, price, hourly, tariff.name.version)


class Tariff:
    def __init__(
        self,
        catalog: Catalog,
        version: int,
        plan: RatePlan | None,
        plans: dict[str, "Tariff"],
        discount: Decimal | None,
    ) -> None:
        self.catalog = catalog
        self.name = CatalogName(catalog.name, version)
        self.digits = minor_digits(catalog.currency)
        self.plan: str | None = plan.name if plan else None
        self.discount = discount or None
        self._multiplier = _LOSSLESS.multiply(
            plan.multiplier if plan else 1, _LOSSLESS.subtract(1, discount or 0)
        )
        self._plans = plans  # this version's tariffs so far, by their plans in lower case
        self.tax_rate = None if catalog.tax_rate is None else plain(catalog.tax_rate)
        self._tax = (catalog.tax_rate or Decimal(0)).as_integer_ratio()
        self.accelerators = {family.accelerator for family in catalog.families if family.kind == "gpu"}
        self.fit = lru_cache(maxsize=_SIZES_REMEMBERED)(self._fit)
        # By kind, then by name in lower case. The first of each kind is the default.
        self.tables: dict[str, dict[str, SpecTable]] = {"cpu": {}, "gpu": {}}
        for family in catalog.families:
            self.tables[family.kind][family.name.casefold()] = SpecTable(self, family)
        self._default_cpu = list(self.tables["cpu"].values())[:1]

    def under(self, plan: str | None) -> "Tariff":
        """Return the tariff of another rate plan, or this one if the version has no such plan."""
        if plan is None:
            return self
        if (key := plan.casefold()) not in self._plans:
            for each in self.catalog.plans:
                if each.name.casefold() == key:
                    tariff = Tariff(self.catalog, self.name.version, each, self._plans, self.discount)
                    self._plans.setdefault(key, tariff)
        return self._plans.get(key, self)

    def _fit(self, size: PodSize) -> PricedSpec | None:
        wanted = self.wanted(size)
        if size.is_empty:
            wanted[CPU] = self.catalog.default_millicores
            wanted[MEMORY] = self.catalog.default_memory_bytes * MILLI
        storage = self.extra_storage(size) if self.catalog.ephemeral_storage.rate is not None else 0
        for table in self.tables_for(size):
            if spec := table.match(wanted, storage):
                return spec
        return None

    def offered(self, size: PodSize) -> dict[str, SpecTable]:
        """The families that such a pod can have, by their names in lower case. The first is the default."""
        known = self.under(size.plan).tables[size.kind]
        if size.accelerator:
            return {name: each for name, each in known.items() if each.family.accelerator == size.accelerator}
        return known

    def tables_for(self, size: PodSize) -> list[SpecTable]:
        if size.kind == "cpu" and not (size.families or size.plan):
            return self._default_cpu
        known = self.offered(size)
        if not size.families:
            return list(known.values())[:1]
        return [known[name] for name in dict.fromkeys(map(str.casefold, size.families)) if name in known]

    def extra_storage(self, size: PodSize) -> int:
        return max(size.storage - self.catalog.ephemeral_storage.included_bytes * MILLI, 0)

    def extra_memory(self, size: PodSize) -> int:
        """Annotations state the pod's whole size, and the default spec is whole too."""
        extra = self.catalog.sizing.extra_memory_bytes
        return extra * MILLI if extra and not size.from_annotations and not size.is_empty else 0

    def wanted(self, size: PodSize) -> ResourceList:
        return {CPU: size.cpu, MEMORY: size.memory + self.extra_memory(size), GPU: size.gpu}

    def tax(self, amount: int) -> int:
        return amount * self._tax[0] // self._tax[1]

    def rate(self, resource: str, unit: str, count: Fraction, listed: Decimal) -> Rate:
        price = _LOSSLESS.multiply(listed, self._multiplier)
        prices = plain(price.normalize(_LOSSLESS) if self.plan or self.discount else listed), plain(listed)
        quantity, cost = (self.catalog.per_second(each) for each in (count, count * Fraction(price)))
        return Rate(resource, count, f"{unit}-{self.catalog.rate_unit}", *prices, quantity, cost)


_LIST_PRICES: WeakKeyDictionary[CatalogVersion, Tariff] = WeakKeyDictionary()


def tariff_of(version: CatalogVersion, plan: str | None) -> Tariff:
    """A version keeps its tariffs for as long as it is itself in use."""
    if not (listed := _LIST_PRICES.get(version)):
        listed = _LIST_PRICES.setdefault(
            version, Tariff(version.catalog, version.number, None, {}, version.discount)
        )
    plan = version.plan or plan
    if plan is not None and listed.under(plan) is listed:
        where = f"version {version.number} of the catalog {version.catalog.name}"
        remedy = suggestion(plan, [each.name for each in version.catalog.plans])
        raise InvalidInputError.at("plan", f"{where} has no rate plan {shown(plan)}; {remedy}")
    return listed.under(plan)
