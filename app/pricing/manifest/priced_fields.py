"""The fields that a price depends on. They are compared, and stored with a recorded quote."""

from collections.abc import Collection
from typing import Any, TypeVar

from msgspec.structs import replace

from app.catalogs.model import Catalog
from app.kube.lenient import LenientContainer, LenientPodSpec
from app.pricing.findings import Findings
from app.pricing.manifest.node_selection import required_labels, selected_labels
from app.pricing.manifest.objects import SIZING_ANNOTATIONS
from app.pricing.manifest.pod_sets import PodSet

_Owner = TypeVar("_Owner", LenientContainer, LenientPodSpec)


def mapped_annotations(catalog: Catalog) -> set[str]:
    """Those that the catalog itself maps to a size, a family or a rate plan."""
    names = [catalog.sizing.spec_annotation, *(each.annotation for each in catalog.selectors)]
    return set(filter(None, names))


def priced_fields(pods: PodSet, mapped: Collection[str] = ()) -> dict[str, Any]:
    given = pods.shape.annotations or {}
    spec = _pruned(pods.shape.spec)
    spec.node_selector, spec.affinity = selected_labels(spec, Findings()) or None, None
    spec.containers = [_pruned(each) for each in spec.containers or ()]
    spec.init_containers = [_pruned(each) for each in spec.init_containers or ()] or None
    fields = {
        "kind": pods.kind,
        "namespace": pods.namespace,
        "name": pods.name,
        "role": pods.role,
        "replicas": pods.replicas,
        "podsPerReplica": None if pods.pods_per_replica == 1 else pods.pods_per_replica,
        "fixedReplicas": (pods.role and not pods.is_scalable) or None,
        "nodes": pods.nodes_seen,
        "runsToCompletion": pods.batch,
        "spec": spec,
        "requiredNodeLabels": required_labels(pods.shape.spec, Findings()) or None,
        "annotations": {key: given[key] for key in given if key.endswith(SIZING_ANNOTATIONS) or key in mapped}
        or None,
        "suspended": pods.suspended or None,
        "timetable": pods.schedule,
        "autoscaling": pods.scale,
        "limitRanges": pods.shape.limit_ranges,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _pruned(owner: _Owner) -> _Owner:
    """Bad indentation can put even `env` under `resources`: keep a stray key, but not its value."""
    resources = {
        key: {name: None if isinstance(each, dict | list) else each for name, each in value.items()}
        if key in ("requests", "limits") and isinstance(value, dict)
        else None
        for key, value in (owner.resources or {}).items()
    }
    return replace(owner, resources=resources or None)
