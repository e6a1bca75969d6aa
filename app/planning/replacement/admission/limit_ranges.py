"""The LimitRanger plugin: a namespace's default sizes for containers, and its bounds."""

from collections.abc import Iterator

from app.errors import join_path
from app.kube.quantity import MILLI, parse_milli
from app.kube.resources import PodResources
from app.planning.replacement.model import Obstacle, gone
from app.planning.snapshot import wire
from app.planning.snapshot.admission import LimitRangeItem
from app.planning.snapshot.decoding import amounts
from app.planning.snapshot.model import Snapshot


class LimitRanges:
    def __init__(self, snapshot: Snapshot, namespace: str) -> None:
        self._limits = snapshot.limits
        self._items: list[tuple[str, str, LimitRangeItem]] = []
        self.defaults = wire.Resources()
        for each in snapshot.objects.all("LimitRange", namespace):
            path = snapshot.objects.source("LimitRange", namespace, each.metadata.name).path
            for number, item in enumerate(each.spec.limits):
                self._add(each.metadata.name, join_path(path, f"spec.limits[{number}]"), item)

    def __bool__(self) -> bool:
        return bool(self._items)

    def _add(self, name: str, path: str, item: LimitRangeItem) -> None:
        for key, quantities in (
            ("min", item.min),
            ("max", item.max),
            ("default", item.default),
            ("defaultRequest", item.default_request),
            ("maxLimitRequestRatio", item.max_limit_request_ratio),
        ):
            amounts(quantities, f"{path}.{key}", self._limits)  # a bad quantity is reported at its own path
        self._items.append((name, path, item))
        if item.type == "Container":
            # The API server completes a LimitRange in this way when it stores it.
            limits = item.max | item.default
            self.defaults.requests = item.min | limits | item.default_request | self.defaults.requests
            self.defaults.limits = limits | self.defaults.limits

    def refusal(self, pod: PodResources) -> Obstacle | None:
        for name, path, item in self._items:
            for breach in self._breaches(item, path, pod):
                return gone(f"The LimitRange {name} would refuse its replacement: {breach}")
        return None

    def _breaches(self, item: LimitRangeItem, path: str, pod: PodResources) -> Iterator[str]:
        least, most = amounts(item.min, path, self._limits), amounts(item.max, path, self._limits)
        ratios = {
            name: parse_milli(text, self._limits) for name, text in item.max_limit_request_ratio.items()
        }
        for name in {**least, **most, **ratios, **item.default}:
            for request, limit in _sizes(item.type, pod, name):
                subject = f"a {item.type.lower()}'s {name}"
                if name in least and request < least[name]:
                    yield f"{subject} request is below the minimum of {item.min[name]}"
                if name in most and (not limit or max(limit, request) > most[name]):
                    yield f"{subject} limit is not within the maximum of {item.max[name]}"
                if name in ratios and not 0 < limit * MILLI <= request * ratios[name]:
                    ratio = item.max_limit_request_ratio[name]
                    yield f"{subject} limit is not within {ratio} times its request"
                if name in item.default and request > limit:
                    yield f"{subject} request is above the default limit of {item.default[name]}"


def _sizes(limit_type: str, pod: PodResources, name: str) -> list[tuple[int, int]]:
    """Return each request and limit that this type of limit bounds."""
    if limit_type == "Pod":
        return [(pod.request(name) - pod.overhead.get(name, 0), pod.limit(name))]
    containers = pod.all_containers() if limit_type == "Container" else []
    return [(pod.written_request(each, name) or 0, each.limits.get(name, 0)) for each in containers]
