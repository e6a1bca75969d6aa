"""Take one pod through reading, checking, measuring and fitting. Paths start at the pod."""

from functools import lru_cache

import msgspec

from app.catalogs.model import FamilyKind
from app.errors import Fault
from app.pricing.findings import Findings
from app.pricing.manifest.objects import ANNOTATIONS
from app.pricing.manifest.pod_sets import PodShape
from app.pricing.quantities import GPU, LIKELY_SLIP, RESOURCES, ResourceList, described
from app.pricing.reply import Source
from app.pricing.sizing.annotations import SizingAnnotations, read_annotations
from app.pricing.sizing.checks import violations
from app.pricing.sizing.families import preferred_families
from app.pricing.sizing.reading import read_requirements
from app.pricing.sizing.requirements import PodRequirements, ResourceSummary
from app.pricing.tariff import PodSize, PricedSpec, Tariff
from app.settings import Limits

_LARGEST_CACHED_BYTES = 2048
_ENCODE = msgspec.json.Encoder().encode
_DECODE = msgspec.json.Decoder(PodShape).decode


class ParsedPod(msgspec.Struct, gc=False):
    annotations: SizingAnnotations
    requirements: PodRequirements
    summaries: dict[str, ResourceSummary]


class SizedPod(msgspec.Struct, eq=False, frozen=True, gc=False):
    parsed: ParsedPod
    tariff: Tariff
    size: PodSize
    spec: PricedSpec

    @property
    def requested(self) -> ResourceList:
        summaries = self.parsed.summaries
        return {name: summaries[name].request if name in summaries else 0 for name in RESOURCES}

    @property
    def source(self) -> Source:
        if not any(self.size.resources().values()):
            return "default"
        return "annotation" if self.size.from_annotations else "resources"


SizingResult = tuple[PodSize | None, SizedPod | None, Findings]  # the findings say why either is missing


def size_pod(shape: PodShape, tariff: Tariff, limits: Limits) -> SizingResult:
    """Many pods have the same shape, so results are cached and shared. Do not change one."""
    prefix = tariff.catalog.annotation_prefix
    annotations = {key: value for key, value in (shape.annotations or {}).items() if key.startswith(prefix)}
    json = _ENCODE(PodShape(shape.spec, annotations, shape.limit_ranges))
    return (_size if len(json) > _LARGEST_CACHED_BYTES else _size_cached)(json, tariff, limits)


def _size(shape: bytes, tariff: Tariff, limits: Limits) -> SizingResult:
    findings = Findings()
    pod = _read(_DECODE(shape), tariff, limits, findings)
    _check(pod, findings)
    size = _measure(pod, tariff, findings)
    if findings.faults:
        return None, None, findings
    spec = _fit(size, tariff, findings)
    return size, SizedPod(pod, tariff, size, spec) if spec else None, findings


_size_cached = lru_cache(maxsize=4096)(_size)


def _read(shape: PodShape, tariff: Tariff, limits: Limits, findings: Findings) -> ParsedPod:
    catalog = tariff.catalog
    annotations = read_annotations(shape.annotations or {}, catalog.annotation_prefix, limits, findings)
    # Where annotations decide the size, a fault in the resources cannot change the price.
    found = Findings() if annotations.keys else findings
    requirements = read_requirements(shape, catalog.sizing.missing_request == "limit", limits, found)
    if annotations.keys:
        findings.notices += found.notices
        for fault in found.faults:
            findings.warn("unread_resources", fault.path, f"{fault.message} (annotations decide the price)")
    return ParsedPod(annotations, requirements, requirements.summaries())


def _check(pod: ParsedPod, findings: Findings) -> None:
    for resource, summary in pod.summaries.items():
        for code, path, cause in violations(pod.requirements, resource, summary):
            findings.warn(code, path, f"{cause}; Kubernetes would refuse this pod")


def _measure(pod: ParsedPod, tariff: Tariff, findings: Findings) -> PodSize:
    catalog, annotated = tariff.catalog, bool(pod.annotations.keys)
    has_gpus = asks_for_gpus = GPU in pod.summaries and pod.summaries[GPU].computed(use_limits=True) > 0
    if annotated:
        amounts, has_gpus = pod.annotations.amounts, bool(pod.annotations.amounts.get(GPU))
    else:
        amounts = {name: each.computed(catalog.sizing.use_limits) for name, each in pod.summaries.items()}
    if asks_for_gpus and not has_gpus:
        message = "its containers ask for GPUs, but annotations win and give it none"
        findings.warn("gpus_left_out", ANNOTATIONS, f"{message}; set {catalog.annotation_prefix}gpu-count")
    kind: FamilyKind = "gpu" if has_gpus else "cpu"
    families = preferred_families(tariff, kind, pod.annotations, findings)
    cpu, memory, gpu = (amounts.get(name, 0) for name in RESOURCES)
    return PodSize(cpu, memory, gpu, kind, families, annotated)


def _fit(size: PodSize, tariff: Tariff, findings: Findings) -> PricedSpec | None:
    spec, wanted = tariff.fit(size), tariff.wanted(size)
    path = ANNOTATIONS if size.from_annotations else "containers"
    if not spec:
        largest = "; ".join(f"{table.priced(-1).label} ({table.name})" for table in tariff.tables_for(size))
        slips = [notice.message for notice in findings.notices if notice.code == LIKELY_SLIP]
        remedy = slips[0] if slips else "lower its requests and limits, split it, or choose another type"
        message = f"no standard spec covers {described(wanted)}; the largest is {largest}; {remedy}"
        findings.unmatched.append(Fault(path, message))
    elif not spec.covers(wanted):
        message = f"it asks for {described(wanted)}, but gets only {spec.label}; ask for more cards"
        findings.warn("less_than_asked", path, message)
    return spec
