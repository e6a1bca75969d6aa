"""Write each workload's spec into its sizing annotations, as a JSON Patch (RFC 6902) of its object."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from app.errors import Notice, join_path
from app.pricing.manifest.fields import Field
from app.pricing.manifest.misplaced import is_within
from app.pricing.manifest.pod_sets import PodSet
from app.pricing.manifest.reader import Manifest
from app.pricing.quantities import CPU, GPU, MEMORY
from app.pricing.quote.totals import PricedManifest
from app.pricing.reply import PatchOperation
from app.pricing.sizing.annotations import GPU_TYPE, annotation_value
from app.pricing.sizing.stages import SizedPod

_Pointer = tuple[str, ...]


def add_patches(priced: PricedManifest, manifest: Manifest) -> list[Notice]:
    """Give each item its patch, and return a warning for each that can have none."""
    wanted = {id(cost.pod_set): _annotations(cost.pod_set, cost.pod) for cost in priced.costs}
    sharing = defaultdict(list)
    for pods in manifest.pod_sets:
        sharing[pods.paths.metadata].append(wanted.get(id(pods)))
    reasons, warnings = _reasons_found(manifest), []
    added: defaultdict[str, set[_Pointer]] = defaultdict(set)
    for item, cost in zip(priced.quote.items, priced.costs, strict=True):
        pods, annotations = cost.pod_set, wanted[id(cost.pod_set)]
        reason = (
            _why_not(pods)
            or reasons.get((pods.kind, pods.namespace, pods.name))
            or reasons.get(pods.paths.locate("runtimeClassName"))
        )
        if not reason and any(each != annotations for each in sharing[pods.paths.metadata]):
            reason = "it shares its annotations with pods of another size"
        item.path, item.patch = pods.path, None
        if reason and annotations:
            warnings.append(
                Notice("not_patched", f"{pods.subject} is not patched: {reason}", pods.path or None)
            )
        else:
            item.patch = _operations(pods, annotations, added[pods.path]) if annotations else []
    hooks = (each for each in manifest.skipped if each.code == "hook")
    return warnings + [
        Notice(
            "not_patched", f"{each.kind} {each.namespace}/{each.name} is not patched: it is an unbilled hook"
        )
        for each in hooks
    ]


def _annotations(pods: PodSet, pod: SizedPod) -> dict[str, str]:
    """Return those that have to change. One that the pod has already keeps its key."""
    catalog, given, size = pod.tariff.catalog, pods.shape.annotations or {}, pod.spec.size
    prefix, pair = catalog.annotation_prefix, catalog.sizing.spec_annotation
    usual = {CPU: pair or f"{prefix}cpu", MEMORY: pair or prefix + catalog.sizing.memory_annotation}
    usual |= {GPU: f"{prefix}gpu-count"} if size[GPU] else {}
    wanted = {
        key: annotation_value(key, resource, size, catalog)
        for resource, key_if_unset in usual.items()
        for key in pod.parsed.annotations.keys.get(resource) or [key_if_unset]
    }
    if pair in wanted and pair in given:  # the later entries of a list are for when the first is out of stock
        wanted[pair] = ",".join([wanted[pair], *given[pair].split(",")[1:]])
    if size[GPU] and not pod.parsed.annotations.preferences.get(GPU_TYPE):
        wanted[prefix + GPU_TYPE] = pod.spec.table.name
    return {key: value for key, value in wanted.items() if given.get(key) != value}


def _why_not(pods: PodSet) -> str | None:
    if pods.kind == "PodSpec" or not pods.takes_annotations:
        return "it has no place for its pods' annotations"
    if pods.origin.path != pods.path or not is_within(pods.paths.metadata, pods.path):
        return "its pods' annotations are in another object"
    if pods.kind in ("Pod", "Job") and not pods.group and pods.metadata.uid:
        return "it exists already, and its size cannot be changed; patch the manifest that it came from"
    if pods.added_containers:
        return "its pods may get more containers, which the spec might not cover"
    return None


def _reasons_found(manifest: Manifest) -> dict[object, str]:
    """The reasons that the reader found, by the workload's identity or by the path of a field."""
    reasons: dict[object, str] = {}
    for each in manifest.unpriced:
        if each.code in ("not_modelled", "missing_object"):
            reasons[each.kind, each.namespace, each.name] = "its pods may be larger than they are priced"
    for skipped in manifest.skipped:
        if skipped.code == "duplicate":
            reasons[skipped.kind, skipped.namespace, skipped.name] = "it is repeated; keep one copy"
    for notice in manifest.findings.notices:
        if notice.code == "runtime_class_missing":
            reasons[notice.path] = "the overhead of its RuntimeClass is not known; add that to the manifest"
    return reasons


def _operations(pods: PodSet, annotations: Mapping[str, str], added: set[_Pointer]) -> list[PatchOperation]:
    """`added` has the mappings that earlier patches of the object make, which this one must not replace."""
    steps, existing = _steps(pods.origin, join_path(pods.paths.metadata, "annotations"))
    while existing < len(steps) and steps[: existing + 1] in added:
        existing += 1
    if existing == len(steps):
        return [_add((*steps, key), value) for key, value in annotations.items()]
    added.update(steps[: end + 1] for end in range(existing, len(steps)))
    nested: Any = annotations
    for step in reversed(steps[existing + 1 :]):
        nested = {step: nested}
    return [_add(steps[: existing + 1], nested)]


def _steps(field: Field, path: str) -> tuple[_Pointer, int]:
    """Split a path, whose keys may hold dots, and count the steps that the object has."""
    steps = []
    while inner := [(key, child) for key, child in field.children().items() if is_within(path, child.path)]:
        key, field = max(inner, key=lambda each: len(each[0]))
        steps.append(key)
    return (*steps, *filter(None, path.removeprefix(field.path).split("."))), len(steps)


def _add(steps: _Pointer, value: Any) -> PatchOperation:
    pointer = "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps)
    return PatchOperation("add", pointer, value)
