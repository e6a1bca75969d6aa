"""Price a whole manifest, and add it up."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec

from app.catalogs.money import rounded, to_step, unrounded
from app.pricing.charges import Charge, charge
from app.pricing.items import write_item
from app.pricing.manifest import Manifest
from app.pricing.options import QuoteOptions
from app.pricing.period import Span
from app.pricing.reply import Item, NamespaceTotal, Part, Quote
from app.pricing.runs import RunCounter
from app.pricing.usage import Meter
from app.settings import Limits

_Breakdown = tuple[Sequence[Item], Sequence[NamespaceTotal], Sequence[Part]]


class Bill(msgspec.Struct, gc=False):
    """A quote, with the exact figures behind it. `total` and `monthly` include tax."""

    quote: Quote
    charges: Sequence[Charge]  # in the order of the quote's items
    total: int
    monthly: int


def price(
    manifest: Manifest, options: QuoteOptions, spans: Sequence[Span], counter: RunCounter, limits: Limits
) -> Bill:
    findings = manifest.findings.copy()
    meter = Meter(options, spans, counter)
    charges = []
    subtotal = monthly = total = 0
    for workload in manifest.workloads:
        if each := charge(workload, meter.usage(workload, findings), spans, limits, findings):
            charges.append(each)
            subtotal += each.amount
            monthly += each.monthly
            total += each.with_tax(each.usage.pods)
    findings.raise_faults()
    tariff = spans[0].tariff
    digits = tariff.digits
    if tariff.tax_rate:
        monthly += tariff.tax(monthly)
    items, namespaces, parts = _break_down(charges, spans, options)
    quote = Quote(
        id=None,
        reference=options.reference,
        catalog=tariff.name,
        catalog_description=tariff.catalog.description,
        currency=tariff.catalog.currency,
        plan=tariff.plan,
        start=options.start,
        end=options.end,
        duration_seconds=options.duration_seconds,
        items=items,
        skipped=manifest.skipped,
        warnings=list(dict.fromkeys(findings.notices)) if findings.notices else (),
        namespaces=namespaces,
        parts=parts,
        subtotal=unrounded(subtotal, digits),
        tax=unrounded(0 if total == subtotal else to_step(total) - to_step(subtotal), digits),
        exact_total=unrounded(total, digits),
        total=rounded(total, digits),
        monthly_total=rounded(monthly, digits),
    )
    if manifest.has_autoscalers:
        quote.low_total, quote.high_total = (rounded(_scaled(charges, end), digits) for end in (0, 1))
    return Bill(quote, charges, total, monthly)


def _break_down(charges: Sequence[Charge], spans: Sequence[Span], options: QuoteOptions) -> _Breakdown:
    """Give the subtotal by item, by namespace and by part of the period."""
    if len(charges) == len(spans) == 1:  # the usual preview, in which all three are the same
        item = write_item(charges[0], 0)
        namespace = NamespaceTotal(item.namespace, item.amount, item.monthly_amount)
        return (item,), (namespace,), (_part(spans[0], item.amount, options),)
    digits = spans[0].tariff.digits
    items: dict[int, Item] = {}
    by_namespace: dict[str, list[Charge]] = {}
    billed = 0
    # The tenth place is carried from item to item, in an order that does not depend on the input's.
    for each in sorted(charges, key=_identity):
        items[id(each)] = write_item(each, billed)
        billed += each.amount
        by_namespace.setdefault(each.workload.namespace, []).append(each)
    parts = [
        _part(span, unrounded(sum(each.stretches[index].shown for each in charges), digits), options)
        for index, span in enumerate(spans)
    ]
    namespaces = [_namespace(name, own, digits) for name, own in by_namespace.items()]
    return [items[id(each)] for each in charges], namespaces, parts


def _identity(each: Charge) -> tuple[str, str, str, int]:
    return each.workload.namespace, each.workload.kind, each.workload.name, each.amount


def _namespace(name: str, charges: Sequence[Charge], digits: int) -> NamespaceTotal:
    amount = sum(stretch.shown for each in charges for stretch in each.stretches)
    return NamespaceTotal(
        name, unrounded(amount, digits), rounded(sum(each.monthly for each in charges), digits)
    )


def _part(span: Span, amount: str, options: QuoteOptions) -> Part:
    start = end = None
    if options.end:
        start, end = span.start, min(span.start + timedelta(seconds=span.seconds), options.end)
    return Part(span.tariff.name.version, start, end, span.seconds, amount, span.tariff.tax_rate)


def _scaled(charges: Sequence[Charge], end: int) -> int:
    """The total with every autoscaled workload at its least (0) or its most (1) replicas."""
    return sum(
        each.with_tax(each.workload.scale[end] if each.workload.scale else each.usage.pods)
        for each in charges
    )
