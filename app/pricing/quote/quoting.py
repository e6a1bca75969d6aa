"""Answer a request for a quote, and compare it with its baseline."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from app.catalogs.model import CatalogVersion
from app.catalogs.money import minor_digits, rounded, unrounded
from app.errors import Fault, IncompleteQuoteError, InvalidInputError, NoMatchingSpecError
from app.pricing.findings import MAX_FAULTS
from app.pricing.quote.fault_lines import with_lines
from app.pricing.quote.patches import add_patches
from app.pricing.quote.period import split_period
from app.pricing.quote.request import QuoteRequest
from app.pricing.quote.totals import PricedManifest, price
from app.pricing.reply import Comparison, Difference, Quote, Side, Totals, WorkloadChange
from app.pricing.schedules.runs import RunCounter
from app.settings import Limits

# The warnings that go with `unpriced`.
_INCOMPLETE = ("containers_not_priced", "daemonset_one_node", "list_cut_short", "unknown_kind")
_Key = tuple[str, str, str, str, int]  # the last tells apart workloads that have no name


class _PricedSide(NamedTuple):
    """The defaults are for a side that lacks the workload."""

    side: Side | None = None
    amount: int = 0
    monthly: int = 0


def quote(
    request: QuoteRequest,
    history: Sequence[CatalogVersion],
    now: datetime,
    limits: Limits,
    counter: RunCounter | None = None,
) -> Quote:
    """`history` is the chosen catalog's. Requests that share a `counter` share its limit."""
    options, counter = request.options, counter or RunCounter(limits)
    periods = split_period(options, history, now)
    try:
        priced = price(request.manifest, options, periods, counter, limits)
        if options.patches:
            priced.quote.warnings = [*priced.quote.warnings, *add_patches(priced, request.manifest)]
        if request.baseline:
            before = price(request.baseline, options, periods, counter, limits, is_baseline=True)
            priced.quote.baseline = _compare(before, priced)
        if options.strict and not priced.quote.complete:
            gaps = [each for each in priced.quote.warnings if each.code in _INCOMPLETE]
            raise IncompleteQuoteError.of(
                [Fault(each.path or "", each.message) for each in gaps[:MAX_FAULTS]]
            )
    except (InvalidInputError, NoMatchingSpecError, IncompleteQuoteError) as error:
        raise error.of(with_lines(error.faults, bytes(request.body), limits)) from None
    return priced.quote


def _compare(before: PricedManifest, after: PricedManifest) -> Comparison:
    digits = minor_digits(after.quote.currency)
    old, new = _by_workload(before), _by_workload(after)
    return Comparison(
        _totals(before.total, before.monthly, digits),
        _totals(after.total, after.monthly, digits),
        _totals(after.total - before.total, after.monthly - before.monthly, digits),
        [_change(key, old[key], new[key], digits) for key in sorted(old.keys() | new.keys())],
        before.quote.warnings,
        before.quote.complete,
        before.quote.unpriced,
    )


def _totals(total: int, monthly: int, digits: int) -> Totals:
    return Totals(unrounded(total, digits), rounded(total, digits), rounded(monthly, digits))


def _by_workload(priced: PricedManifest) -> defaultdict[_Key, _PricedSide]:
    seen: Counter[tuple[str, str, str, str]] = Counter()
    entries: defaultdict[_Key, _PricedSide] = defaultdict(_PricedSide)
    for item, cost in zip(priced.quote.items, priced.costs, strict=True):
        identity = (item.namespace, item.kind, item.name, item.role or "")
        seen[identity] += 1
        side = Side(item.replicas, item.spec, item.amount, item.monthly_amount)
        entries[*identity, seen[identity]] = _PricedSide(side, cost.amount, cost.monthly)
    return entries


def _change(key: _Key, old: _PricedSide, new: _PricedSide, digits: int) -> WorkloadChange:
    namespace, kind, name, role, _ = key
    before, after = old.side, new.side
    amount, monthly = new.amount - old.amount, new.monthly - old.monthly
    change: Difference
    if before and after:
        is_same = (before.replicas, before.spec) == (after.replicas, after.spec) and not (amount or monthly)
        change = "unchanged" if is_same else "changed"
    else:
        change = "added" if after else "removed"
    differences = unrounded(amount, digits), rounded(monthly, digits)
    return WorkloadChange(kind, namespace, name, change, before, after, *differences, role or None)
