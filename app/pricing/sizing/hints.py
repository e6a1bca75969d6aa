"""For each resource, the smallest reduction that reaches a cheaper spec. Each is checked by sizing again."""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec.structs import replace

from app.kube.quantity import MILLI
from app.pricing.manifest.objects import ANNOTATIONS
from app.pricing.quantities import CPU, GPU, LABELS, MEMORY, ResourceList, writable, written
from app.pricing.reply import HintChange
from app.pricing.sizing.annotations import annotation_value
from app.pricing.sizing.requirements import ResourceBlock, ResourceSummary
from app.pricing.sizing.stages import SizedPod
from app.pricing.tariff import PricedSpec
from app.settings import MIB

SMALLEST_UNIT = {CPU: 1, MEMORY: MIB * MILLI, GPU: MILLI}
_SIZE_FIELDS = {CPU: "cpu", MEMORY: "memory", GPU: "gpu"}
_MAX_CHANGES = 12  # a longer hint is too long to follow


class Reduction(msgspec.Struct, eq=False, frozen=True, gc=False):
    advice: str
    changes: list[HintChange]  # with paths that start at the pod
    spec: PricedSpec
    lowered: list[tuple[str | None, str, int]]  # each container (None for the pod), resource and new amount


class Edit(msgspec.Struct, gc=False):
    block: ResourceBlock
    resource: str
    field: Literal["requests", "limits"]
    before: int
    after: int


def reductions(pod: SizedPod) -> list[Reduction]:
    """The one that gives up the least share of its resource comes first."""
    found = [
        (1 - target / now, reduction.spec.per_second, reduction)
        for resource, now in pod.size.resources().items()
        if now and (target := _target(pod, resource, now)) and (reduction := _lower(pod, resource, target))
    ]
    return [each[-1] for each in sorted(found, key=lambda each: each[:2])]


def _target(pod: SizedPod, resource: str, now: int) -> int:
    """Return the highest value at which the pod would cost less, or 0."""
    extra = pod.tariff.extra_memory(pod.size) if resource == MEMORY else 0
    for step in pod.spec.table.steps_below(resource, now + extra, pod.spec):
        if step > extra and cheaper_spec(pod, {resource: step - extra}):
            return step - extra
    return 0


def cheaper_spec(pod: SizedPod, lowered: ResourceList) -> PricedSpec | None:
    size = replace(pod.size, **{_SIZE_FIELDS[resource]: value for resource, value in lowered.items()})
    spec = pod.tariff.fit(size)
    if not spec or not all(lowered.values()) or spec.per_second >= pod.spec.per_second:
        return None
    # Fewer cards come with less CPU and memory, which is no saving if the pod needs them.
    return spec if size.kind == "cpu" or spec.covers(pod.tariff.wanted(size)) else None


def lower_annotations(pod: SizedPod, lowered: ResourceList) -> Reduction | None:
    """The spec still has to cover the containers' requests, or the webhook would deny the pod."""
    spec, sizes = cheaper_spec(pod, lowered), (pod.size.resources(), pod.size.resources() | lowered)
    if not spec or (pod.spec.covers(pod.requested) and not spec.covers(pod.requested)):
        return None
    changes, phrases = {}, {}
    for resource in lowered:
        for key in pod.parsed.annotations.keys[resource]:
            before, after = (annotation_value(key, resource, each, pod.tariff.catalog) for each in sizes)
            changes[key] = HintChange(f"{ANNOTATIONS}.{key}", None, "annotations", resource, before, after)
            phrases[key] = f"the annotation {key} from {before} to {after}"
    advice = f"Lower {' and '.join(phrases.values())}"
    return Reduction(advice, list(changes.values()), spec, [(None, *each) for each in lowered.items()])


def _lower(pod: SizedPod, resource: str, target: int) -> Reduction | None:
    if pod.size.from_annotations:
        return lower_annotations(pod, {resource: target})
    summary = pod.parsed.summaries[resource]
    room = target - pod.parsed.requirements.overhead.get(summary.name, 0)
    requests = _requests_within(summary, room, unit_of(pod, resource)) if room > 0 else None
    return reduction_by(pod, list(edits_for(pod, resource, requests, target))) if requests else None


def unit_of(pod: SizedPod, resource: str) -> int:
    return (resource == CPU and pod.tariff.catalog.sizing.container_cpu_step) or SMALLEST_UNIT[resource]


