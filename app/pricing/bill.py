"""Price a whole manifest, and add it up."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec

from app.pricing.findings import Findings
from app.pricing.items import Charge, charge, write_item
from app.pricing.manifest import Manifest
from app.pricing.money import rounded, to_step, unrounded
from app.pricing.options import QuoteOptions
from app.pricing.period import Span
from app.pricing.reply import Item, NamespaceTotal, Part, Quote
from app.pricing.runs import RunCounter
from app.pricing.usage import Meter
from app.settings import Limits


class Bill(msgspec.Struct, gc=False):
    """A quote, with the exact figures behind it. `total` and `monthly` include tax."""

    quote: Quote
    charges: Sequence[Charge]  # in the order of the quote's items
    total: int
    monthly: int


def price(
    manifest: Manifest, options: QuoteOptions, spans: Sequence[Span], counter: RunCounter, limits: Limits
) -> Bill:
    findings = Findings()
    findings.faults += manifest.findings.faults
    findings.notices += manifest.findings.notices
    meter = Meter(options, spans, counter)
    charges = [
        charged
        for workload in manifest.workloads
        if (charged := charge(workload, meter.usage(workload, findings), spans, limits, findings))
    ]
    findings.raise_faults()
    tariff = spans[0].tariff
    digits = tariff.digits
    items, namespaces, span_amounts = _write_items(charges, spans)
    subtotal = monthly = total = 0
    for each in charges:
        subtotal += each.amount
        monthly += each.monthly
        total += _with_tax(each, spans, each.usage.pods)
    monthly += tariff.tax(monthly)
    quote = Quote(
        None,
        options.reference,
        tariff.name,
        tariff.catalog.description,
        tariff.catalog.currency,
        tariff.plan,
        options.start,
        options.end,
        options.duration_seconds,
        items,
        manifest.skipped,
        list(dict.fromkeys(findings.notices)),
        namespaces,
        [_part(span, amount, options) for span, amount in zip(spans, span_amounts, strict=True)],
        unrounded(subtotal, digits),
        unrounded(to_step(total) - to_step(subtotal), digits),
        unrounded(total, digits),
        rounded(total, digits),
        rounded(monthly, digits),
    )
    if any(item.autoscaling for item in items):
        quote.low_total, quote.high_total = (rounded(_scaled(charges, spans, end), digits) for end in (0, 1))
    return Bill(quote, charges, total, monthly)


def _write_items(
    charges: Sequence[Charge], spans: Sequence[Span]
) -> tuple[list[Item], list[NamespaceTotal], list[int]]:
    tariff = spans[0].tariff
    items: dict[int, Item] = {}
    namespaces: dict[str, tuple[int, int]] = {}
    span_amounts = [0] * len(spans)
    billed = 0
    # The tenth place is carried from item to item, in an order that does not depend on the input's.
    for each in sorted(charges, key=_identity):
        items[id(each)], amounts = write_item(each, tariff, billed)
        billed += each.amount
        amount, monthly = namespaces.get(each.workload.namespace, (0, 0))
        namespaces[each.workload.namespace] = (amount + sum(amounts), monthly + each.monthly)
        for index, amount in enumerate(amounts):
            span_amounts[index] += amount
    totals = [
        NamespaceTotal(name, unrounded(amount, tariff.digits), rounded(monthly, tariff.digits))
        for name, (amount, monthly) in namespaces.items()
    ]
    return [items[id(each)] for each in charges], totals, span_amounts


def _identity(each: Charge) -> tuple[str, str, str, int]:
    return each.workload.namespace, each.workload.kind, each.workload.name, each.amount


def _with_tax(each: Charge, spans: Sequence[Span], pods: int) -> int:
    total = 0
    for span, amount in zip(spans, each.each_pod, strict=True):
        total += amount * pods + span.tariff.tax(amount * pods)
    return total


def _scaled(charges: Sequence[Charge], spans: Sequence[Span], end: int) -> int:
    """The total with every autoscaled workload at its least (0) or its most (1) replicas."""
    return sum(
        _with_tax(each, spans, each.workload.scale[end] if each.workload.scale else each.usage.pods)
        for each in charges
    )


def _part(span: Span, amount: int, options: QuoteOptions) -> Part:
    start = end = None
    if options.start and options.end:
        start, end = span.start, min(span.start + timedelta(seconds=span.seconds), options.end)
    tariff = span.tariff
    return Part(
        tariff.name.version, start, end, span.seconds, unrounded(amount, tariff.digits), tariff.tax_rate
    )
