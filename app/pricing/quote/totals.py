"""Price a whole manifest, and add it up."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec

from app.catalogs.money import rounded, to_step, unrounded
from app.errors import Fault
from app.pricing.findings import Findings
from app.pricing.manifest.pod_sets import PodSet
from app.pricing.manifest.reader import Manifest
from app.pricing.quote.costs import Cost, cost_of, size_in_each_period
from app.pricing.quote.items import write_item
from app.pricing.quote.options import QuoteOptions
from app.pricing.quote.period import PricePeriod
from app.pricing.quote.run_time import ONE_NODE, guesses_nodes, run_time
from app.pricing.reply import Item, NamespaceTotal, PeriodPart, Quote, Skipped, Unpriced, UnpricedCode
from app.pricing.schedules.runs import RunCounter
from app.settings import Limits


class PricedManifest(msgspec.Struct, gc=False):
    """A quote, with the exact figures behind it. `total` and `monthly` include tax."""

    quote: Quote
    costs: Sequence[Cost]  # in the order of the quote's items
    total: int
    monthly: int


def price(
    manifest: Manifest,
    options: QuoteOptions,
    periods: Sequence[PricePeriod],
    counter: RunCounter,
    limits: Limits,
    is_baseline: bool = False,
) -> PricedManifest:
    findings, tariff = manifest.findings.copy(), periods[0].tariff
    costs, unpriced, skipped, left_out = [], list(manifest.unpriced), list(manifest.skipped), Findings()
    subtotal = monthly = total = 0
    for pods in manifest.pod_sets:
        sized = size_in_each_period(pods, periods, limits, findings)
        if not isinstance(sized, Findings):
            time = run_time(pods, options, periods, [pod.spec.table for pod in sized], counter, findings)
            costs.append(cost := cost_of(pods, time, sized, findings))
            if guesses_nodes(pods, options):
                unpriced.append(
                    Unpriced(pods.kind, pods.namespace, pods.name, "nodes_unknown", f"It {ONE_NODE}")
                )
            subtotal += cost.amount
            monthly += cost.monthly
            total += cost.with_tax(time.copies)
        elif sized.faults and len(sized.faults) == sized.not_in_catalog:
            left_out.adopt(sized, pods.paths.locate, pods.subject)
            unpriced.append(_leave_out(pods, "not_in_catalog", sized.faults[0], findings))
            skipped.append(Skipped(pods.kind, pods.namespace, pods.name, "unpriced", unpriced[-1].reason))
        elif is_baseline and sized.unmatched:  # such pods never ran, so mending them is a difference
            unpriced.append(_leave_out(pods, "no_matching_spec", sized.unmatched[0], findings))
        else:
            findings.adopt(sized, pods.paths.locate, pods.subject)
    if not (costs or findings.faults or findings.unmatched or manifest.may_be_empty):
        left_out.raise_faults()  # a total of 0 would say nothing
    findings.raise_faults()
    monthly += tariff.tax(monthly)
    items, namespaces, parts = _break_down(costs, periods, options)
    quote = Quote(
        id=None,
        reference=options.reference,
        catalog=tariff.name,
        catalog_description=tariff.catalog.description,
        currency=tariff.catalog.currency,
        plan=tariff.plan,
        discount=f"{tariff.discount:f}" if tariff.discount else None,
        start=options.start,
        end=options.end,
        duration_seconds=options.duration_seconds,
        items=items,
        skipped=skipped,
        warnings=list(dict.fromkeys(findings.notices)),
        namespaces=namespaces,
        parts=parts,
        subtotal=unrounded(subtotal, tariff.digits),
        tax=unrounded(to_step(total) - to_step(subtotal), tariff.digits),
        exact_total=unrounded(total, tariff.digits),
        total=rounded(total, tariff.digits),
        monthly_total=rounded(monthly, tariff.digits),
        complete=not unpriced,
        unpriced=unpriced,
    )
    if any(cost.time.scale for cost in costs):
        low = sum(cost.with_tax(cost.time.copies_range[0]) for cost in costs)
        high = sum(cost.with_tax(cost.time.copies_range[1]) for cost in costs)
        quote.low_total, quote.high_total = rounded(low, tariff.digits), rounded(high, tariff.digits)
        high_monthly = sum(cost.monthly_for(cost.time.copies_range[1]) for cost in costs)
        quote.high_monthly_total = rounded(high_monthly + tariff.tax(high_monthly), tariff.digits)
    return PricedManifest(quote, costs, total, monthly)


def _leave_out(pods: PodSet, code: UnpricedCode, fault: Fault, findings: Findings) -> Unpriced:
    reason = fault.message[0].upper() + fault.message[1:]
    message = f"{pods.subject} is left out of the total. {reason}"
    findings.warn("containers_not_priced", pods.paths.locate(fault.path), message)
    return Unpriced(pods.kind, pods.namespace, pods.name, code, reason)


def _break_down(
    costs: Sequence[Cost], periods: Sequence[PricePeriod], options: QuoteOptions
) -> tuple[list[Item], list[NamespaceTotal], list[PeriodPart]]:
    """Give the subtotal by item, by namespace and by price period."""
    items: dict[int, Item] = {}
    by_namespace: dict[str, tuple[int, int]] = {}
    by_period, billed, digits = [0] * len(periods), 0, periods[0].tariff.digits
    # The tenth place is carried from item to item, in an order that does not depend on the input's.
    for cost in sorted(costs, key=_identity):
        items[id(cost)], amounts = write_item(cost, billed)
        billed += cost.amount
        amount, monthly = by_namespace.get(cost.pod_set.namespace, (0, 0))
        by_namespace[cost.pod_set.namespace] = amount + sum(amounts), monthly + cost.monthly
        by_period = list(map(int.__add__, by_period, amounts))
    namespaces = [
        NamespaceTotal(name, unrounded(amount, digits), rounded(monthly, digits))
        for name, (amount, monthly) in by_namespace.items()
    ]
    parts = [_part(period, amount, options) for period, amount in zip(periods, by_period, strict=True)]
    return [items[id(cost)] for cost in costs], namespaces, parts


def _identity(cost: Cost) -> tuple[str, str, str, str, int]:
    pods = cost.pod_set
    return pods.namespace, pods.kind, pods.name, pods.role or "", cost.amount


def _part(period: PricePeriod, amount: int, options: QuoteOptions) -> PeriodPart:
    tariff, start, end = period.tariff, None, None
    if options.end:
        start, end = period.start, min(period.start + timedelta(seconds=period.seconds), options.end)
    shown = unrounded(amount, tariff.digits)
    return PeriodPart(tariff.name.version, start, end, period.seconds, shown, tariff.tax_rate)
