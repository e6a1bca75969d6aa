"""The fields that a price depends on. They are compared, and stored with a recorded quote."""

from typing import Any, TypeVar

from msgspec.structs import replace

from app.pricing.manifest.objects import SIZING_ANNOTATIONS, Container, PodSpec
from app.pricing.manifest.pod_sets import PodSet

_Owner = TypeVar("_Owner", Container, PodSpec)


def priced_fields(pods: PodSet) -> dict[str, Any]:
    """The catalog, and so the annotations' prefix, is not known yet."""
    given = pods.shape.annotations or {}
    spec = _pruned(pods.shape.spec)
    spec.containers = [_pruned(each) for each in spec.containers or ()]
    spec.init_containers = [_pruned(each) for each in spec.init_containers or ()] or None
    fields = {
        "kind": pods.kind,
        "namespace": pods.namespace,
        "name": pods.name,
        "replicas": pods.replicas,
        "spec": spec,
        "annotations": {key: given[key] for key in given if key.endswith(SIZING_ANNOTATIONS)} or None,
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
