"""What a namespace's LimitRanges give to, and demand of, its containers."""

from collections.abc import Iterable, Iterator

import msgspec

from app.errors import join_path, shown, suggestion
from app.kube.quantity import MILLI, format_cpu
from app.pricing.findings import Findings
from app.pricing.manifest.objects import LimitRange, LimitRangeItem
from app.pricing.quantities import LABELS, ResourceList, read_quantity, read_resource_list, written
from app.settings import Limits

_TYPES = ("Container", "Pod", "PersistentVolumeClaim")


class Bounds(msgspec.Struct, omit_defaults=True):
    least: ResourceList = {}
    most: ResourceList = {}
    ratio: ResourceList = {}

    def breaches(self, resource: str, request: int | None, limit: int | None) -> Iterator[str]:
        label = LABELS[resource]
        least, most, ratio = self.least.get(resource), self.most.get(resource), self.ratio.get(resource)
        if least is not None and (request or 0) < least:
            yield f"the {label} request is below the LimitRange's minimum of {written(resource, least)}"
        if most is not None and (limit is None or limit > most):
            state = "missing, despite" if limit is None else "above"
            yield f"the {label} limit is {state} the LimitRange's maximum of {written(resource, most)}"
        if ratio is not None and (not request or not limit or limit * MILLI > request * ratio):
            yield f"the {label} limit is not within the LimitRange's {format_cpu(ratio)} times the request"


class NamespaceLimits(msgspec.Struct, omit_defaults=True):
    requests: ResourceList = {}
    limits: ResourceList = {}
    container: Bounds = msgspec.field(default_factory=Bounds)
    pod: Bounds = msgspec.field(default_factory=Bounds)


def merge_limit_ranges(
    ranges: Iterable[tuple[str, LimitRange]], limits: Limits, findings: Findings
) -> NamespaceLimits:
    """Merge the LimitRanges at these paths. Where their defaults differ, the first one's stand."""
    merged = NamespaceLimits()
    for path, limit_range in ranges:
        own = NamespaceLimits(container=merged.container, pod=merged.pod)
        for index, item in enumerate((limit_range.spec and limit_range.spec.limits) or ()):
            _add_item(own, item, join_path(path, f"spec.limits[{index}]"), limits, findings)
        for defaults, added in ((merged.requests, own.requests), (merged.limits, own.limits)):
            if [name for name, milli in added.items() if defaults.setdefault(name, milli) != milli]:
                message = (
                    "Two LimitRanges of one namespace give different defaults, and Kubernetes may apply "
                    "either; the quote uses the first by name"
                )
                findings.warn("limit_ranges_differ", path, message)
    return merged


def _add_item(
    merged: NamespaceLimits, item: LimitRangeItem, path: str, limits: Limits, found: Findings
) -> None:
    kind = item.type or ""
    if kind not in _TYPES and "/" not in kind:
        found.refuse(f"{path}.type", f"{shown(kind)} is not a type of limit; {suggestion(kind, _TYPES)}")
    if kind not in ("Container", "Pod"):
        return
    least = read_resource_list(item.min, f"{path}.min", limits, found)
    most = read_resource_list(item.max, f"{path}.max", limits, found)
    bounds = merged.pod if kind == "Pod" else merged.container
    bounds.least |= {name: max(milli, bounds.least.get(name, 0)) for name, milli in least.items()}
    bounds.most |= {name: min(milli, bounds.most.get(name, milli)) for name, milli in most.items()}
    for name, value in (item.max_limit_request_ratio or {}).items():
        if ratio := read_quantity("", value, f"{path}.maxLimitRequestRatio.{name}", limits, found):
            bounds.ratio[name] = min(ratio, bounds.ratio.get(name, ratio))
    if kind == "Container":
        # The API server completes a LimitRange when it stores it: max → default → defaultRequest ← min.
        default = most | read_resource_list(item.default, f"{path}.default", limits, found)
        request = read_resource_list(item.default_request, f"{path}.defaultRequest", limits, found)
        merged.limits |= default
        merged.requests |= least | default | request
