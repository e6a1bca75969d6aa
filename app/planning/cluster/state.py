"""Where the pods are, with running totals for each node, as a plan moves them about."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from app.planning.cluster.labels import PodIndex
from app.planning.cluster.measured import MeasuredUsage, has_measurements
from app.planning.cluster.nodes import Floats, Indexes, Mask, NodeTable
from app.planning.cluster.workloads import Workloads
from app.planning.snapshot.model import NOWHERE, Demand, Pod, Snapshot, Template

BASIC_RESOURCES = ("cpu", "memory", "pods")
Nodes = int | list[int] | Indexes | Mask


class _Free(dict[str, Floats]):
    """What each node has left, by resource."""

    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes

    def __missing__(self, resource: str) -> Floats:
        return self.setdefault(resource, self._nodes.allocatable(resource).copy())


class Trial:
    """Changes to a cluster that are undone at the end of the `with` block, unless they are kept."""

    kept = False

    def keep(self) -> None:
        self.kept = True


class Cluster:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.nodes = NodeTable(snapshot.nodes)
        self.pods = PodIndex(snapshot)
        self.workloads = Workloads(snapshot, self.pods)
        self.cordoned: Mask = self.nodes.cordoned.copy()
        self.location: Indexes = np.array([pod.home for pod in snapshot.pods], dtype=np.intp)
        self.residents: list[list[Pod]] = [[] for _ in snapshot.nodes]  # as in the snapshot; never updated
        for pod in snapshot.pods:
            if pod.home != NOWHERE:
                self.residents[pod.home].append(pod)
        self.free = _Free(self.nodes)
        self.load: Floats = np.zeros((4, self.nodes.count))  # its rows are those of `Demand.load`
        self.version = 0  # counts the changes, so that `changed_at` can date each node's latest
        self.changed_at: Indexes = np.zeros(self.nodes.count, dtype=np.intp)
        self._journal: list[Callable[[], object]] | None = None  # how to undo the innermost trial
        self._add_up()
        self.measured = MeasuredUsage(self) if has_measurements(snapshot) else None

    def _add_up(self) -> None:
        homes: dict[Demand, list[int]] = defaultdict(list)
        for pod in self.snapshot.pods:
            if pod.home != NOWHERE and not pod.finished:
                homes[pod.template.demand].append(pod.home)
        for demand, places in homes.items():
            nodes, counts = np.unique(places, return_counts=True)
            for resource, amount in demand.requests.items():
                self.free[resource][nodes] -= counts * float(amount)
            self.load[:, nodes] += np.outer(np.array(demand.load, dtype=float), counts)

    def node_of(self, pod: Pod) -> int:
        return self.location.item(pod.index)

    def nodes_of(self, members: Indexes) -> Indexes:
        """Return the node of each of these pods that is on one."""
        nodes = self.location[members]
        return nodes[nodes >= 0]

    @contextmanager
    def trial(self) -> Iterator[Trial]:
        """Try changes out. Trials nest: an outer one also undoes what an inner one kept."""
        outer, trial = self._journal, Trial()
        journal = self._journal = []
        try:
            yield trial
        finally:
            self._journal = None
            if not trial.kept:
                for undo in reversed(journal):
                    undo()
            elif outer is not None:
                outer += journal
            self._journal = outer

    def on_rollback(self, undo: Callable[[], object]) -> None:
        """Have the current trial, if there is one, undo a change to state that is kept elsewhere."""
        if self._journal is not None:
            self._journal.append(undo)

    def assign(self, mask: Mask, nodes: Nodes, value: bool) -> None:
        """Change a mask in such a way that a trial changes it back."""
        self.on_rollback(partial(np.copyto, mask, mask.copy()))
        mask[nodes] = value

    def cordon(self, nodes: Nodes) -> None:
        self.assign(self.cordoned, nodes, True)

    def uncordon(self, nodes: Nodes) -> None:
        self.assign(self.cordoned, nodes, False)

    def place(self, pod: Pod, node: int) -> None:
        """Put the pod on a node, or on `NOWHERE`."""
        self.on_rollback(partial(self.place, pod, self.node_of(pod)))
        if not pod.finished:
            self._charge(pod.template.demand, self.node_of(pod), -1.0)
            self._charge(pod.template.demand, node, 1.0)
        self.location[pod.index] = node

    def _charge(self, demand: Demand, node: int, sign: float) -> None:
        if node != NOWHERE:
            for resource, amount in demand.requests.items():
                self.free[resource][node] -= sign * amount
            for row, amount in enumerate(demand.load):
                self.load[row, node] += sign * amount
            self.changed_at[node] = self.version = self.version + 1

    def room_by_resource(self, demand: Demand) -> Iterator[tuple[str, Mask]]:
        for resource, amount in demand.requests.items():
            yield resource, self.free[resource] >= float(amount)

    def fitting(self, template: Template) -> Mask:
        """Return the nodes that a pod fits by the descheduler's test, which is laxer than the scheduler's."""
        nodes = self.nodes
        mask = nodes.eligible(template) & ~self.cordoned
        for _, room in self.room_by_resource(template.demand):
            mask &= room
        for term in template.anti_affinity:
            rivals = self.nodes_of(self.pods.term_members(term))
            mask[rivals[nodes.domains(term.topology_key).labelled[rivals]]] = False
        return mask

    def fits_elsewhere(self, pod: Pod, among: Mask) -> bool:
        mask = self.fitting(pod.template) & among
        mask[pod.home] = False
        return bool(mask.any())

    def used(self, resource: str) -> Floats:
        return self.nodes.allocatable(resource) - self.free[resource]

    def percent_used(self, resource: str) -> Floats:
        return self.percent_of_allocatable(resource, self.used(resource))

    def percent_of_allocatable(self, resource: str, amounts: Floats) -> Floats:
        allocatable = self.nodes.allocatable(resource)
        share = np.divide(amounts, allocatable, out=np.zeros(self.nodes.count), where=allocatable > 0)
        percent: Floats = share * 100
        return percent
