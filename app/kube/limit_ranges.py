"""What a namespace's LimitRanges give to, and demand of, its containers. Amounts are in thousandths."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from app.errors import join_path
from app.kube.quantity import MILLI, format_cpu, written
from app.kube.wire import Wire

_Written = dict[str, Any] | None
_Amounts = dict[str, int]


class LimitRangeItem(Wire):
    type: str | None = None
    min: _Written = None
    max: _Written = None
    default: _Written = None
    default_request: _Written = None
    max_limit_request_ratio: _Written = None


class LimitRangeSpec(Wire):
    limits: list[LimitRangeItem] | None = None


class Bounds(msgspec.Struct, omit_defaults=True):
    least: _Amounts = {}
    most: _Amounts = {}
    ratio: _Amounts = {}

    def breaches(self, resource: str, label: str, request: int | None, limit: int | None) -> Iterator[str]:
        least, most, ratio = self.least.get(resource), self.most.get(resource), self.ratio.get(resource)
        if least is not None and (request or 0) < least:
            yield f"the {label} request is below the LimitRange's minimum of {written(resource, least)}"
        if most is not None and (limit is None or limit > most):
            state = "missing, despite" if limit is None else "above"
            yield f"the {label} limit is {state} the LimitRange's maximum of {written(resource, most)}"
        if ratio is not None and (not request or not limit or limit * MILLI > request * ratio):
            yield f"the {label} limit is not within the LimitRange's {format_cpu(ratio)} times the request"


class NamespaceLimits(msgspec.Struct, omit_defaults=True):
    """Recorded quotes store this, so keep the names and the order of its fields."""

    requests: _Amounts = {}
    limits: _Amounts = {}
    container: Bounds = msgspec.field(default_factory=Bounds)
    pod: Bounds = msgspec.field(default_factory=Bounds)

    def pod_breaches(self, resource: str, label: str, request: int, limit: int | None) -> Iterator[str]:
        """Give the totals without overhead. If only some containers have limits, the request may be more."""
        yield from self.pod.breaches(resource, label, request, limit)
        least, most = self.pod.least.get(resource), self.pod.most.get(resource)
        if limit is not None and least is not None and limit < least <= request:
            yield f"the {label} limit is below the LimitRange's minimum of {written(resource, least)}"
        if limit is not None and most is not None and limit <= most < request:
            yield f"the {label} request is above the LimitRange's maximum of {written(resource, most)}"

    def add(self, spec: LimitRangeSpec, path: str, read: Callable[[_Written, str], _Amounts]) -> bool:
        """Take in a LimitRange. Return whether its defaults differ from earlier ones, which stand."""
        requests: _Amounts = {}
        limits: _Amounts = {}
        for index, item in enumerate(spec.limits or ()):
            if item.type not in ("Container", "Pod"):
                continue
            place = join_path(path, f"spec.limits[{index}]")
            least, most = read(item.min, f"{place}.min"), read(item.max, f"{place}.max")
            ratio = read(item.max_limit_request_ratio, f"{place}.maxLimitRequestRatio")
            bounds = self.pod if item.type == "Pod" else self.container
            bounds.least |= {name: max(milli, bounds.least.get(name, 0)) for name, milli in least.items()}
            for held, added in ((bounds.most, most), (bounds.ratio, ratio)):
                held.update({name: min(milli, held.get(name, milli)) for name, milli in added.items()})
            if item.type == "Container":
                # The API server completes a LimitRange as it stores it: max → default → defaultRequest ← min.
                default = most | read(item.default, f"{place}.default")
                limits |= default
                requests |= least | default | read(item.default_request, f"{place}.defaultRequest")
        pairs = (self.requests, requests), (self.limits, limits)
        return bool(
            [name for held, new in pairs for name in new if held.setdefault(name, new[name]) != new[name]]
        )
