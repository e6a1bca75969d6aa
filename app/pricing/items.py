"""Write a priced workload as an item of a quote."""

from collections.abc import Sequence
from functools import lru_cache

from app.catalogs.money import STEP, rounded, to_step, unrounded
from app.pricing.charges import Charge, Stretch
from app.pricing.reply import Autoscaling, Change, Hint, Item, ItemPart, LineItem
from app.pricing.runs import MONTHS_A_YEAR
from app.pricing.sizing import SizedPod
from app.pricing.tariff import Row, Tariff
from app.pricing.workloads import locate


def write_item(charge: Charge, billed_before: int) -> Item:
    """`billed_before` is the exact sum of the earlier items. This settles each stretch's `shown` amount."""
    workload, usage, stretches = charge.workload, charge.usage, charge.stretches
    pod, tariff = stretches[0].pod, stretches[0].tariff
    lines: list[LineItem] = []
    shown = 0
    for stretch in stretches:
        own, stretch.shown = _lines(stretch.pod.row, stretch.seconds * usage.pods, billed_before % STEP)
        billed_before += stretch.each_pod * usage.pods
        lines += own
        shown += stretch.shown
    amount = unrounded(shown, tariff.digits)
    yearly_seconds = usage.pods * usage.yearly_seconds
    item = Item(
        workload.kind,
        workload.namespace,
        workload.name,
        usage.pods,
        pod.source,
        pod.requested,
        pod.computed,
        pod.row.reply,
        pod.unrequested,
        pod.row.hourly_price,
        amount,
        rounded(charge.monthly, tariff.digits),
        lines,
        [*pod.steps, *usage.steps, f"Amount: {_terms(usage.pods, stretches)} = {amount}"],
        _hints(pod, tariff, workload.template_path, workload.spec_path, yearly_seconds)
        if yearly_seconds
        else (),
        None,
        usage.schedule,
    )
    if workload.scale:
        each_pod = sum(stretch.each_pod for stretch in stretches)
        low, high = (unrounded(each_pod * pods, tariff.digits) for pods in workload.scale)
        item.autoscaling = Autoscaling(*workload.scale, low, high)
    if len(stretches) > 1:
        item.parts = [_part(stretch) for stretch in stretches]
    return item


@lru_cache(maxsize=4096)
def _lines(row: Row, pod_seconds: int, carried: int) -> tuple[list[LineItem], int]:
    """Round the running sum, not each line, so that the lines add up to every sum above them."""
    lines = []
    running = carried
    opening = shown = to_step(carried)
    for rate in row.rates:
        running += rate.per_second * pod_seconds
        before, shown = shown, to_step(running)
        quantity, amount = unrounded(rate.quantity * pod_seconds), unrounded(shown - before, row.digits)
        lines.append(
            LineItem(
                rate.resource, quantity, rate.unit, rate.unit_price, rate.list_unit_price, amount, row.version
            )
        )
    return lines, shown - opening


def _part(stretch: Stretch) -> ItemPart:
    row = stretch.pod.row
    return ItemPart(row.version, row.reply, row.hourly_price, unrounded(stretch.shown, row.digits))


def _terms(pods: int, stretches: Sequence[Stretch]) -> str:
    if len(stretches) > 1:
        return " + ".join(f"{_terms(pods, [each])} (version {each.pod.row.version})" for each in stretches)
    only = stretches[0]
    return f"{pods} pod{'' if pods == 1 else 's'} x {only.seconds} s at {only.pod.row.hourly_price} an hour"


@lru_cache(maxsize=16384)
def _hints(
    pod: SizedPod, tariff: Tariff, template_path: str, spec_path: str, yearly_seconds: int
) -> list[Hint]:
    hints = []
    for cut in pod.cuts:
        saving = (pod.row.per_second - cut.row.per_second) * yearly_seconds // MONTHS_A_YEAR
        text = rounded(saving + tariff.tax(saving), tariff.digits)
        changes = [
            Change(
                locate(template_path, spec_path, each.path),
                each.container,
                each.field,
                each.resource,
                each.before,
                each.after,
            )
            for each in cut.changes
        ]
        hints.append(
            Hint(f"{cut.advice}, and save {text} a month", changes, cut.row.reply, cut.row.hourly_price, text)
        )
    return hints
