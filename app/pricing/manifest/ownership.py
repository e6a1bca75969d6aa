"""Which workload, if any, already pays for an object's pods."""

from collections.abc import Iterator

from app.pricing.manifest.objects import Metadata
from app.pricing.manifest.pod_sets import PodSet

_LONGEST_CHAIN = 16

_Key = tuple[str, str, str]


class Owners:
    def __init__(self) -> None:
        self._objects: dict[_Key, tuple[Metadata, PodSet | None]] = {}

    def add(self, kind: str, metadata: Metadata, workload: PodSet | None = None) -> None:
        key = (kind, metadata.namespace_or_default, str(metadata.name))
        # A Knative Service shares its kind and name with the plain Service that it makes.
        if metadata.name is not None and (workload or key not in self._objects):
            self._objects[key] = (metadata, workload)

    def billed_owner(self, workload: PodSet) -> PodSet | None:
        """Return the topmost workload among its owners. Owners that are not priced do not count."""
        metadata, topmost = workload.metadata, None
        for _ in range(_LONGEST_CHAIN):
            if not (owner := next(self._owners_of(metadata), None)):
                return topmost
            metadata, topmost = owner[0], owner[1] or topmost
        return None  # the owners go round in a circle

    def _owners_of(self, metadata: Metadata) -> Iterator[tuple[Metadata, PodSet | None]]:
        namespace = metadata.namespace_or_default
        for reference in sorted(metadata.owner_references or (), key=lambda each: not each.controller):
            kind, name = reference.kind or "", str(reference.name)
            if owner := self._objects.get((kind, namespace, name)):
                if not reference.uid or owner[0].uid in (None, "", reference.uid):
                    yield owner
            elif (key := _implied_owner(kind, namespace, name, metadata)) in self._objects:
                yield self._objects[key]


def _implied_owner(kind: str, namespace: str, name: str, pod: Metadata) -> _Key:
    """A dump may leave out ReplicaSets and Jobs, but they are named after their owners."""
    stem, _, suffix = name.rpartition("-")
    if kind == "ReplicaSet" and pod.labels and str(pod.labels.template_hash) == suffix:
        return "Deployment", namespace, stem
    if kind == "Job" and suffix.isdecimal() and len(suffix) >= 8:  # the minute that it was scheduled for
        return "CronJob", namespace, stem
    return kind, namespace, name
