"""Objects that change what a workload costs: LimitRanges, RuntimeClasses and autoscalers."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from app.errors import join_path
from app.intake.objects import RawObject, decode
from app.pricing.findings import Findings
from app.pricing.limit_ranges import read_rules
from app.pricing.objects import Autoscaler, LimitRange, Metadata, Quantities, RuntimeClass
from app.pricing.quantities import read_amounts, written
from app.pricing.workloads import Workload, name_of, namespace_of, read_count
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

    def add(self, raw: RawObject, metadata: Metadata) -> None:
        if raw.kind == "LimitRange":
            limit_range = decode(_LIMIT_RANGE, raw.json, raw.path)
            self._ranges[namespace_of(metadata)].append((name_of(metadata), raw.path, limit_range))
        elif raw.kind == "HorizontalPodAutoscaler":
            self._add_autoscaler(raw, namespace_of(metadata))
        elif overhead := decode(_RUNTIME_CLASS, raw.json, raw.path).overhead:
            path = join_path(raw.path, "overhead.podFixed")
            amounts = read_amounts(overhead.pod_fixed, path, self._limits, self._findings)
            self._overheads[name_of(metadata)] = {
                name: written(name, milli) for name, milli in amounts.items()
            }

    def _add_autoscaler(self, raw: RawObject, namespace: str) -> None:
        spec, path = decode(_AUTOSCALER, raw.json, raw.path).spec, join_path(raw.path, "spec")
        least = read_count(spec.min_replicas, f"{path}.minReplicas", self._limits, self._findings)
        most = read_count(spec.max_replicas, f"{path}.maxReplicas", self._limits, self._findings)
        if most < least:
            self._findings.refuse(
                f"{path}.maxReplicas", f"{most} is below minReplicas; write {least} or more"
            )
        target = (spec.scale_target_ref.kind, namespace, str(spec.scale_target_ref.name))
        self._scales[target][least, most] = f"{path}.scaleTargetRef"

    def apply(self, workloads: Sequence[Workload]) -> None:
        rules = {
            namespace: read_rules(
                (each[1:] for each in sorted(ranges, key=lambda each: each[0])), self._limits, self._findings
            )
            for namespace, ranges in self._ranges.items()
        }
        for workload in workloads:
            workload.rules = rules.get(workload.namespace)
            if workload.spec.overhead is None:
                workload.spec.overhead = self._overheads.get(workload.spec.runtime_class_name)
            if workload.kind not in _NOT_SCALABLE:
                self._scale(workload)
        for (kind, namespace, name), scales in self._scales.items():
            message = f"An autoscaler is left out: its target, {kind} {namespace}/{name}, is not billed here"
            self._findings.warn("autoscaler_without_target", min(scales.values()), message)

    def _scale(self, workload: Workload) -> None:
        if scales := self._scales.pop((workload.kind, workload.namespace, workload.name), None):
            workload.scale = (min(least for least, _ in scales), max(most for _, most in scales))
            if len(scales) > 1:
                message = (
                    f"{workload.subject} has several autoscalers; its low and high amounts span them all"
                )
                self._findings.warn("autoscalers_differ", workload.path, message)
