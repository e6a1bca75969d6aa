"""Price one workload, and write it as an item of a quote."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec

from app.errors import join_path
from app.pricing import annotations
from app.pricing.findings import Findings
from app.pricing.money import STEP, rounded, to_step, unrounded
from app.pricing.period import Span
from app.pricing.reply import Autoscaling, Change, Hint, Item, ItemPart, LineItem
from app.pricing.runs import MONTHS_A_YEAR
from app.pricing.sizing import PodShape, SizedPod, size_pod
from app.pricing.tariff import Row, Tariff
from app.pricing.usage import Usage
from app.pricing.workloads import Workload
from app.settings import Limits


class Charge(msgspec.Struct, gc=False):
    """One workload's exact cost, before tax."""

    workload: Workload
    usage: Usage
    pods: Sequence[SizedPod]  # as sized in each span
    each_pod: Sequence[int]  # in each span
    amount: int
    monthly: int


def charge(
    workload: Workload, usage: Usage, spans: Sequence[Span], limits: Limits, findings: Findings
) -> Charge | None:
    pods, each_pod = [], []
    for span, seconds in zip(spans, usage.seconds, strict=True):
        prefix = span.tariff.catalog.annotation_prefix
        own = annotations.under(prefix, workload.annotations) if workload.annotations else None
        pod, found = size_pod(PodShape(workload.spec, own or None, workload.rules), span.tariff, limits)
        if found:
            findings.adopt(found, workload.locate, workload.subject)
        if workload.metadata.annotations:
            _warn_of_misplaced(workload, prefix, findings)
        if pod is None:
            return None
        pods.append(pod)
        each_pod.append(pod.row.per_second * seconds)
    monthly = pods[0].row.per_second * usage.pods * usage.yearly_seconds // MONTHS_A_YEAR
    return Charge(workload, usage, pods, each_pod, sum(each_pod) * usage.pods, monthly)


def _warn_of_misplaced(workload: Workload, prefix: str, findings: Findings) -> None:
    outer, inner = workload.metadata.annotations or {}, workload.annotations or {}
    for key in (prefix + name for name in annotations.NAMES):
        if key in outer and (key not in inner or outer[key] != inner[key]):
            place = workload.locate(annotations.PATH)
            message = f"{workload.subject}: {key} is not read on the workload itself; move it to {place}"
            findings.warn(
                "annotation_misplaced", join_path(workload.path, f"{annotations.PATH}.{key}"), message
            )


def write_item(charge: Charge, tariff: Tariff, billed_before: int) -> tuple[Item, list[int]]:
    """Return the item and its amount in each span. `billed_before` is the exact sum of the earlier items."""
    workload, usage, pod, digits = charge.workload, charge.usage, charge.pods[0], tariff.digits
    lines: list[LineItem] = []
    amounts = []
    for sized, seconds in zip(charge.pods, usage.seconds, strict=True):
        pod_seconds = seconds * usage.pods
        span_lines, amount = _lines(sized.row, pod_seconds, billed_before % STEP)
        billed_before += sized.row.per_second * pod_seconds
        lines += span_lines
        amounts.append(amount)
    amount_text = unrounded(sum(amounts), digits)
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
        amount_text,
        rounded(charge.monthly, digits),
        lines,
        [*pod.steps, *usage.steps, f"Amount: {_terms(charge)} = {amount_text}"],
        _hints(charge, tariff) if pod.cuts and charge.monthly else (),
        schedule=usage.schedule,
    )
    if workload.scale:
        low, high = (unrounded(sum(charge.each_pod) * pods, digits) for pods in workload.scale)
        item.autoscaling = Autoscaling(*workload.scale, low, high)
    if len(amounts) > 1:
        item.parts = [
            ItemPart(sized.row.version, sized.row.reply, sized.row.hourly_price, unrounded(amount, digits))
            for sized, amount in zip(charge.pods, amounts, strict=True)
        ]
    return item, amounts


@lru_cache(maxsize=4096)
def _lines(row: Row, pod_seconds: int, carried: int) -> tuple[list[LineItem], int]:
    """Round the running sum, not each line, so that the lines add up to every sum above them."""
    lines = []
    running, opening = carried, to_step(carried)
    for rate in row.rates:
        before = to_step(running)
        running += rate.per_second * pod_seconds
        quantity, amount = (
            unrounded(rate.quantity * pod_seconds),
            unrounded(to_step(running) - before, row.digits),
        )
        lines.append(
            LineItem(
                rate.resource, quantity, rate.unit, rate.unit_price, rate.list_unit_price, amount, row.version
            )
        )
    return lines, to_step(running) - opening


def _terms(charge: Charge) -> str:
    pods = "1 pod" if charge.usage.pods == 1 else f"{charge.usage.pods} pods"
    if len(charge.pods) == 1:
        return f"{pods} x {charge.usage.seconds[0]} s at {charge.pods[0].row.hourly_price} an hour"
    return " + ".join(
        f"{pods} x {seconds} s at {sized.row.hourly_price} an hour (version {sized.row.version})"
        for sized, seconds in zip(charge.pods, charge.usage.seconds, strict=True)
    )


def _hints(charge: Charge, tariff: Tariff) -> list[Hint]:
    pod, locate, hints = charge.pods[0], charge.workload.locate, []
    pod_seconds = charge.usage.pods * charge.usage.yearly_seconds
    for cut in pod.cuts:
        saving = (pod.row.per_second - cut.row.per_second) * pod_seconds // MONTHS_A_YEAR
        text = rounded(saving + tariff.tax(saving), tariff.digits)
        changes = [
            Change(locate(each.path), each.container, each.field, each.resource, each.before, each.after)
            for each in cut.changes
        ]
        hints.append(
            Hint(f"{cut.advice}, and save {text} a month", changes, cut.row.reply, cut.row.hourly_price, text)
        )
    return hints
