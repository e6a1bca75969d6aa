"""What is known of a pod. It depends on the set of its sightings, not on their order or on repeats."""

from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter

import msgspec
from msgspec.structs import replace

from app.pricing.tariff import PodSize


class Measurement(msgspec.Struct, frozen=True, array_like=True, gc=False):
    size: PodSize  # as a quote has it
    cpu: int  # by the pod's resources alone, whatever its annotations say
    memory: int


class Sighting(msgspec.Struct, gc=False):
    path: str
    uid: str
    account: str
    namespace: str
    name: str
    labels: str  # JSON
    seen_at: int
    started_at: int | None
    finished_at: int | None
    is_gone: bool  # it was deleted, or has Succeeded or Failed
    measurement: Measurement | None  # None only for a pod that has not started


Sizes = tuple[
    tuple[int, PodSize], ...
]  # each with the time from which it holds; the first holds from the start


class PodFacts(msgspec.Struct, gc=False):
    uid: str
    account: str
    catalog: str
    plan: str | None
    namespace: str
    name: str
    labels: str  # JSON
    last_seen_at: int
    started_at: int | None = None
    finished_at: int | None = None
    seen_gone_at: int | None = None
    measurements: tuple[Measurement, ...] = ()  # each different one that was seen
    sizes: Sizes = ()
    void_reason: str | None = None
    billed: bool = False

    @property
    def ended_at(self) -> int | None:
        return self.seen_gone_at if self.finished_at is None else self.finished_at

    @property
    def run(self) -> tuple[int, int] | None:
        """The time that is charged for, if any."""
        if self.started_at is None or self.void_reason:
            return None
        end = self.ended_at
        return self.started_at, max(self.started_at, self.last_seen_at if end is None else end)

    def size_at(self, time: int) -> PodSize:
        return next((size for since, size in reversed(self.sizes) if since <= time), self.sizes[0][1])

    def add(self, sighting: Sighting) -> None:
        """Take in all but what the sighting means for `sizes`."""
        latest = max(
            (self.last_seen_at, self.labels, self.namespace, self.name),
            (sighting.seen_at, sighting.labels, sighting.namespace, sighting.name),
        )
        self.last_seen_at = latest[0]
        if not self.billed:  # closed statements are grouped by these
            self.labels, self.namespace, self.name = latest[1:]
        self.started_at = _either(min, self.started_at, sighting.started_at)
        self.finished_at = _either(max, self.finished_at, sighting.finished_at)
        if sighting.is_gone:
            self.seen_gone_at = _either(min, self.seen_gone_at, sighting.seen_at)
        if sighting.measurement and sighting.measurement not in self.measurements:
            self.measurements += (sighting.measurement,)


def _either(choose: Callable[[int, int], int], one: int | None, other: int | None) -> int | None:
    return other if one is None else one if other is None else choose(one, other)


def extend_sizes(
    sizes: Sizes, later: Iterable[tuple[int, Measurement]], start: int, price: Callable[[PodSize], int | None]
) -> Sizes:
    """Follow a pod's sizes through later sightings. Where there is a choice, the dearest size counts."""
    first = next((size for since, size in sizes if since >= start), None)  # since the pod began to run
    for time, group in groupby(sorted(later, key=itemgetter(0)), itemgetter(0)):
        seen = {measurement for _, measurement in group}
        choices = {each.size for each in seen} | {_unedited(first, each) for each in seen if first}
        size = (
            choices.pop() if len(choices) == 1 else max(choices, key=lambda one: (price(one) or 0, repr(one)))
        )
        is_first = not first and time >= start
        if is_first or not sizes or size != sizes[-1][1]:
            sizes += ((time, size),)
        first = size if is_first else first
    return sizes


def _unedited(first: PodSize, later: Measurement) -> PodSize:
    """The size under the annotations that the pod began with, since editing them resizes nothing."""
    return first if first.from_annotations else replace(first, cpu=later.cpu, memory=later.memory)
