"""From a pod's facts to its charges, and to the corrections of what was billed for it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

import msgspec

from app.billing.months import bounds, month_of
from app.billing.tariffs import Tariffs
from app.billing.usage.facts import PodFacts
from app.catalogs.money import HOUR, ONE, exact
from app.errors import InvalidInputError
from app.pricing.rating import Interval, rate
from app.pricing.reply import StandardSize
from app.pricing.tariff import PricedSpec, Tariff


class Price(msgspec.Struct, frozen=True, cache_hash=True):
    """What a spec costs. Closed statements store it, so amounts are exact fractions, as text."""

    catalog: str
    version: int
    plan: str | None
    family: str
    cpu: str
    memory: str
    gpu: int
    hourly: str
    list_hourly: str  # before the rate plan
    tax_rate: str

    @property
    def sku(self) -> str:
        return f"{self.family}/{self.gpu}-{self.cpu}-{self.memory}"

    @property
    def spec(self) -> StandardSize:
        gpu_type, cpu_type = (self.family, None) if self.gpu else (None, self.family)
        return StandardSize(self.cpu, self.memory, self.gpu, gpu_type, cpu_type)

    def amount(self, seconds: int) -> int:
        return _per_second(self.hourly) * seconds

    def list_amount(self, seconds: int) -> int:
        return _per_second(self.list_hourly) * seconds

    def tax(self, seconds: int) -> int:
        return round(self.amount(seconds) * Fraction(self.tax_rate))


class PodCharge(msgspec.Struct, gc=False):
    month: str  # in which the pod ran
    price: Price
    start: int
    end: int
    seconds: int  # as billed; below zero where a correction takes some back


@lru_cache(maxsize=4096)
def _per_second(hourly: str) -> int:
    return exact(Fraction(hourly) / HOUR)


@lru_cache(maxsize=1024)
def _price(spec: PricedSpec, tariff: Tariff) -> Price:
    listed = sum(each.quantity * Fraction(each.list_unit_price) for each in spec.rates)
    hourly, list_hourly = (str(Fraction(each * HOUR, ONE)) for each in (spec.per_second, listed))
    size = spec.table.name, spec.reply.cpu, spec.reply.memory, spec.reply.gpu
    tax_rate = str(Fraction(tariff.tax_rate or 0))
    return Price(tariff.name.name, spec.version, tariff.plan, *size, hourly, list_hourly, tax_rate)


def charges_of(pod: PodFacts, tariffs: Tariffs, zone: str) -> list[PodCharge]:
    """Raises InvalidInputError or NoMatchingSpecError if there is no price for the pod's start."""
    if not (run := pod.run):
        return []
    start, end = run
    resizes = (time for (_, old), (time, new) in pairwise(pod.sizes) if old != new and start < time < end)
    cuts = {*tariffs.changes(start, end), *resizes}
    month_starts = dict(_months(start, end, zone))
    periods = list(pairwise([*sorted(cuts.union(month_starts)), end]))
    intervals: list[Interval] = []
    for since, until in periods:
        size = pod.size_at(since)
        try:
            tariff = tariffs.at(since, size.plan or pod.plan)
        except InvalidInputError:  # the rate plan was withdrawn, and a running pod keeps its last price
            tariff = intervals[-1].tariff if intervals else tariffs.at(since, pod.plan)
        intervals.append(Interval(size, tariff, until - since))
    charges, month = [], month_starts[start]
    for (since, until), rated in zip(periods, rate(intervals, pod.ended_at is not None), strict=True):
        month = month_starts.get(since, month)
        if rated.seconds:
            charges.append(PodCharge(month, _price(rated.spec, rated.tariff), since, until, rated.seconds))
    return charges


def _months(start: int, end: int, zone: str) -> Iterator[tuple[int, str]]:
    """Each month of the run, after the time at which the run enters it."""
    while True:
        yield start, (month := month_of(start, zone))
        if (start := bounds(month, zone)[1]) >= end:
            return


def corrections(due: Iterable[PodCharge], billed: Iterable[PodCharge], zone: str) -> list[PodCharge]:
    """What has to be added to the `billed` charges of closed months to arrive at those that are `due`."""
    seconds: Counter[tuple[str, Price]] = Counter()
    for sign, charges in ((-1, billed), (1, due)):
        for charge in charges:
            seconds[charge.month, charge.price] += sign * charge.seconds
    differences = [
        PodCharge(month, price, *bounds(month, zone), count)
        for (month, price), count in seconds.items()
        if count
    ]
    return sorted(differences, key=lambda charge: charge.month)
