"""Objects that change what a workload costs: LimitRanges, RuntimeClasses and autoscalers."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from app.errors import shown, suggestion
from app.kube.limit_ranges import LimitRangeSpec, NamespaceLimits
from app.pricing.findings import Findings
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.manifest.misplaced import refuse_wrong_levels
from app.pricing.manifest.objects import (
    Autoscaler,
    LenientLimitRange,
    LenientRuntimeClass,
    Quantities,
    ScaledObject,
)
from app.pricing.manifest.pod_sets import PodSet
from app.pricing.quantities import ResourceList, read_quantity, read_resource_list, written
from app.settings import Limits

_AUTOSCALER = msgspec.json.Decoder(Autoscaler)
_SCALED_OBJECT = msgspec.json.Decoder(ScaledObject)
_LIMIT_RANGE = msgspec.json.Decoder(LenientLimitRange)
_RUNTIME_CLASS = msgspec.json.Decoder(LenientRuntimeClass)
_LIMIT_TYPES = ("Container", "Pod", "PersistentVolumeClaim")
_KEDA_PAUSED = "autoscaling.keda.sh/paused-replicas"
_KEDA_DEFAULT_MOST = 100


class _Scaler(msgspec.Struct, gc=False):
    path: str
    least: int
    most: int
    starts_at: int = 0  # unlike a HorizontalPodAutoscaler, KEDA wakes a workload that is at 0
    is_generated: bool = False  # by another object, which has the same range or a truer one


class Modifiers:
    def __init__(self, limits: Limits, findings: Findings) -> None:
        self._limits = limits
        self._findings = findings
        self._ranges: defaultdict[str, list[tuple[ObjectReader, LimitRangeSpec]]] = defaultdict(list)
        self._overheads: dict[str | None, Quantities | None] = {}
        self._scalers: defaultdict[tuple[str, str, str], list[_Scaler]] = defaultdict(list)

    def add(self, reader: ObjectReader) -> bool:
        """Return whether the object is one of these."""
        metadata = reader.metadata
        if reader.kind == "LimitRange":
            spec = reader.decode(_LIMIT_RANGE).spec or LimitRangeSpec()
            self._ranges[metadata.namespace_or_default].append((reader, spec))
        elif reader.kind == "RuntimeClass":
            overhead, path = reader.decode(_RUNTIME_CLASS).overhead, reader.at("overhead.podFixed")
            fixed = read_resource_list(overhead and overhead.pod_fixed, path, self._limits, self._findings)
            self._overheads[metadata.shown_name] = {
                name: written(name, fixed[name]) for name in fixed
            } or None
        elif reader.kind == "HorizontalPodAutoscaler":
            self._add_autoscaler(reader)
        elif reader.kind == "ScaledObject" and reader.group in ("keda.sh", ""):
            self._add_scaled_object(reader)
        else:
            return False
        return True

    def _add_autoscaler(self, reader: ObjectReader) -> None:
        spec = reader.decode(_AUTOSCALER).spec
        least = reader.count(spec.min_replicas, reader.at("spec.minReplicas"))
        most = reader.count(spec.max_replicas, reader.at("spec.maxReplicas"))
        _check_range(reader, least, most, "Replicas")
        scaler = _Scaler(
            reader.at("spec.scaleTargetRef"), least, most, 0, bool(reader.metadata.owner_references)
        )
        target = spec.scale_target_ref
        self._scalers[target.kind, reader.metadata.namespace_or_default, str(target.name)].append(scaler)

    def _add_scaled_object(self, reader: ObjectReader) -> None:
        spec = reader.decode(_SCALED_OBJECT).spec
        most = _KEDA_DEFAULT_MOST if spec.max_replica_count is None else spec.max_replica_count
        most = reader.count(most, reader.at("spec.maxReplicaCount"))
        least = start = reader.count(spec.min_replica_count or 0, reader.at("spec.minReplicaCount"))
        _check_range(reader, least, most, "ReplicaCount")
        if spec.idle_replica_count is not None:
            least = min(least, reader.count(spec.idle_replica_count, reader.at("spec.idleReplicaCount")))
        annotations = reader.metadata.annotations or {}
        if (paused := str(annotations.get(_KEDA_PAUSED))[:12]).isdecimal():
            least = most = start = reader.count(
                int(paused), reader.at(f"metadata.annotations.{_KEDA_PAUSED}")
            )
        elif str(annotations.get("autoscaling.keda.sh/paused", False)).lower() not in ("false", "f", "0"):
            return  # the workload keeps the replicas that it has
        target = spec.scale_target_ref
        scaler = _Scaler(reader.at("spec.scaleTargetRef"), least, most, start)
        self._scalers[target.kind, reader.metadata.namespace_or_default, str(target.name)].append(scaler)

    def apply(self, pod_sets: Sequence[PodSet]) -> None:
        merged = {namespace: self._merged(ranges) for namespace, ranges in self._ranges.items()}
        used = set()
        for pods in pod_sets:
            pods.shape.limit_ranges = merged.get(pods.namespace)
            self._add_overhead(pods)
            if self._scalers and pods.is_scalable and pods.kind not in ("Pod", "Job", "CronJob"):
                used.add(target := (pods.kind, pods.namespace, pods.name))
                self._scale(pods, self._scalers.get(target, []))
        for (kind, namespace, name), scalers in self._scalers.items():
            if (kind, namespace, name) not in used and not all(each.is_generated for each in scalers):
                message = (
                    f"An autoscaler is left out: its target, {kind} {namespace}/{name}, is not billed here"
                )
                self._findings.warn("autoscaler_without_target", scalers[0].path, message)

    def _merged(self, ranges: list[tuple[ObjectReader, LimitRangeSpec]]) -> NamespaceLimits:
        merged = NamespaceLimits()
        for reader, spec in sorted(ranges, key=lambda each: each[0].metadata.shown_name):
            for index, item in enumerate(spec.limits or ()):
                if (kind := item.type or "") not in _LIMIT_TYPES and "/" not in kind:
                    message = f"{shown(kind)} is not a type of limit; {suggestion(kind, _LIMIT_TYPES)}"
                    self._findings.refuse(reader.at(f"spec.limits[{index}].type"), message)
            if merged.add(spec, reader.object.path, self._amounts):
                message = (
                    "Two LimitRanges of one namespace give different defaults, and Kubernetes may apply "
                    "either; the quote uses the first by name"
                )
                self._findings.warn("limit_ranges_differ", reader.object.path, message)
        return merged

    def _amounts(self, given: Quantities | None, path: str) -> ResourceList:
        if not path.endswith("Ratio"):
            return read_resource_list(given, path, self._limits, self._findings)
        return {
            name: ratio
            for name, value in (given or {}).items()
            if (ratio := read_quantity("", value, f"{path}.{name}", self._limits, self._findings))
        }

    def _add_overhead(self, pods: PodSet) -> None:
        spec = pods.shape.spec
        if spec.overhead is not None or not (name := spec.runtime_class_name):
            return
        spec.overhead = self._overheads.get(name)
        if name not in self._overheads and not (pods.kind == "Pod" and pods.metadata.uid):
            message = f"the RuntimeClass {shown(name)} is not in the manifest, so any overhead is left out"
            path = pods.paths.locate("runtimeClassName")
            self._findings.warn("runtime_class_missing", path, f"{pods.subject}: {message}")

    def _scale(self, pods: PodSet, scalers: list[_Scaler]) -> None:
        scalers = [each for each in scalers if not each.is_generated] or scalers
        if not scalers or pods.autoscaler_sets == "nothing":
            return
        if pods.autoscaler_sets == "times":
            pods.replicas, pods.pods_per_replica = pods.pods_per_replica, pods.replicas
        pods.scale = min(each.least for each in scalers), max(each.most for each in scalers)
        if (start := max(each.starts_at for each in scalers)) > pods.replicas:
            pods.steps += (f"Pods: the autoscaler brings {pods.replicas} to {start}",)
            pods.replicas = start
        if len({(each.least, each.most) for each in scalers}) > 1:
            message = f"{pods.subject} has several autoscalers; its low and high amounts span them all"
            self._findings.warn("autoscalers_differ", pods.path, message)


def _check_range(reader: ObjectReader, least: int, most: int, field: str) -> None:
    missing = [key for key in (f"min{field}", f"max{field}") if not reader.object.get(f"spec.{key}")]
    refuse_wrong_levels(reader.object, [(key, reader.at("spec")) for key in missing], float, reader.findings)
    if most < least:
        reader.findings.refuse(
            reader.at(f"spec.max{field}"), f"{most} is below min{field}; write {least} or more"
        )
