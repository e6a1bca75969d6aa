"""A pod that is resized in place has two sizes: the one its spec asks for, and the one its status reports.

A bill goes by what the pod holds. The scheduler reserves the larger of the two.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from app.kube import versions, wire
from app.kube.lenient import LenientContainer, LenientPodSpec, LenientStatus
from app.kube.resources import PodResources, effective_request

_Sizes = list[Mapping[str, int]]  # as asked for, as allocated and as running


def take_size_from_status(spec: LenientPodSpec, status: LenientStatus, names: Sequence[str]) -> bool:
    """Write what the pod holds into its spec. Return whether that changed a resource in `names`."""
    changed = [
        _take(container, each.resources or {}, names)
        for containers, statuses in (
            (spec.containers, status.container_statuses),
            (spec.init_containers, status.init_container_statuses),
        )
        for container in containers or ()
        for each in statuses or ()
        if each.name == container.name
    ]
    if spec.resources and status.resources:
        # The status gives the containers' totals for whatever the pod does not set itself.
        own = {
            part: {name: held[name] for name in asked if name in held}
            for part, asked in spec.resources.items()
            if isinstance(asked, dict) and isinstance(held := status.resources.get(part), dict)
        }
        changed.append(_take(spec, own, names))
    return any(changed)


def _take(owner: LenientContainer | LenientPodSpec, reported: dict[str, Any], names: Sequence[str]) -> bool:
    after, changed = dict(owner.resources or {}), False
    for part in ("requests", "limits"):
        held, asked = reported.get(part), after.get(part) or {}
        if isinstance(held, dict) and isinstance(asked, dict) and held:
            after[part] = asked | held
            # YAML may hold a number where the status has the same as text.
            changed |= any(str(held[name]) != str(asked.get(name)) for name in names if name in held)
    if changed:
        owner.resources = after
    return changed


def is_infeasible(status: wire.PodStatus) -> bool:
    return "Infeasible" in [condition.reason for condition in status.conditions]


def reserve(
    resources: PodResources,
    pod: wire.V1Pod,
    version: int,
    read: Callable[[wire.Quantities, str], dict[str, int]],
) -> None:
    """Raise the spec's `resources` to the status's requests. A spec that the node refused is ignored."""
    status, is_refused = pod.status, is_infeasible(pod.status)

    def sizes(
        asked: Mapping[str, int], report: wire.ContainerStatus | wire.PodStatus | None, path: str
    ) -> _Sizes:
        if report is None:
            return [asked] * 3
        allocated = read(report.allocated_resources or {}, f"{path}allocatedResources")
        running = read(report.resources.requests if report.resources else {}, f"{path}resources.requests")
        if not (allocated or running):
            return [asked] * 3
        return [{} if is_refused else asked, allocated or running, running or allocated]

    reports = {
        each.name: (each, f"{key}[{number}].")
        for key, statuses in (
            ("containerStatuses", status.container_statuses),
            ("initContainerStatuses", status.init_container_statuses),
        )
        for number, each in enumerate(statuses)
    }
    blocks = resources.all_containers()
    names = [each.name for each in pod.spec.containers + pod.spec.init_containers]
    by_container = [
        sizes({**own.limits, **own.requests}, *reports.get(name, (None, "")))
        for name, own in zip(names, blocks, strict=True)
    ]
    if version >= versions.RESIZE_COMPARES_TOTALS:
        by_container = _of_largest_totals(resources, by_container)
    if (own := resources.pod_level) and (own.requests or own.limits) and status.resources:
        asked = {name: resources.pod_level_request(name) or 0 for name in {**own.limits, **own.requests}}
        own.requests = {
            name: amount for name, amount in _largest(sizes(asked, status, "")).items() if name in asked
        }
    for block, each in zip(blocks, by_container, strict=True):
        block.requests = _largest(each)


def _largest(sizes: _Sizes) -> dict[str, int]:
    return {name: max(each.get(name, 0) for each in sizes) for size in sizes for name in size}


def _of_largest_totals(resources: PodResources, by_container: list[_Sizes]) -> list[_Sizes]:
    """For each resource, keep the size in which the containers together have the most."""
    apps, sidecars = len(resources.containers), [is_sidecar for _, is_sidecar in resources.init_containers]
    kept: list[dict[str, int]] = [{} for _ in by_container]
    for name in {name for sizes in by_container for size in sizes for name in size}:
        columns = [[size.get(name, 0) for size in column] for column in zip(*by_container, strict=True)]
        largest = max(
            columns, key=lambda each: effective_request(each[:apps], zip(each[apps:], sidecars, strict=True))
        )
        for own, sizes, amount in zip(kept, by_container, largest, strict=True):
            if name in _largest(sizes):
                own[name] = amount
    return [[each] for each in kept]
