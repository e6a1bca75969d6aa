"""Match PodMetrics and the recommendations of VerticalPodAutoscalers to the pods that they are about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from app.kube.quantity import parse_milli
from app.pricing.findings import Findings
from app.pricing.manifest.fields import Field
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.manifest.pod_sets import UNNAMED, Owned, PodSet, Usage
from app.pricing.quantities import CPU, MEMORY, ResourceList

USAGE_KINDS = ("PodMetrics", "VerticalPodAutoscaler")

_Containers = dict[str, ResourceList]
_ByName = Mapping[tuple[str, str], Sequence[PodSet]]  # by namespace and name
_QUANTITIES = msgspec.json.Decoder(dict[str, Any])
_MOST_SUFFIXES = 3  # as in web-7d4b9c8f6-x2x9z, or ray-workers-worker-x2x9z


def attach_usage(
    objects: Sequence[ObjectReader], billed: Sequence[PodSet], owned: Owned, findings: Findings
) -> None:
    owners = {(live.namespace, live.name): sets for live, sets in owned if live.kind == "Pod"}
    by_name = defaultdict(list)
    for pods in billed:
        by_name[pods.namespace, pods.name].append(pods)
    unmatched = []
    # A recommendation rests on days of samples, so it is read last and names the source.
    for reader in sorted(objects, key=lambda each: each.kind):
        if reader.kind == "PodMetrics":
            containers = _containers(reader, "containers", "name", "usage")
            matches = _sampled_sets(reader, containers, by_name, owners)
        else:
            path = "status.recommendation.containerRecommendations"
            containers = _containers(reader, path, "containerName", "target")
            kind, name = (str(reader.object.value(f"spec.targetRef.{key}")) for key in ("kind", "name"))
            named = by_name.get((reader.metadata.namespace_or_default, name), ())
            matches = [pods for pods in named if pods.kind == kind]
        if containers and len(matches) == 1:
            _add(matches[0], containers, is_sample=reader.kind == "PodMetrics")
        elif containers:
            unmatched.append(reader)
            for pods in matches:
                pods.has_unmatched_usage = True
    if unmatched:
        others = f" and {len(unmatched) - 1} more" if unmatched[1:] else ""
        message = f"No hint uses {unmatched[0].subject}{others}: no single workload here matches"
        findings.warn("usage_without_workload", unmatched[0].object.path, message)


def _containers(reader: ObjectReader, path: str, name: str, amounts: str) -> _Containers:
    reader.check_size()
    listed = reader.object.get(path)
    reader.check_count(len(listed.children()) if listed else 0, "containers")
    found = {
        str(entry.value(name) or index): (entry.value(name), _amounts(reader, field))
        for index, entry in (listed.children().items() if listed else ())
        if (field := entry.get(amounts))
    }
    if all(named for named, _ in found.values()):
        return {key: used for key, (_, used) in found.items()}
    return {UNNAMED: {key: sum(used.get(key, 0) for _, used in found.values()) for key in (CPU, MEMORY)}}


def _amounts(reader: ObjectReader, field: Field) -> ResourceList:
    amounts = {}
    for resource, value in field.decode(_QUANTITIES).items():
        try:
            if resource in (CPU, MEMORY):
                amounts[resource] = parse_milli(value, reader.limits)
        except ValueError as error:
            reader.findings.refuse(f"{field.path}.{resource}", str(error))
    return amounts


def _sampled_sets(
    reader: ObjectReader, containers: _Containers, by_name: _ByName, owners: _ByName
) -> list[PodSet]:
    """Without the Pod itself, go by the names that controllers give their pods, and check the labels."""
    namespace, name = reader.metadata.namespace_or_default, reader.metadata.shown_name
    labels, own = reader.metadata.labels, owners.get((namespace, name), ())
    names = [name.rsplit("-", suffixes)[0] for suffixes in range(_MOST_SUFFIXES + 1)]
    for candidates in (own, *(by_name.get((namespace, each), ()) for each in names)):
        matches = [
            pods
            for pods in candidates
            if (pods.kind != "Pod" or pods.name == name)
            and (
                UNNAMED in containers
                or any(str(each.name) in containers for each in pods.shape.spec.containers or ())
            )
            and not (labels and any(labels.get(key) != value for key, value in (pods.labels or {}).items()))
        ]
        if matches:
            return matches
    return list(own)  # such as a pod of an earlier template


def _add(pods: PodSet, containers: _Containers, is_sample: bool) -> None:
    """Keep each container's highest figure."""
    usage = pods.usage = pods.usage or Usage("PodMetrics", {})
    if is_sample:
        usage.samples = (usage.samples or 0) + 1
    else:
        usage.source = "VerticalPodAutoscaler"
    for name, amounts in containers.items():
        highest = usage.containers.setdefault(name, {})
        highest |= {resource: max(amount, highest.get(resource, 0)) for resource, amount in amounts.items()}
