"""Turn an account's sums into a statement."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from urllib.parse import urlencode

from msgspec.structs import asdict

from app.billing.ledger.charges import Price, RunningSum
from app.billing.ledger.ledger import ADJUSTMENTS
from app.billing.ledger.rating import WARNINGS
from app.billing.ledger.rows import ChargedPod
from app.billing.months import BillingPeriod, moment
from app.billing.statements.reply import (
    Statement,
    StatementAdjustment,
    StatementLine,
    StatementSummary,
    hourly_price,
)
from app.billing.statements.sums import LineKey, Sums
from app.billing.usage.options import HeldPod
from app.catalogs.money import PLACES, minor_digits, rounded
from app.catalogs.versions.cache import Catalogs
from app.errors import Notice

_NAMED_IN_WARNINGS = 10  # held pods


def amount_of(seconds: Mapping[Price, int]) -> int:
    return sum(price.amount(count) for price, count in seconds.items())


def tax_on(seconds: Mapping[Price, int]) -> int:
    return sum(price.tax(price.amount(count)) for price, count in seconds.items())


def summary(catalogs: Catalogs, period: BillingPeriod, sums: Sums) -> StatementSummary:
    seconds: Counter[Price] = Counter()
    for part in (sums.corrected, *sums.seconds.values()):
        seconds.update(part)
    subtotal, tax = amount_of(seconds), tax_on(seconds)
    return StatementSummary(
        account=period.account,
        month=period.month,
        status="closed" if period.is_closed else "draft",
        currency=period.currency,
        subtotal=rounded(subtotal, PLACES),
        tax=rounded(tax, PLACES),
        total=rounded(subtotal + tax, minor_digits(period.currency)),
        warnings=[*_warnings(sums), *_placeholders(catalogs, seconds)],
        complete=not sums.held,
    )


def statement(
    catalogs: Catalogs,
    period: BillingPeriod,
    sums: Sums,
    adjustments: list[StatementAdjustment],
    held: list[HeldPod],
) -> Statement:
    totals = summary(catalogs, period, sums)
    totals.warnings[:0] = (each.notice() for each in held[:_NAMED_IN_WARNINGS])
    return Statement(
        **asdict(totals),
        time_zone=period.zone,
        start=moment(period.bounds[0]),
        end=moment(period.bounds[1]),
        closed_at=None,
        closed_by=None,
        label=None,
        lines=lines(period, sums),
        adjustments=adjustments,
        adjustment_count=sums.counts[ADJUSTMENTS],
        adjustment_total=rounded(amount_of(sums.corrected), PLACES),
        held=held,
    )


def lines(period: BillingPeriod, sums: Sums) -> list[StatementLine]:
    subtotal = RunningSum(amount_of(sums.corrected))
    return [_line(period, sums, key, subtotal) for key in sorted(sums.seconds)]


def _line(period: BillingPeriod, sums: Sums, key: LineKey, subtotal: RunningSum) -> StatementLine:
    seconds, query = sums.seconds[key], dict(key)
    prices = {hourly_price(price, period.currency) for price in seconds}
    return StatementLine(
        namespace=query.get("namespace"),
        spec=next(iter(seconds)).spec if "sku" in query else None,
        label_value=query.get("value"),
        pods=sums.pods[key],
        seconds=seconds.total(),
        hourly_price=prices.pop() if len(prices) == 1 else None,
        amount=rounded(subtotal.add(amount_of(seconds)), PLACES),
        pods_query=urlencode(key),
    )


def adjustments(pods: Iterable[ChargedPod]) -> Iterator[StatementAdjustment]:
    """One for each pod and closed month whose amount has changed."""
    total = RunningSum()
    for pod, charges in pods:
        for month, group in groupby(charges, lambda charge: charge.corrects):
            first, *others = group
            if month and (amount := sum(each.amount for each in (first, *others))):
                reason = pod.void_reason if first.cause == "voided" else None
                shown = rounded(total.add(amount), PLACES)
                yield StatementAdjustment(pod.uid, pod.namespace, pod.name, month, shown, reason, first.cause)


def _warnings(sums: Sums) -> Iterator[Notice]:
    if sums.held:
        message = f"{sums.held:,} pod(s) have no price, so the month cannot be closed"
        yield Notice("pods_held", f"{message}; publish a catalog version that covers them, or void them")
    if sums.silent:
        message = f"{sums.silent:,} pod(s) were not seen to end, and have not been reported for over an hour"
        yield Notice("silent_pods", f"{message}; they are billed up to their last sighting")
    for code, text in WARNINGS.items():
        if count := sums.counts[code]:
            yield Notice(code, f"{count:,} pod(s) {text}; /pods?warning={code} lists them")


def _placeholders(catalogs: Catalogs, prices: Iterable[Price]) -> Iterator[Notice]:
    used = {(price.catalog, price.version) for price in prices}
    described = {(name, catalogs.find(name, number).catalog.description.lower()) for name, number in used}
    for name in sorted({name for name, description in described if "placeholder" in description}):
        message = f"The catalog {name} describes its prices as placeholders"
        yield Notice("placeholder_prices", f"{message}; publish your own before you bill anyone")
