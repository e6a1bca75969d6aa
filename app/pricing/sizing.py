"""Size one pod: its computed values, its standard spec, and what there is to say about them."""

from functools import lru_cache
from typing import Any

import msgspec

from app.catalogs.money import HOUR, unrounded
from app.errors import Fault
from app.kube.quantity import MILLI
from app.pricing import annotations, explanation
from app.pricing.annotations import Annotated, read_annotations
from app.pricing.demand import Demand, Measure, read_holders
from app.pricing.findings import Findings
from app.pricing.fitting import Fitter, fitter_for
from app.pricing.hints import Advisor, Cut
from app.pricing.limit_ranges import NamespaceRules
from app.pricing.objects import PodSpec
from app.pricing.quantities import CPU, GPU, LIKELY_SLIP, MEMORY, RESOURCES, Amounts, read_amounts, written
from app.pricing.reply import Size, Source, Unrequested
from app.pricing.tariff import Row, Tariff
from app.settings import Limits

_LARGEST_CACHED_BYTES = 2048
_LINE_RESOURCES = {"cpu": CPU, "memory": MEMORY, "gpu": GPU}


class PodShape(msgspec.Struct, omit_defaults=True, gc=False):
    """All that a pod's size depends on, apart from the catalog."""

    spec: PodSpec
    annotations: dict[str, Any] | None = None
    rules: NamespaceRules | None = None


class SizedPod(msgspec.Struct, eq=False, frozen=True, gc=False):
    row: Row
    source: Source
    requested: Size
    computed: Size
    unrequested: Unrequested
    steps: list[str]
    cuts: list[Cut]


Outcome = tuple[SizedPod | None, Findings | None]  # paths start at the pod; no pod means a fault

_ENCODE = msgspec.json.Encoder().encode
_DECODE = msgspec.json.Decoder(PodShape).decode


def size_pod(shape: PodShape, tariff: Tariff, limits: Limits) -> Outcome:
    """Replicas, retries and previews repeat a few shapes, so outcomes are shared: do not change one."""
    key = _ENCODE(shape)
    if len(key) > _LARGEST_CACHED_BYTES:
        return _size(shape, tariff, limits)
    return _size_cached(key, tariff, limits.max_quantity_digits, limits.max_quantity_exponent)


@lru_cache(maxsize=4096)
def _size_cached(shape: bytes, tariff: Tariff, max_digits: int, max_exponent: int) -> Outcome:
    return _size(_DECODE(shape), tariff, _quantity_limits(max_digits, max_exponent))


@lru_cache(maxsize=1)
def _quantity_limits(max_digits: int, max_exponent: int) -> Limits:
    return Limits(max_quantity_digits=max_digits, max_quantity_exponent=max_exponent)


def _size(shape: PodShape, tariff: Tariff, limits: Limits) -> Outcome:
    findings = Findings()
    annotated = read_annotations(shape.annotations or {}, tariff.catalog.annotation_prefix, limits, findings)
    demand = _read_demand(shape, tariff, bool(annotated.keys), limits, findings)
    measures = {name: demand.measure(name) for name in RESOURCES if name != GPU or demand.mentions(GPU)}
    for resource, measure in measures.items():
        for code, path, cause in demand.objections(resource, measure):
            findings.warn(code, path, f"{cause}; Kubernetes would refuse this pod")
    asks_gpus = GPU in measures and bool(measures[GPU].request or measures[GPU].largest_limit)
    has_gpus = bool(annotated.amounts.get(GPU)) if annotated.keys else asks_gpus
    if asks_gpus and not has_gpus:
        annotation = f"{tariff.catalog.annotation_prefix}gpu-count"
        message = f"its containers ask for GPUs, but annotations win and give it none; set {annotation}"
        findings.warn("gpus_left_out", annotations.PATH, message)
    fitter = fitter_for(tariff, annotated, has_gpus, findings)
    pod = None if findings.faults else _fit(fitter, annotated, demand, measures, findings)
    return pod, findings if findings.notices or not pod else None


def _read_demand(
    shape: PodShape, tariff: Tariff, annotated: bool, limits: Limits, findings: Findings
) -> Demand:
    # Where annotations win, a fault in the resources cannot change the price.
    found = Findings() if annotated else findings
    containers, pod = read_holders(shape.spec, limits, found)
    overhead = read_amounts(shape.spec.overhead, "overhead", limits, found)
    if annotated:
        findings.notices += found.notices
        for fault in found.faults:
            findings.warn("unread_resources", fault.path, f"{fault.message} (annotations decide the price)")
    return Demand(containers, pod, overhead, shape.rules, tariff.catalog.sizing.missing_request == "limit")


def _fit(
    fitter: Fitter, annotated: Annotated, demand: Demand, measures: dict[str, Measure], findings: Findings
) -> SizedPod | None:
    computed, requested = dict.fromkeys(RESOURCES, 0), dict.fromkeys(RESOURCES, 0)
    for resource, measure in measures.items():
        requested[resource] = measure.request
        if not annotated.amounts:
            computed[resource] = fitter.computed(resource, measure)
    computed |= annotated.amounts
    wanted = fitter.padded(computed)
    path = annotations.PATH if annotated.amounts else "containers"
    if not (fit := fitter.fit(computed)):
        findings.unmatched.append(Fault(path, _too_large(fitter, wanted, findings)))
        return None
    table, row = fit
    if not row.covers(wanted):
        message = (
            f"it asks for {explanation.described(wanted)}, but gets only {row.label}; ask for more cards"
        )
        findings.warn("less_than_asked", path, message)
    advisor = Advisor(fitter, table, row, computed)
    source: Source
    if annotated.amounts:
        source, cuts = "annotation", advisor.for_annotations(annotated)
        steps = list(explanation.annotation_steps(annotated))
    else:
        source, cuts = "resources", advisor.for_resources(demand, measures)
        steps = list(explanation.resource_steps(demand, measures, fitter))
    steps += explanation.spec_steps(fitter, table, row, computed)
    source = source if any(computed.values()) else "default"
    return SizedPod(
        row,
        source,
        Size(*_written(requested)),
        Size(*_written(wanted)),
        _unrequested(row, requested),
        steps,
        cuts,
    )


def _too_large(fitter: Fitter, wanted: Amounts, findings: Findings) -> str:
    largest = "; ".join(f"{table.rows[-1].label} ({table.name})" for table in fitter.tables)
    slips = [notice.message for notice in findings.notices if notice.code == LIKELY_SLIP]
    cure = slips[0] if slips else "lower its requests and limits, split it, or choose another type"
    return f"no standard spec covers {explanation.described(wanted)}; the largest is {largest}; {cure}"


def _written(amounts: Amounts) -> tuple[str, str, int]:
    return written(CPU, amounts[CPU]), written(MEMORY, amounts[MEMORY]), amounts[GPU] // MILLI


def _unrequested(row: Row, requested: Amounts) -> Unrequested:
    """What the spec holds beyond the requests. A fixed price is spread evenly over the row's resources."""
    spare = {name: max(size - requested[name], 0) for name, size in row.size.items()}
    held = [name for name in RESOURCES if row.size[name]]
    cost = 0
    for rate in row.rates:
        names = held if rate.resource == "pod" else [_LINE_RESOURCES[rate.resource]]
        for name in names:
            cost += rate.per_second * spare[name] // ((row.size[name] or 1) * len(names))
    share = round(cost / row.per_second, 4) if row.per_second else 0.0
    return Unrequested(*_written(spare), share, unrounded(cost * HOUR, row.digits))
