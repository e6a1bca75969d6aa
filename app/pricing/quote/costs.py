"""What one set of pods costs, exactly."""

from collections.abc import Sequence

import msgspec

from app.catalogs.model import Catalog
from app.errors import join_path
from app.pricing.findings import Findings
from app.pricing.manifest.objects import ANNOTATIONS, SIZING_ANNOTATIONS
from app.pricing.manifest.pod_sets import PodSet
from app.pricing.manifest.priced_fields import mapped_annotations
from app.pricing.quote.period import PricePeriod
from app.pricing.quote.run_time import RunTime
from app.pricing.rating import Charge, Interval, rate
from app.pricing.schedules.runs import MONTHS_A_YEAR
from app.pricing.sizing.right_sizing import usage_above_spec
from app.pricing.sizing.stages import SizedPod, size_pod
from app.settings import Limits


class Cost(msgspec.Struct, gc=False):
    pod_set: PodSet
    time: RunTime
    pod: SizedPod  # in the first price period
    charges: Sequence[Charge]  # for one of the run time's copies, in each price period
    amount: int  # for all pods, before tax
    monthly: int = 0

    def monthly_for(self, copies: int) -> int:
        return self.charges[0].spec.per_second * copies * self.time.yearly_seconds // MONTHS_A_YEAR

    def with_tax(self, copies: int) -> int:
        return sum([each.amount * copies + each.tariff.tax(each.amount * copies) for each in self.charges])


def size_in_each_period(
    pods: PodSet, periods: Sequence[PricePeriod], limits: Limits, findings: Findings
) -> list[SizedPod] | Findings:
    """Return the pod with its spec in each period, or else the faults that keep it from having one."""
    sized = []
    for period in periods:
        _, pod, found = size_pod(pods.shape, period.tariff, limits)
        if pods.metadata.annotations:
            _warn_of_misplaced(pods, period.tariff.catalog, findings)
        if pods.repeats:
            _refuse_differing_repeats(pods, period.tariff.catalog, findings)
        if pod is None:
            return found
        if found:
            findings.adopt(found, pods.paths.locate, pods.subject)
        sized.append(pod)
    return sized


def cost_of(pods: PodSet, time: RunTime, sized: Sequence[SizedPod], findings: Findings) -> Cost:
    intervals = [Interval(pod.size, pod.tariff, time.seconds[index]) for index, pod in enumerate(sized)]
    charges = rate(intervals, round_up=not time.is_rounded)
    if pods.usage and (excess := usage_above_spec(sized[0], pods.usage)):
        findings.warn("usage_above_spec", pods.path, f"{pods.subject}: {excess}")
    cost = Cost(pods, time, sized[0], charges, time.copies * sum([each.amount for each in charges]))
    cost.monthly = cost.monthly_for(time.copies)
    return cost


def _refuse_differing_repeats(pods: PodSet, catalog: Catalog, findings: Findings) -> None:
    """The reader compared them without knowing which annotations the catalog reads."""
    own, names = pods.shape.annotations or {}, mapped_annotations(catalog)
    for repeat in pods.repeats:
        if any((repeat.shape.annotations or {}).get(name) != own.get(name) for name in names):
            findings.faults.append(pods.conflict_with(repeat))


def _warn_of_misplaced(pods: PodSet, catalog: Catalog, findings: Findings) -> None:
    outer, inner = pods.metadata.annotations or {}, pods.shape.annotations or {}
    for key in (
        catalog.sizing.spec_annotation,
        *(catalog.annotation_prefix + one for one in SIZING_ANNOTATIONS),
    ):
        if key in outer and (key not in inner or outer[key] != inner[key]):
            message = f"{key} is not read on the workload itself; move it to {pods.paths.locate(ANNOTATIONS)}"
            path = join_path(pods.path, f"{ANNOTATIONS}.{key}")
            findings.warn("annotation_misplaced", path, f"{pods.subject}: {message}")
