"""Write the cost of a set of pods as an item of a quote."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from app.catalogs.money import STEP, rounded, to_step, unrounded
from app.pricing.manifest.pod_sets import PodPaths, PodSet
from app.pricing.quote.costs import Cost
from app.pricing.quote.run_time import RunTime
from app.pricing.rating import Charge
from app.pricing.reply import Autoscaling, Hint, Item, ItemPart, LineItem
from app.pricing.schedules.runs import MONTHS_A_YEAR
from app.pricing.sizing.explanation import explain
from app.pricing.sizing.hints import Reduction
from app.pricing.sizing.right_sizing import fit_to_usage, keeps_usage, measured
from app.pricing.sizing.stages import SizedPod
from app.pricing.tariff import PricedSpec, Tariff


def write_item(cost: Cost, billed_before: int) -> tuple[Item, list[int]]:
    """Return the item, and its amount in each price period to ten places.

    `billed_before` is the exact sum of the earlier items, whose rounding this one carries on.
    """
    pods, time, pod, digits = cost.pod_set, cost.time, cost.pod, cost.pod.tariff.digits
    lines, amounts = [], []
    for charge in cost.charges:
        own, shown = _lines(charge.spec, charge.seconds * time.copies, billed_before % STEP, digits)
        billed_before += charge.amount * time.copies
        lines += own
        amounts.append(shown)
    explained, amount = explain(pod), unrounded(sum(amounts), digits)
    item = Item(
        *(pods.kind, pods.namespace, pods.name, time.pods, pod.source),
        *(explained.requested, explained.computed, pod.spec.reply, explained.unrequested),
        hourly_price=pod.spec.hourly_price,
        amount=amount,
        monthly_amount=rounded(cost.monthly, digits),
        line_items=lines,
        explanation=[
            *explained.steps,
            *pods.steps,
            *time.steps,
            f"Amount: {_terms(time, cost.charges)} = {amount}",
        ],
        hints=_hints(pods, pod, explained.reductions, time.copies * time.yearly_seconds),
        schedule=time.schedule,
        role=pods.role,
        added_containers=pods.added_containers,
        plan=pod.tariff.plan,
    )
    if time.scale:
        each_pod = sum(charge.amount for charge in cost.charges)
        low, high = (unrounded(each_pod * count, digits) for count in time.scale)
        item.autoscaling = Autoscaling(*time.scale, low, high)
    if len(amounts) > 1:
        item.parts = [
            ItemPart(each.spec.version, each.spec.reply, each.spec.hourly_price, unrounded(shown, digits))
            for each, shown in zip(cost.charges, amounts, strict=True)
        ]
    return item, amounts


@lru_cache(maxsize=4096)
def _lines(spec: PricedSpec, pod_seconds: int, carried: int, digits: int) -> tuple[list[LineItem], int]:
    """Round the running sum, not each line, so that the lines add up to every sum above them."""
    lines, running = [], carried
    opening = shown = to_step(carried)
    for rate in spec.rates:
        running += rate.per_second * pod_seconds
        before, shown = shown, to_step(running)
        quantity, amount = unrounded(rate.quantity * pod_seconds), unrounded(shown - before, digits)
        prices = rate.unit_price, rate.list_unit_price
        lines.append(LineItem(rate.resource, quantity, rate.unit, *prices, amount, spec.version))
    return lines, shown - opening


def _terms(time: RunTime, charges: Sequence[Charge]) -> str:
    if len(charges) > 1:
        return " + ".join(f"{_terms(time, [each])} (version {each.spec.version})" for each in charges)
    seconds, price = charges[0].seconds, charges[0].spec.hourly_price
    if time.is_summed:
        return f"{seconds} pod-seconds at {price} an hour"
    return f"{time.pods} pod{'' if time.pods == 1 else 's'} x {seconds} s at {price} an hour"


def _hints(pods: PodSet, pod: SizedPod, reductions: list[Reduction], yearly_seconds: int) -> list[Hint]:
    if not yearly_seconds or pods.has_unmatched_usage:
        return []
    hints, terms = [], (pod.spec, pod.tariff, pods.paths, yearly_seconds)
    if usage := pods.usage:
        reductions = [each for each in reductions if keeps_usage(pod, each, usage)]
        if (fitted := fit_to_usage(pod, usage)) and (hint := _hint(fitted, *terms)):
            hints.append(replace(hint, usage=measured(usage)))
    return hints + [hint for each in reductions if (hint := _hint(each, *terms))]


@lru_cache(maxsize=2**15)  # two hints for each of 16,384 workloads
def _hint(
    reduction: Reduction, now: PricedSpec, tariff: Tariff, paths: PodPaths, yearly_seconds: int
) -> Hint | None:
    """None if a change is to a field that the manifest cannot hold."""
    if not all(paths.is_editable(change.path) for change in reduction.changes):
        return None
    spec = reduction.spec
    saving = (now.per_second - spec.per_second) * yearly_seconds // MONTHS_A_YEAR
    text = rounded(saving + tariff.tax(saving), tariff.digits)
    changes = [replace(change, path=paths.locate(change.path)) for change in reduction.changes]
    return Hint(f"{reduction.advice}, and save {text} a month", changes, spec.reply, spec.hourly_price, text)
