"""For each resource, the smallest reduction that reaches a cheaper spec. Each is checked by sizing again."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec.structs import replace

from app.kube.quantity import MILLI
from app.pricing.manifest.objects import ANNOTATIONS
from app.pricing.quantities import CPU, GPU, LABELS, MEMORY, ResourceList, written
from app.pricing.reply import Change
from app.pricing.sizing.checks import violations
from app.pricing.sizing.requirements import ResourceBlock, ResourceSummary
from app.pricing.sizing.stages import SizedPod
from app.pricing.tariff import PricedSpec
from app.settings import MIB

SMALLEST_UNIT = {CPU: 1, MEMORY: MIB * MILLI, GPU: MILLI}
_MAX_CHANGES = 12  # a longer hint is too long to follow


class Reduction(msgspec.Struct, gc=False):
    advice: str
    changes: list[Change]  # with paths that start at the pod
    spec: PricedSpec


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
        if (target := next(_targets(pod, resource, now), 0)) and (reduction := _lower(pod, resource, target))
    ]
    return [each[-1] for each in sorted(found, key=lambda each: each[:2])]


def _targets(pod: SizedPod, resource: str, now: int) -> Iterator[int]:
    """Yield the values at which the pod would cost less, highest first."""
    extra = pod.tariff.extra_memory(pod.size) if resource == MEMORY else 0
    steps = pod.spec.table.steps(resource)
    for step in reversed(steps[: bisect_left(steps, now + extra)] if now else ()):
        if step > extra and cheaper_spec(pod, {resource: step - extra}):
            yield step - extra


def cheaper_spec(pod: SizedPod, lowered: ResourceList) -> PricedSpec | None:
    size = replace(pod.size, **{LABELS[resource].lower(): value for resource, value in lowered.items()})
    spec = pod.tariff.fit(size)
    if not spec or not all(lowered.values()) or spec.per_second >= pod.spec.per_second:
        return None
    # Fewer cards come with less CPU and memory, which is no saving if the pod needs them.
    return spec if spec.covers(pod.tariff.wanted(size)) else None


def lower_annotations(pod: SizedPod, lowered: ResourceList) -> Reduction | None:
    changes, phrases = [], []
    for resource, target in lowered.items():
        keys = pod.parsed.annotations.keys[resource]
        before, after = written(resource, pod.size.resources()[resource]), written(resource, target)
        changes += [
            Change(f"{ANNOTATIONS}.{key}", None, "annotations", resource, before, after) for key in keys
        ]
        phrases.append(f"the annotation {' and '.join(keys)} from {before} to {after}")
    spec = cheaper_spec(pod, lowered)
    return Reduction(f"Lower {' and '.join(phrases)}", changes, spec) if spec else None


def _lower(pod: SizedPod, resource: str, target: int) -> Reduction | None:
    if pod.size.from_annotations:
        return lower_annotations(pod, {resource: target})
    summary = pod.parsed.summaries[resource]
    room = target - pod.parsed.requirements.overhead.get(resource, 0)
    requests = _requests_within(summary, room, SMALLEST_UNIT[resource]) if room > 0 else None
    return reduction_by(pod, list(edits_for(pod, resource, requests, target))) if requests else None


def reduction_by(pod: SizedPod, edits: list[Edit]) -> Reduction | None:
    """None unless the edits reach a cheaper spec."""
    if not 0 < len(edits) <= _MAX_CHANGES or not (spec := _spec_after(pod, edits)):
        return None
    changes, phrases = [], []
    for edit in edits:
        block, resource = edit.block, edit.resource
        before, after = written(resource, edit.before), written(resource, edit.after)
        path, container = f"{block.path}.{edit.field}.{resource}", None if block.role == "pod" else block.name
        changes.append(Change(path, container, edit.field, resource, before, after))
        phrases.append(f"{block.name}'s {LABELS[resource]} {edit.field[:-1]} from {before} to {after}")
    listed = " and ".join(filter(None, (", ".join(phrases[:-1]), phrases[-1])))
    return Reduction(f"Lower {listed}", changes, spec)


def edits_for(pod: SizedPod, resource: str, requests: list[int], target: int) -> Iterator[Edit]:
    """Yield the edits that give the blocks these requests, and no limit that counts above `target`."""
    for each, request in zip(pod.parsed.summaries[resource].requirements, requests, strict=True):
        block, limit = each.block, each.limit
        # A request that defaults to the limit is lowered through the limit. A GPU's two must stay equal.
        follows = block.role != "pod" and resource in block.limits and resource not in block.requests
        if limit is not None:
            lower = min(limit, target) if pod.tariff.catalog.sizing.use_limits else limit
            if (follows or resource == GPU) and request != (each.request or 0):
                lower = request
            if lower != limit:
                yield Edit(block, resource, "limits", limit, lower)
        if each.request and request != each.request and not follows:
            yield Edit(block, resource, "requests", each.request, request)


def _requests_within(summary: ResourceSummary, room: int, unit: int) -> list[int] | None:
    """Fit the requests in `room`: lower the largest if it keeps half, or else all in proportion."""
    roles = [each.block.role for each in summary.requirements]
    requests = [min(each.request or 0, room) for each in summary.requirements]
    running = [index for index, role in enumerate(roles) if role in ("app", "sidecar")]
    total = sum([requests[index] for index in running])
    if total > room:
        largest = max(running, key=requests.__getitem__)
        if 2 * (total - room) <= requests[largest]:
            requests[largest] = (requests[largest] - total + room) // unit * unit
        else:
            for index in running:
                requests[index] = requests[index] * room // total // unit * unit
    sidecars = 0
    for index, role in enumerate(roles):
        if role == "sidecar":
            sidecars += requests[index]
        elif role == "init":
            requests[index] = min(requests[index], room - sidecars)
        if summary.requirements[index].request and not requests[index]:
            return None
    return requests


def _spec_after(pod: SizedPod, edits: list[Edit]) -> PricedSpec | None:
    """Size the pod with the edits made. They may not give Kubernetes a new reason to refuse it."""
    before = pod.parsed.requirements
    blocks = {block.path: block for block in before.blocks}
    for edit in edits:
        block = blocks[edit.block.path]
        amounts = getattr(block, edit.field) | {edit.resource: edit.after}
        blocks[block.path] = replace(block, **{edit.field: amounts})
    after, computed = replace(before, blocks=list(blocks.values())), {}
    for resource in {edit.resource for edit in edits}:
        summary = after.summary(resource)
        if new := {found[:2] for found in violations(after, resource, summary)}:
            new -= {found[:2] for found in violations(before, resource, pod.parsed.summaries[resource])}
        if new:
            return None
        computed[resource] = summary.computed(pod.tariff.catalog.sizing.use_limits)
    return cheaper_spec(pod, computed)
