"""The scheduling queue: pods that wait for a node, and which of them are worth trying again."""

from bisect import bisect_left, insort
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import partial
from itertools import count
from typing import NamedTuple

from app.planning.cluster.groups import PodGroup
from app.planning.cluster.state import Cluster
from app.planning.scheduler.filters import Filters
from app.planning.scheduler.parked import Parked
from app.planning.scheduler.preemption import Preemption
from app.planning.snapshot.model import NOWHERE, Pod, Template


class _Entry(NamedTuple):
    """Entries sort in the queue's order: by priority, and then by arrival."""

    negative_priority: int
    arrival: int
    pod: Pod


class Queue:
    """Replicas wait in line behind one another: if the first fits no node, neither do the rest.

    A template that fits no node is parked. It becomes active again when a node that is open to it gains
    enough room, or when a pod that its rules count is moved. Trials undo every change to the queue.
    """

    def __init__(self, cluster: Cluster, filters: Filters, preemption: Preemption) -> None:
        self._cluster, self._filters, self._preemption = cluster, filters, preemption
        self._arrivals = count()
        self._lines: dict[Template, deque[_Entry]] = defaultdict(deque)
        self._entries: dict[int, _Entry | None] = {}  # by pod index
        self._active: list[_Entry] = []  # the first of each active line, sorted
        self._parked = Parked(cluster)
        self._watching: dict[PodGroup, dict[Template, None]] = defaultdict(dict)
        self._changes: list[tuple[Pod, int, Pod]] = []  # not yet looked at
        self._closed = cluster.cordoned | cluster.failed
        self._node_version = cluster.node_version
        self._pod_groups: dict[tuple[str, str], dict[int, Pod]] = defaultdict(dict)
        for template, pods in cluster.pods.replicas.items():
            for pod in pods if template.pod_group else ():
                self._join_group(pod)

    def __contains__(self, pod: Pod) -> bool:
        return self._entries.get(pod.index) is not None

    def waiting(self, among: Iterable[Pod] | None = None) -> list[Pod]:
        """Return the pods that have no node yet, in order."""
        entries = self._entries.values() if among is None else (self._entries.get(pod.index) for pod in among)
        return [entry.pod for entry in sorted(filter(None, entries))]

    def group_of(self, template: Template) -> Iterable[Pod]:
        """Return the pods of its PodGroup, whether they wait or not."""
        return self._pod_groups[template.namespace, template.pod_group].values()

    def _join_group(self, pod: Pod) -> None:
        if pod.template.pod_group and pod.active:
            self._pod_groups[pod.template.namespace, pod.template.pod_group][pod.index] = pod

    def indexes(self) -> list[int]:
        """Return those of the pods that have ever waited."""
        return list(self._entries)

    def add(self, pod: Pod) -> None:
        cluster, line = self._cluster, self._lines[pod.template]
        entry = _Entry(-(pod.template.priority or 0), next(self._arrivals), pod)
        cluster.set(cluster, "on_change", self._note)
        cluster.put(self._entries, pod.index, entry)
        cluster.append(line, entry)
        self._join_group(pod)
        self._activate([pod.template])

    def remove(self, pod: Pod) -> None:
        """Take the pod out of the queue, if it is in it."""
        if not (entry := self._entries.get(pod.index)):
            return
        cluster, line = self._cluster, self._lines[entry.pod.template]
        was_active = self._deactivate(line[0])
        cluster.put(self._entries, pod.index, None)
        cluster.on_rollback(partial(line.insert, line.index(entry), entry))
        line.remove(entry)
        if was_active:
            self._activate([entry.pod.template])

    def next(self, least_priority: float) -> Pod | None:
        """Return the first pod that may fit a node now. Follow it with `remove` or `park`."""
        if not self._entries:
            return None
        self._look_at_nodes()
        self._look_at_changes()
        if self._active and -self._active[0].negative_priority >= least_priority:
            return self._active[0].pod
        return None

    def park(self, template: Template) -> None:
        self._deactivate(self._lines[template][0])
        self._parked.add(template, self._preemption.open_nodes(template))
        for group in self._filters.groups(template):
            self._watching[group][template] = None

    def _note(self, old: Pod, source: int, new: Pod) -> None:
        self._cluster.append(self._changes, (old, source, new))

    def _look_at_nodes(self) -> None:
        cluster = self._cluster
        if self._node_version == cluster.node_version:
            return
        closed = cluster.cordoned | cluster.failed
        has_opened = (self._closed & ~closed).any()
        # Closing a node can help only by taking a domain out of a topology spread.
        self._activate([template for template in self._lines if has_opened or template.spreads])
        cluster.set(self, "_closed", closed)
        cluster.set(self, "_node_version", cluster.node_version)

    def _look_at_changes(self) -> None:
        cluster, changes = self._cluster, self._changes
        if not changes:
            return
        cluster.set(self, "_changes", [])
        if self._watching:
            for template in {pod.template for old, _, new in changes for pod in (old, new)}:
                for group in cluster.groups.containing(template):
                    self._activate(self._watching.get(group, ()))
        for node in {source for _, source, _ in changes} - {NOWHERE}:
            self._activate(self._parked.release(node))

    def _activate(self, templates: Iterable[Template]) -> None:
        for template in templates:
            if (line := self._lines[template]) and self._place_of(line[0]) is None:
                insort(self._active, line[0])
                self._cluster.on_rollback(partial(self._deactivate, line[0]))

    def _deactivate(self, entry: _Entry) -> bool:
        if (place := self._place_of(entry)) is None:
            return False
        del self._active[place]
        self._cluster.on_rollback(partial(insort, self._active, entry))
        return True

    def _place_of(self, entry: _Entry) -> int | None:
        place = bisect_left(self._active, entry)
        return place if place < len(self._active) and self._active[place] is entry else None
