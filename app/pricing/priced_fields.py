"""What a workload's price depends on, and nothing else: fit to be compared, and to be kept."""

from typing import Any, TypeVar

from msgspec.structs import replace

from app.pricing import annotations
from app.pricing.objects import Container, PodSpec
from app.pricing.workloads import Workload

_Owner = TypeVar("_Owner", Container, PodSpec)


def priced_fields(workload: Workload) -> dict[str, Any]:
    """The catalog, and so the annotations' prefix, is not known yet."""
    given = workload.annotations or {}
    spec = _pruned(workload.spec)
    spec.containers = [_pruned(each) for each in spec.containers or ()]
    spec.init_containers = [_pruned(each) for each in spec.init_containers or ()] or None
    fields = {
        "kind": workload.kind,
        "namespace": workload.namespace,
        "name": workload.name,
        "replicas": workload.replicas,
        "spec": spec,
        "annotations": {key: given[key] for key in given if key.endswith(annotations.NAMES)} or None,
        "suspended": workload.suspended or None,
        "timetable": workload.timetable,
        "autoscaling": workload.scale,
        "limitRanges": workload.rules,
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
