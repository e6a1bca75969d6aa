"""The LimitRanger plugin: a namespace's default sizes for containers, and its bounds."""

from collections.abc import Iterator

from app.kube import wire
from app.kube.limit_ranges import NamespaceLimits
from app.kube.quantity import MILLI, written
from app.kube.resources import PodResources
from app.planning.replacement.model import Obstacle, gone
from app.planning.snapshot.decoding import amounts
from app.planning.snapshot.model import Snapshot


class LimitRanges:
    def __init__(self, snapshot: Snapshot, namespace: str) -> None:
        def read(given: wire.Quantities | None, path: str) -> dict[str, int]:
            return amounts(given or {}, path, snapshot.limits, in_thousandths=given or ())

        self._by_name: dict[str, NamespaceLimits] = {}
        self.defaults = wire.ResourceRequirements()
        for name, each in snapshot.objects.by_name("LimitRange", namespace).items():
            own = self._by_name[name] = NamespaceLimits()
            own.add(each.spec, snapshot.objects.source("LimitRange", namespace, name).path, read)
            for held, added in ((self.defaults.requests, own.requests), (self.defaults.limits, own.limits)):
                held.update({key: written(key, milli) for key, milli in added.items() if key not in held})

    def __bool__(self) -> bool:
        return bool(self._by_name)

    def refusal(self, pod: PodResources) -> Obstacle | None:
        for name, limits in self._by_name.items():
            for breach in _breaches(limits, pod):
                return gone(f"The LimitRange {name} would refuse its replacement: {breach}")
        return None


def _breaches(limits: NamespaceLimits, pod: PodResources) -> Iterator[str]:
    for name in {**limits.limits, **limits.container.least, **limits.container.ratio}:
        scale = 1 if name == "cpu" else MILLI
        for each in pod.all_containers():
            request, limit = (pod.written_request(each, name) or 0) * scale, each.limits.get(name, 0) * scale
            yield from limits.container.breaches(name, name, request, limit or None)
            if name in limits.limits and request > limit:
                yield f"the {name} request is above the limit of {written(name, limit)}"
    for name in {**limits.pod.least, **limits.pod.most, **limits.pod.ratio}:
        scale = 1 if name == "cpu" else MILLI
        request, limit = (pod.request(name) - pod.overhead.get(name, 0)) * scale, pod.limit(name) * scale
        yield from limits.pod_breaches(name, f"pod's {name}", request, limit or None)
