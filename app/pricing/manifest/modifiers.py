"""Objects that change what a workload costs: LimitRanges, RuntimeClasses and autoscalers."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from app.errors import join_path
from app.intake.objects import decode
from app.pricing.findings import Findings
from app.pricing.manifest.limit_ranges import merge_limit_ranges
from app.pricing.manifest.objects import Autoscaler, LimitRange, Metadata, Quantities, RuntimeClass
from app.pricing.manifest.pod_sets import ObjectReader, PodSet
from app.pricing.quantities import read_resource_list, written
from app.settings import Limits

MODIFIER_KINDS = ("HorizontalPodAutoscaler", "LimitRange", "RuntimeClass")

_AUTOSCALER = msgspec.json.Decoder(Autoscaler)
_LIMIT_RANGE = msgspec.json.Decoder(LimitRange)
_RUNTIME_CLASS = msgspec.json.Decoder(RuntimeClass)
_NOT_SCALABLE = ("Pod", "DaemonSet", "Job", "CronJob")


class Modifiers:
    def __init__(self, limits: Limits, findings: Findings) -> None:
        self._limits = limits
        self._findings = findings
        self._ranges: defaultdict[str, list[tuple[str, str, LimitRange]]] = defaultdict(list)
        self._overheads: dict[str | None, Quantities] = {}
        self._scales: defaultdict[tuple[str, str, str], dict[tuple[int, int], str]] = defaultdict(dict)

    def add(self, reader: ObjectReader, metadata: Metadata) -> None:
        if (raw := reader.raw).kind == "LimitRange":
            limit_range = decode(_LIMIT_RANGE, raw.json, raw.path)
            self._ranges[metadata.namespace_or_default].append((metadata.shown_name, raw.path, limit_range))
        elif raw.kind == "HorizontalPodAutoscaler":
            self._add_autoscaler(reader, metadata.namespace_or_default)
        elif overhead := decode(_RUNTIME_CLASS, raw.json, raw.path).overhead:
            path = join_path(raw.path, "overhead.podFixed")
            amounts = read_resource_list(overhead.pod_fixed, path, self._limits, self._findings)
            self._overheads[metadata.shown_name] = {name: written(name, amounts[name]) for name in amounts}

    def _add_autoscaler(self, reader: ObjectReader, namespace: str) -> None:
        spec = decode(_AUTOSCALER, reader.raw.json, reader.raw.path).spec
        least = reader.count(spec.min_replicas, "spec.minReplicas")
        if (most := reader.count(spec.max_replicas, "spec.maxReplicas")) < least:
            reader.refuse("spec.maxReplicas", f"{most} is below minReplicas; write {least} or more")
        target = (spec.scale_target_ref.kind, namespace, str(spec.scale_target_ref.name))
        self._scales[target][least, most] = join_path(reader.raw.path, "spec.scaleTargetRef")

    def apply(self, pod_sets: Sequence[PodSet]) -> None:
        merged = {
            namespace: merge_limit_ranges(
                (each[1:] for each in sorted(ranges, key=lambda each: each[0])), self._limits, self._findings
            )
            for namespace, ranges in self._ranges.items()
        }
        for pods in pod_sets:
            pods.shape.limit_ranges = merged.get(pods.namespace)
            if pods.shape.spec.overhead is None:
                pods.shape.spec.overhead = self._overheads.get(pods.shape.spec.runtime_class_name)
            if pods.kind not in _NOT_SCALABLE:
                self._scale(pods)
        for (kind, namespace, name), scales in self._scales.items():
            message = f"An autoscaler is left out: its target, {kind} {namespace}/{name}, is not billed here"
            self._findings.warn("autoscaler_without_target", min(scales.values()), message)

    def _scale(self, pods: PodSet) -> None:
        if scales := self._scales.pop((pods.kind, pods.namespace, pods.name), None):
            pods.scale = (min(least for least, _ in scales), max(most for _, most in scales))
            if len(scales) > 1:
                message = f"{pods.subject} has several autoscalers; its low and high amounts span them all"
                self._findings.warn("autoscalers_differ", pods.path, message)
