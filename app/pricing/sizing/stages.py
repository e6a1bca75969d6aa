"""Take one pod through reading, checking, measuring and fitting. Paths start at the pod."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from app.errors import Fault
from app.kube.versions import POD_LIMITS_ARE_DEFAULTED
from app.pricing.findings import Findings
from app.pricing.manifest.objects import ANNOTATIONS
from app.pricing.manifest.pod_sets import PodShape
from app.pricing.quantities import (
    CPU,
    GPU,
    LABELS,
    LIKELY_SLIP,
    MEMORY,
    RESOURCES,
    STORAGE,
    ResourceList,
    described,
    written,
)
from app.pricing.reply import Source
from app.pricing.sizing.annotations import SizingAnnotations, is_sizing_annotation, read_annotations
from app.pricing.sizing.families import apply_selectors, preferred_families, selects_nodes
from app.pricing.sizing.reading import read_requirements
from app.pricing.sizing.requirements import PodRequirements, ResourceSummary
from app.pricing.tariff import PodSize, PricedSpec, Tariff
from app.settings import Limits

_LARGEST_CACHED_BYTES = 2048  # room for a dozen containers; it bounds the memory that the cache takes
_ENCODE = msgspec.json.Encoder().encode
_DECODE = msgspec.json.Decoder(PodShape).decode


class ParsedPod(msgspec.Struct, gc=False):
    annotations: SizingAnnotations
    requirements: PodRequirements
    summaries: dict[str, ResourceSummary]


class SizedPod(msgspec.Struct, eq=False, frozen=True, weakref=True):
    parsed: ParsedPod
    tariff: Tariff
    size: PodSize
    spec: PricedSpec
    selector_steps: Sequence[str] = ()

    @property
    def requested(self) -> ResourceList:
        summaries = self.parsed.summaries
        return {name: summaries[name].request if name in summaries else 0 for name in RESOURCES}

    @property
    def source(self) -> Source:
        if self.size.is_empty:
            return "default"
        return "annotation" if self.size.from_annotations else "resources"


SizingResult = tuple[PodSize | None, SizedPod | None, Findings]  # the findings say why either is missing


def size_pod(shape: PodShape, tariff: Tariff, limits: Limits) -> SizingResult:
    """Many pods have the same shape, so results are cached and shared. Do not change one."""
    catalog, given = tariff.catalog, shape.annotations or {}
    annotations = {
        key: given[key]
        for key in given
        if key.startswith(catalog.annotation_prefix)
        or key == catalog.sizing.spec_annotation
        or is_sizing_annotation(key)
        or selects_nodes(key, catalog)
    }
    json = _ENCODE(PodShape(shape.spec, annotations, shape.limit_ranges))
    return (_size if len(json) > _LARGEST_CACHED_BYTES else _size_cached)(json, tariff, limits)


def _size(json: bytes, tariff: Tariff, limits: Limits) -> SizingResult:
    findings = Findings()
    shape = _DECODE(json)
    pod = _read(shape, tariff, limits, findings)
    for resource, summary in pod.summaries.items():
        for code, path, cause in pod.requirements.violations(resource, summary):
            findings.warn(code, path, f"{cause}; Kubernetes would refuse this pod")
    size, steps = apply_selectors(_measure(pod, tariff, findings), shape, tariff, findings)
    if findings.faults:
        return None, None, findings
    spec = _fit(pod, size, tariff, findings)
    if spec and shape.spec.resources and tariff.catalog.sizing.use_limits and not size.from_annotations:
        _warn_of_default_limits(pod, spec, findings)
    return size, SizedPod(pod, tariff.under(size.plan), size, spec, steps) if spec else None, findings


_size_cached = lru_cache(maxsize=4096)(_size)


def _read(shape: PodShape, tariff: Tariff, limits: Limits, findings: Findings) -> ParsedPod:
    annotations = read_annotations(shape.annotations or {}, tariff.catalog, limits, findings)
    # Where annotations decide the size, a fault in the resources cannot change the price.
    found = Findings() if annotations.keys else findings
    requirements = read_requirements(shape, tariff, limits, found)
    if annotations.keys:
        findings.notices += found.notices
        for fault in found.faults:
            findings.warn("unread_resources", fault.path, f"{fault.message} (annotations decide the price)")
    return ParsedPod(annotations, requirements, requirements.summaries())


def _measure(pod: ParsedPod, tariff: Tariff, findings: Findings) -> PodSize:
    annotated, gpus = bool(pod.annotations.keys), pod.summaries.get(GPU)
    accelerator = gpus.name if gpus and (gpus.request or gpus.largest_limit) else None
    if annotated:
        amounts, has_gpus = pod.annotations.amounts, bool(pod.annotations.amounts.get(GPU))
    else:
        amounts, has_gpus = {name: each.computed for name, each in pod.summaries.items()}, bool(accelerator)
    if accelerator and not has_gpus:
        message = "its containers ask for GPUs, but annotations win and give it none"
        findings.warn(
            "gpus_left_out", ANNOTATIONS, f"{message}; set {tariff.catalog.annotation_prefix}gpu-count"
        )
    storage = pod.requirements.summary(STORAGE) if pod.requirements.names(STORAGE) else None
    size = PodSize(
        *(amounts.get(CPU, 0), amounts.get(MEMORY, 0), amounts.get(GPU, 0), "gpu" if has_gpus else "cpu"),
        from_annotations=annotated,
        storage=storage.request if storage else 0,
        accelerator=accelerator if has_gpus else None,
    )
    if storage and tariff.extra_storage(size) and tariff.catalog.ephemeral_storage.rate is None:
        asked, free = size.storage, size.storage - tariff.extra_storage(size)
        message = f"it asks for {written(STORAGE, asked)} of ephemeral storage, which is not priced"
        message += f"; a pod usually gets {written(STORAGE, free)} free of charge" if free else ""
        findings.warn("ephemeral_storage", _largest_value(storage, use_limits=False), message)
    families = () if findings.not_in_catalog else preferred_families(size, tariff, pod.annotations, findings)
    return replace(size, families=families) if families else size


def _fit(pod: ParsedPod, size: PodSize, tariff: Tariff, findings: Findings) -> PricedSpec | None:
    spec, wanted = tariff.fit(size), tariff.wanted(size)
    if not spec:
        findings.unmatched.append(_too_large(pod, size, tariff, findings))
    elif not spec.covers(wanted):
        message = f"it asks for {described(wanted)}, but gets only {spec.label}; ask for more cards"
        findings.warn("less_than_asked", ANNOTATIONS if size.from_annotations else "containers", message)
    elif size.from_annotations and not any(each.code == LIKELY_SLIP for each in findings.notices):
        _warn_of_low_annotations(pod, spec, findings)
    return spec


def _too_large(pod: ParsedPod, size: PodSize, tariff: Tariff, findings: Findings) -> Fault:
    tables, wanted = tariff.tables_for(size), tariff.wanted(size)
    largest = "; ".join(f"{table.largest().label} ({table.name})" for table in tables)
    typos = [notice.message for notice in findings.notices if notice.code == LIKELY_SLIP]
    remedy = typos[0] if typos else "lower its requests and limits, split it, or choose another type"
    # If each resource alone would fit, the memory is too much for that many cores.
    past = (name for name in (GPU, CPU) if all(wanted[name] > table.most(name) for table in tables))
    resource = next(past, MEMORY)
    if size.from_annotations:
        path = pod.annotations.path(resource)
    else:
        path = _largest_value(pod.summaries[resource], tariff.catalog.sizing.use_limits)
    return Fault(path, f"no standard spec covers {described(wanted)}; the largest is {largest}; {remedy}")


def _largest_value(summary: ResourceSummary, use_limits: bool) -> str:
    """Return the path of the request or limit that does most to set a pod's size."""
    resource, by_limit = summary.name, use_limits and summary.largest_limit > summary.request
    block = max(summary.requirements, key=lambda each: (each.limit if by_limit else each.request) or 0).block
    if resource in block.requests and not by_limit:
        return f"{block.path}.requests.{resource}"
    return f"{block.path}.limits.{resource}" if resource in block.limits else "containers"


def _warn_of_default_limits(pod: ParsedPod, spec: PricedSpec, findings: Findings) -> None:
    """A manifest does not say which version it is for, so the price is that of the pod as it is written."""
    added = pod.requirements.default_pod_limits()
    if above := [
        f"{written(name, most)} {LABELS[name]}" for name, most in added.items() if most > spec.size[name]
    ]:
        message = (
            f"from Kubernetes 1.{POD_LIMITS_ARE_DEFAULTED}, a new pod gets its containers' "
            f"{' and '.join(above)} as pod-level limits, and then outgrows {spec.label}; set them yourself"
        )
        findings.warn("pod_limits_defaulted", "resources", message)


def _warn_of_low_annotations(pod: ParsedPod, spec: PricedSpec, findings: Findings) -> None:
    for resource, summary in pod.summaries.items():
        given = pod.annotations.amounts.get(resource) or spec.size[resource]
        if 0 < given < summary.request:  # GPUs that the annotations leave out have their own warning
            figures = f"{written(resource, given)}, but its {LABELS[resource]} request is"
            message = f"the annotations give it {figures} {written(resource, summary.request)}"
            path = pod.annotations.path(resource)
            findings.warn("annotation_below_request", path, f"{message}; it is priced by the annotations")