def reduction_by(pod: SizedPod, edits: list[Edit]) -> Reduction | None:
    """None unless the edits reach a cheaper spec."""
    if not 0 < len(edits) <= _MAX_CHANGES or not (spec := _spec_after(pod, edits)):
        return None
    changes, phrases, lowered = [], [], []
    for edit in edits:
        block, resource = edit.block, edit.resource
        before, after = written(resource, edit.before), written(resource, edit.after)
        name, container = pod.parsed.summaries[resource].name, None if block.role == "pod" else block.name
        changes.append(
            HintChange(f"{block.path}.{edit.field}.{name}", container, edit.field, name, before, after)
        )
        lowered.append((container, resource, edit.after))
        phrases.append(f"{block.name}'s {LABELS[resource]} {edit.field[:-1]} from {before} to {after}")
    listed = " and ".join(filter(None, (", ".join(phrases[:-1]), phrases[-1])))
    return Reduction(f"Lower {listed}", changes, spec, lowered)


def edits_for(pod: SizedPod, resource: str, requests: list[int], target: int) -> Iterator[Edit]:
    """Yield the edits that give the blocks these requests, and no limit that counts above `target`."""
    summary, sizing = pod.parsed.summaries[resource], pod.tariff.catalog.sizing
    for each, request in zip(summary.requirements, requests, strict=True):
        block, limit = each.block, each.limit
        # A request that defaults to the limit is lowered through the limit. A GPU's two must stay equal.
        follows = block.role != "pod" and summary.name in block.limits and summary.name not in block.requests
        if limit is not None:
            lower = min(limit, target) if sizing.use_limits else limit
            if (follows or resource == GPU or sizing.sum_limits) and request != each.counted:
                lower = min(request, limit) if sizing.counts_each_container else request
            if lower != limit:
                yield Edit(block, resource, "limits", limit, writable(resource, lower))
        if each.request and request < each.request and not follows:
            yield Edit(block, resource, "requests", each.request, writable(resource, request))


def _requests_within(summary: ResourceSummary, room: int, unit: int) -> list[int] | None:
    """Fit the requests in `room`: lower the largest if it keeps half, or else all in proportion."""
    roles = [each.block.role for each in summary.requirements]
    requests = [min(each.counted, room) for each in summary.requirements]
    running = [index for index, role in enumerate(roles) if role in ("app", "sidecar")]
    # A catalog's default for a container is no field that could be lowered.
    stated = [index for index in running if summary.requirements[index].request is not None]
    total = sum([requests[index] for index in stated])
    spare = room - sum([requests[index] for index in running]) + total
    if spare < 0:
        return None
    if total > spare:
        largest = max(stated, key=requests.__getitem__)
        if 2 * (total - spare) <= requests[largest]:
            requests[largest] = (requests[largest] - total + spare) // unit * unit
        else:
            for index in stated:
                requests[index] = requests[index] * spare // total // unit * unit
    sidecars = 0
    for index, role in enumerate(roles):
        if role == "sidecar":
            sidecars += requests[index]
        elif role == "init":
            requests[index] = min(requests[index], room - sidecars)
        if summary.requirements[index].counted and not requests[index]:
            return None
    return requests


def _spec_after(pod: SizedPod, edits: list[Edit]) -> PricedSpec | None:
    """Size the pod with the edits made. They may not give Kubernetes a new reason to refuse it."""
    before = pod.parsed.requirements
    blocks = {block.path: block for block in before.blocks}
    for edit in edits:
        block = blocks[edit.block.path]
        amounts = getattr(block, edit.field) | {pod.parsed.summaries[edit.resource].name: edit.after}
        blocks[block.path] = replace(block, **{edit.field: amounts})
    after, computed = replace(before, blocks=list(blocks.values())), {}
    for resource in {edit.resource for edit in edits}:
        summary = after.summary(resource)
        if new := {found[:2] for found in after.violations(resource, summary)}:
            new -= {found[:2] for found in before.violations(resource, pod.parsed.summaries[resource])}
        if new:
            return None
        computed[resource] = summary.computed
    spec = cheaper_spec(pod, computed)
    # A newer Kubernetes adds pod-level limits, and the saving has to hold there too.
    added = after.default_pod_limits() if pod.tariff.catalog.sizing.use_limits else {}
    return spec if spec and all(most <= spec.size[name] for name, most in added.items()) else None
