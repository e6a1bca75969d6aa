"""What one workload costs, exactly."""

from collections.abc import Sequence

import msgspec

from app.errors import join_path
from app.pricing import annotations
from app.pricing.findings import Findings
from app.pricing.period import Span
from app.pricing.runs import MONTHS_A_YEAR
from app.pricing.sizing import PodShape, SizedPod, size_pod
from app.pricing.tariff import Tariff
from app.pricing.usage import Usage
from app.pricing.workloads import Workload
from app.settings import Limits


class Stretch(msgspec.Struct, gc=False):
    """A workload in one span of the period."""

    tariff: Tariff
    pod: SizedPod
    seconds: int
    each_pod: int
    shown: int = 0  # for all pods, as the quote gives it: to ten places


class Charge(msgspec.Struct, gc=False):
    workload: Workload
    usage: Usage
    stretches: Sequence[Stretch]
    amount: int  # before tax
    monthly: int

    def with_tax(self, pods: int) -> int:
        total = 0
        for stretch in self.stretches:
            amount = stretch.each_pod * pods
            total += amount + stretch.tariff.tax(amount) if stretch.tariff.tax_rate else amount
        return total


def charge(
    workload: Workload, usage: Usage, spans: Sequence[Span], limits: Limits, findings: Findings
) -> Charge | None:
    """None means that the findings have a fault."""
    stretches: list[Stretch] = []
    each_pod = 0
    for span in spans:
        tariff, seconds = span.tariff, usage.seconds[len(stretches)]
        prefix = tariff.catalog.annotation_prefix
        own = annotations.under(prefix, workload.annotations) if workload.annotations else None
        pod, found = size_pod(PodShape(workload.spec, own or None, workload.rules), tariff, limits)
        if found:
            findings.adopt(found, workload.locate, workload.subject)
        if workload.metadata.annotations:
            _warn_of_misplaced(workload, prefix, findings)
        if pod is None:
            return None
        stretches.append(stretch := Stretch(tariff, pod, seconds, pod.row.per_second * seconds))
        each_pod += stretch.each_pod
    monthly = stretches[0].pod.row.per_second * (usage.pods * usage.yearly_seconds) // MONTHS_A_YEAR
    return Charge(workload, usage, stretches, each_pod * usage.pods, monthly)


def _warn_of_misplaced(workload: Workload, prefix: str, findings: Findings) -> None:
    outer, inner = workload.metadata.annotations or {}, workload.annotations or {}
    for key in (prefix + name for name in annotations.NAMES):
        if key in outer and (key not in inner or outer[key] != inner[key]):
            place = workload.locate(annotations.PATH)
            message = f"{workload.subject}: {key} is not read on the workload itself; move it to {place}"
            findings.warn(
                "annotation_misplaced", join_path(workload.path, f"{annotations.PATH}.{key}"), message
            )
