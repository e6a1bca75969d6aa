"""Which workload, if any, already pays for an object's pods."""

from collections.abc import Iterator

from app.pricing.objects import Metadata
from app.pricing.workloads import Workload, namespace_of

_LONGEST_CHAIN = 16

_Key = tuple[str, str, str]


class Owners:
    def __init__(self) -> None:
        self._objects: dict[_Key, tuple[Metadata, Workload | None]] = {}

    def add(self, kind: str, metadata: Metadata, workload: Workload | None = None) -> None:
        key = (kind, namespace_of(metadata), str(metadata.name))
        # A Knative Service shares its kind and name with the plain Service that it makes.
        if metadata.name is not None and (workload or key not in self._objects):
            self._objects[key] = (metadata, workload)

    def payer(self, workload: Workload) -> Workload | None:
        """Return the topmost workload among its owners. An owner without a price covers nothing."""
        metadata, payer = workload.metadata, None
        for _ in range(_LONGEST_CHAIN):
            if not (owner := next(self._owners_of(metadata), None)):
                return payer
            metadata, payer = owner[0], owner[1] or payer
        return None  # the owners go round in a circle

    def _owners_of(self, metadata: Metadata) -> Iterator[tuple[Metadata, Workload | None]]:
        namespace = namespace_of(metadata)
        for reference in sorted(metadata.owner_references or (), key=lambda each: not each.controller):
            kind, name = reference.kind or "", str(reference.name)
            if owner := self._objects.get((kind, namespace, name)):
                if not reference.uid or owner[0].uid in (None, "", reference.uid):
                    yield owner
            elif (key := _implied_owner(kind, namespace, name, metadata)) in self._objects:
                yield self._objects[key]


def _implied_owner(kind: str, namespace: str, name: str, pod: Metadata) -> _Key:
    """`kubectl get deploy,cronjob,pods` leaves out the objects between them, whose names give theirs away."""
    stem, _, suffix = name.rpartition("-")
    if kind == "ReplicaSet" and pod.labels and str(pod.labels.template_hash) == suffix:
        return "Deployment", namespace, stem
    if kind == "Job" and suffix.isdecimal() and len(suffix) >= 8:  # the minute that it was scheduled for
        return "CronJob", namespace, stem
    return kind, namespace, name
