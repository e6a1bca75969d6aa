"""Add charges up to a statement. Seconds are summed for each price, so nothing is rounded on the way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import groupby
from urllib.parse import urlencode

import msgspec

from app.billing.months import moment
from app.billing.statements.charges import PodCharge, Price
from app.billing.statements.period import BillingPeriod
from app.billing.statements.reply import Statement, StatementAdjustment, StatementLine
from app.billing.usage.facts import PodFacts
from app.catalogs.money import HOUR, PLACES, minor_digits, rounded, to_step, unrounded
from app.errors import Notice
from app.settings import Limits

_LISTED_ADJUSTMENTS = 1000

_LineKey = tuple[tuple[str, str], ...]  # the query that selects the line's pods

labels_of = lru_cache(maxsize=1024)(msgspec.json.Decoder(dict[str, str]).decode)


class RunningSum:
    """Rounds the sum so far, not each amount, so that the amounts shown add up to the sum shown."""

    def __init__(self) -> None:
        self.exact = 0

    def add(self, amount: int) -> int:
        before, self.exact = self.exact, self.exact + amount
        return ten_places(self.exact) - ten_places(before)


def ten_places(amount: int) -> int:
    """Round a half away from zero, so that a refund mirrors its charge."""
    return to_step(amount) if amount >= 0 else -to_step(-amount)


def tax_on(seconds: Mapping[Price, int]) -> int:
    return sum(price.tax(count) for price, count in seconds.items())


def amount_of(charges: Iterable[PodCharge]) -> int:
    return sum(each.price.amount(each.seconds) for each in charges)


def hourly_price(price: Price, currency: str) -> str:
    return unrounded(price.amount(HOUR), minor_digits(currency))


class Totals:
    def __init__(self, period: BillingPeriod, limits: Limits, label: str | None = None) -> None:
        self._period, self._limits, self._label = period, limits, label
        self._seconds: defaultdict[_LineKey, Counter[Price]] = defaultdict(Counter)
        self._pods: Counter[_LineKey] = Counter()
        self._corrected: Counter[Price] = Counter()
        self._adjustments: list[StatementAdjustment] = []
        self._adjustment_count = 0
        self._adjusted = RunningSum()

    def add(self, pod: PodFacts, charges: Iterable[PodCharge]) -> None:
        for month, group in groupby(charges, lambda charge: charge.month):
            if month == self._period.month:
                self._add_to_lines(pod, group)
            else:
                self._add_adjustment(pod, month, list(group))

    def _add_to_lines(self, pod: PodFacts, charges: Iterable[PodCharge]) -> None:
        keys = set()
        for charge in charges:
            keys.add(key := self._line_key(pod, charge.price))
            self._seconds[key][charge.price] += charge.seconds
        for key in keys:
            self._pods[key] += 1
        if self._label and len(self._pods) > self._limits.max_statement_lines:
            cure = "choose a label with fewer values, or use the export"
            raise self._limits.exceeded("max_statement_lines", "The number of lines", cure, "label")

    def _line_key(self, pod: PodFacts, price: Price) -> _LineKey:
        if not self._label:
            return ("namespace", pod.namespace), ("sku", price.sku)
        value = labels_of(pod.labels).get(self._label)
        return (("label", self._label),) if value is None else (("label", self._label), ("value", value))

    def _add_adjustment(self, pod: PodFacts, month: str, charges: list[PodCharge]) -> None:
        for charge in charges:
            self._corrected[charge.price] += charge.seconds
        if amount := amount_of(charges):
            shown = rounded(self._adjusted.add(amount), PLACES)
            self._adjustment_count += 1
            if self._adjustment_count <= _LISTED_ADJUSTMENTS:
                self._adjustments.append(
                    StatementAdjustment(pod.uid, pod.namespace, pod.name, month, shown, pod.void_reason)
                )

    def statement(self, warnings: list[Notice]) -> Statement:
        period, subtotal = self._period, RunningSum()
        subtotal.add(self._adjusted.exact)
        lines = [self._line(key, subtotal) for key in sorted(self._seconds)]
        tax = sum(map(tax_on, (self._corrected, *self._seconds.values())))
        return Statement(
            account=period.account,
            month=period.month,
            status="closed" if period.is_closed else "draft",
            currency=period.currency,
            time_zone=period.zone,
            start=moment(period.bounds[0]),
            end=moment(period.bounds[1]),
            closed_at=None,
            closed_by=None,
            label=self._label,
            lines=lines,
            adjustments=self._adjustments,
            adjustment_count=self._adjustment_count,
            adjustment_total=rounded(self._adjusted.exact, PLACES),
            subtotal=rounded(subtotal.exact, PLACES),
            tax=rounded(tax, PLACES),
            total=rounded(subtotal.exact + tax, minor_digits(period.currency)),
            warnings=warnings,
        )

    def _line(self, key: _LineKey, subtotal: RunningSum) -> StatementLine:
        seconds, query = self._seconds[key], dict(key)
        prices = {hourly_price(price, self._period.currency) for price in seconds}
        amount = sum(price.amount(count) for price, count in seconds.items())
        return StatementLine(
            namespace=query.get("namespace"),
            spec=None if self._label else next(iter(seconds)).spec,
            label_value=query.get("value"),
            pods=self._pods[key],
            seconds=seconds.total(),
            hourly_price=prices.pop() if len(prices) == 1 else None,
            amount=rounded(subtotal.add(amount), PLACES),
            pods_query=urlencode(key),
        )
