"""Write the cost of a set of pods as an item of a quote."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from app.catalogs.money import STEP, rounded, to_step, unrounded
from app.pricing.manifest.pod_sets import locate
from app.pricing.quote.costs import Cost
from app.pricing.rating import Charge
from app.pricing.reply import Autoscaling, Hint, Item, ItemPart, LineItem
from app.pricing.schedules.runs import MONTHS_A_YEAR
from app.pricing.sizing.explanation import explain
from app.pricing.sizing.stages import SizedPod
from app.pricing.tariff import PricedSpec


def write_item(cost: Cost, billed_before: int) -> tuple[Item, list[int]]:
    """Return the item, and its amount in each price period to ten places.

    `billed_before` is the exact sum of the earlier items, whose rounding this one carries on.
    """
    pods, time, pod, digits = cost.pod_set, cost.time, cost.pod, cost.pod.tariff.digits
    lines, amounts = [], []
    for charge in cost.charges:
        own, shown = _lines(charge.spec, charge.seconds * time.pods, billed_before % STEP, digits)
        billed_before += charge.amount * time.pods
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
        explanation=[*explained.steps, *time.steps, f"Amount: {_terms(time.pods, cost.charges)} = {amount}"],
        hints=_hints(pod, pods.template_path, pods.spec_path, time.pods * time.yearly_seconds),
        schedule=time.schedule,
    )
    if pods.scale:
        each_pod = sum(charge.amount for charge in cost.charges)
        low, high = (unrounded(each_pod * count, digits) for count in pods.scale)
        item.autoscaling = Autoscaling(*pods.scale, low, high)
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


def _terms(pods: int, charges: Sequence[Charge]) -> str:
    if len(charges) > 1:
        return " + ".join(f"{_terms(pods, [each])} (version {each.spec.version})" for each in charges)
    only = charges[0]
    return f"{pods} pod{'' if pods == 1 else 's'} x {only.seconds} s at {only.spec.hourly_price} an hour"


@lru_cache(maxsize=16384)
def _hints(pod: SizedPod, template_path: str, spec_path: str, yearly_seconds: int) -> list[Hint]:
    hints = []
    for each in explain(pod).reductions if yearly_seconds else ():
        saving = (pod.spec.per_second - each.spec.per_second) * yearly_seconds // MONTHS_A_YEAR
        text = rounded(saving + pod.tariff.tax(saving), pod.tariff.digits)
        changes = [replace(one, path=locate(template_path, spec_path, one.path)) for one in each.changes]
        message = f"{each.advice}, and save {text} a month"
        hints.append(Hint(message, changes, each.spec.reply, each.spec.hourly_price, text))
    return hints
