"""What is known of a pod. It depends on the set of its sightings, not on their order or on repeats.

`Evidence`, `PodState`, `Measurement` and the `PodSize` within it are storage formats: the table of pods holds
them as JSON. Never rename, move or drop one of their fields, and give a new one a default.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import msgspec

from app.pricing.tariff import PodSize

EndCause = Literal[
    "containers_finished", "status", "last_seen_running", "deleted", "deletion_timestamp", "missing_from_list"
]


class Measurement(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """All that 0.1.0 kept of a pod's size."""

    size: PodSize  # as a quote has it
    cpu: int  # by the pod's requests and limits, whatever its annotations say
    memory: int


class PodState(msgspec.Struct, frozen=True, omit_defaults=True, cache_hash=True, gc=False):
    """What one sighting says about the price. It has one of the last three fields."""

    catalog: str
    plan: str | None = None
    shape: str | None = None  # a PodShape as JSON, which any catalog can size
    measurement: Measurement | None = None
    fault: str | None = None  # why the pod's spec cannot be read


# Each holds until the next. Sightings of one second may show several states.
Changes = tuple[tuple[int, tuple[PodState, ...]], ...]


class Evidence(msgspec.Struct, omit_defaults=True, gc=False):
    """What sightings say about when a pod ran. Each field is the least or the greatest that any has shown."""

    started_at: int | None = None
    created_at: int | None = None
    first_seen_started_at: int | None = None
    last_seen_running_at: int | None = None
    app_started: bool = False  # any container but an init container
    finished_at: int | None = None  # of the last container, once every app container that started has one
    init_finished_at: int | None = None  # the same, where no app container shows as started
    has_stopped: bool = False  # it has Succeeded or Failed
    status_at: int | None = None  # the latest time in the status that first said so
    first_seen_deleted_at: int | None = None
    # Its deletionTimestamp, after whether the kubelet had moved that back when it confirmed the deletion.
    deletion: tuple[bool, int] | None = None
    account_label_changed: bool = False

    def merged(self, other: "Evidence") -> "Evidence":
        pairs = zip(_CHOICES, msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Evidence(
            *[two if one is None else one if two is None else by(one, two) for by, one, two in pairs]
        )


_LEAST = ("started_at", "first_seen_started_at", "status_at", "first_seen_deleted_at", "deletion")
_CHOICES: list[Callable[[Any, Any], Any]] = [
    min if name in _LEAST else max for name in Evidence.__struct_fields__
]


class Sighting(msgspec.Struct, gc=False):
    path: str
    uid: str
    account: str
    namespace: str
    name: str
    labels: str  # JSON
    workload: str
    seen_at: int
    evidence: Evidence
    state: PodState


class Run(NamedTuple):
    """The time that is charged for."""

    start: int
    end: int
    end_cause: EndCause | None  # None while the pod may still be running


class PodFacts(msgspec.Struct, gc=False):
    uid: str
    account: str
    namespace: str
    name: str
    labels: str  # JSON
    workload: str | None  # as Kind/name; 0.1.0 kept none
    source: str | None  # the collector of the latest sighting
    last_seen_at: int
    evidence: Evidence
    changes: Changes = ()
    void_reason: str | None = None
    # The rest is what came of rating the pod.
    running: bool = False
    priced_until: int = 0  # prices and terms that take effect later leave its charges as they are
    first_month: str | None = None  # the first statement that has it
    warnings: str | None = None  # their codes, separated by spaces
    held_reason: str | None = None
    held_from: int | None = None
    held_until: int | None = None

    def add(self, sighting: Sighting, source: str | None, closed_through: str | None) -> None:
        """Take in all but what the sighting means for `changes`."""
        seen = sighting.labels, sighting.namespace, sighting.name, sighting.workload
        known = self.labels, self.namespace, self.name, self.workload or ""
        is_billed = self.first_month is not None and self.first_month <= (closed_through or "")
        # Closed statements are grouped by these, so they stay as they are once the pod is on one.
        if not is_billed and (sighting.seen_at, seen) > (self.last_seen_at, known):
            self.labels, self.namespace, self.name, self.workload = seen
        self.workload = self.workload or sighting.workload
        if (sighting.seen_at, source or "") > (self.last_seen_at, self.source or ""):
            self.last_seen_at, self.source = sighting.seen_at, source
        self.evidence = self.evidence.merged(sighting.evidence)

    def run(self, listed_at: int | None) -> Run | None:
        """`listed_at` is when its source last listed all its pods. Return None if the pod never ran."""
        known = self.evidence
        if known.started_at is None:
            return None
        # A mirror pod comes back with a new UID and its old startTime.
        start = max(known.started_at, known.created_at or 0)
        end, cause = self._end(listed_at)
        if known.deletion and known.deletion[1] <= end:
            end, cause = known.deletion[1], "deletion_timestamp"
        if cause == "status" and end <= start and known.last_seen_running_at is None:
            return None  # the kubelet rejected it
        return Run(start, max(start, end), cause)

    def _end(self, listed_at: int | None) -> tuple[int, EndCause | None]:
        known = self.evidence
        if known.finished_at is not None:
            return known.finished_at, "containers_finished"
        if known.init_finished_at is not None and not known.app_started:
            return known.init_finished_at, "containers_finished"
        if known.has_stopped:
            recorded = known.status_at or known.init_finished_at or 0
            running = known.last_seen_running_at or 0
            return (running, "last_seen_running") if running > recorded else (recorded, "status")
        if known.first_seen_deleted_at is not None:
            return known.first_seen_deleted_at, "deleted"
        return self.last_seen_at, "missing_from_list" if (listed_at or 0) > self.last_seen_at else None


def states_at(changes: Changes, time: int) -> tuple[PodState, ...]:
    """The first states hold from the pod's start."""
    return changes[max(bisect_right(changes, time, key=itemgetter(0)) - 1, 0)][1]


def with_states(changes: Changes, times: Sequence[int], seen: Mapping[int, Collection[PodState]]) -> Changes:
    """Add sightings. `times` are those of the earlier ones, in order, and may leave out any before `seen`."""
    timeline = {time: set(states) for time, states in changes}
    for time in seen:
        first = bisect_left(times, time)
        for neighbour in times[first : first + 2]:  # it and the next keep the states that they were seen in
            timeline[neighbour] = set(states_at(changes, neighbour))
    for time, states in seen.items():
        timeline.setdefault(time, set()).update(states)
    return tuple(
        (next(alike), tuple(sorted(states, key=msgspec.json.encode)))
        for states, alike in groupby(sorted(timeline), timeline.__getitem__)
    )
