"""Where the pods are, with running totals for each node, as a plan moves them about."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, MutableSequence, Sequence
from functools import cache, partial

import numpy as np
from msgspec.structs import replace

from app.kube.taints import CORDON, UNREACHABLE, untolerated
from app.planning.cluster.groups import PodGroups
from app.planning.cluster.journal import Journal, Nodes
from app.planning.cluster.labels import PodIndex
from app.planning.cluster.measured import Measurements, has_measurements
from app.planning.cluster.nodes import Floats, Indexes, Mask, NodeTable, Tolerations, cells_of
from app.planning.cluster.workloads import Workloads
from app.planning.snapshot.model import NOWHERE, Demand, Pod, Snapshot, Template

BASIC_RESOURCES = ("cpu", "memory", "pods")


def replacement_of(pod: Pod, template: Template) -> Pod:
    """Return a new pod that takes over this one's index, or the pod itself if the two would be alike."""
    return pod if template is pod.template else replace(pod, template=template)


def _priorities(pods: list[Pod]) -> Indexes:
    return np.array([pod.template.priority or 0 for pod in pods], dtype=np.intp)


class _Free(dict[str, Floats]):
    """What each node has left, by resource."""

    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes

    def __missing__(self, resource: str) -> Floats:
        return self.setdefault(resource, self._nodes.allocatable(resource).copy())


class Cluster(Journal):
    def __init__(self, snapshot: Snapshot, new_namespaces: Iterable[str] = ()) -> None:
        """`new_namespaces` are those of any pods that will be added."""
        self.snapshot = snapshot
        self.nodes = NodeTable(snapshot.nodes)
        self.pods = PodIndex(snapshot, new_namespaces)
        self.workloads = Workloads(snapshot, self.pods)
        self.cordoned: Mask = self.nodes.cordoned.copy()
        self.failed: Mask = ~self.nodes.everywhere
        self.present: Mask = self.nodes.everywhere.copy()
        self.has_removed_nodes = False
        self.location: Indexes = np.array([pod.node for pod in snapshot.pods], dtype=np.intp)
        self.residents: list[list[Pod]] = [[] for _ in snapshot.nodes]  # as in the snapshot; never updated
        for pod in snapshot.pods:
            if pod.node != NOWHERE:
                self.residents[pod.node].append(pod)
        self.free = _Free(self.nodes)
        self.load: Floats = np.zeros((4, self.nodes.count))  # its rows are those of `Demand.load`
        self.version = 0  # counts the changes, so that `changed_at` can date each node's latest
        self.changed_at: Indexes = np.zeros(self.nodes.count, dtype=np.intp)
        self.node_version = 0  # differs whenever the cordoned, failed or present nodes do
        self.on_change: Callable[[Pod, int, Pod], None] | None = None  # see `place`
        self._occupants = list(snapshot.pods)
        self._on_node = [{pod.index for pod in pods if not pod.finished} for pods in self.residents]
        self.priority = _priorities(snapshot.pods)
        self.lowest_priority = int(self.priority.min(initial=2**31))  # of any pod so far
        self.groups = PodGroups(self.pods, self.location, self.nodes.count)
        self._add_up()
        self._node_by_pod: MutableSequence[int] = cells_of(self.location)
        self._version_by_node = cells_of(self.changed_at)
        self._charges, self._needs = cache(self._list_charges), cache(self._list_needs)
        self.measured = Measurements(snapshot, self.residents) if has_measurements(snapshot) else None

    def _add_up(self) -> None:
        by_demand: dict[Demand, list[int]] = defaultdict(list)
        for pod in self.snapshot.pods:
            if pod.node != NOWHERE and not pod.finished:
                by_demand[pod.template.demand].append(pod.node)
        for demand, places in by_demand.items():
            nodes, counts = np.unique(places, return_counts=True)
            for resource, amount in demand.requests.items():
                self.free[resource][nodes] -= counts * float(amount)
            self.load[:, nodes] += np.outer(np.array(demand.load, dtype=float), counts)

    def node_of(self, pod: Pod) -> int:
        return self._node_by_pod[pod.index]

    def nodes_of(self, members: Indexes) -> Indexes:
        """Return the node of each of these pods that is on one."""
        nodes = self.location[members]
        return nodes[nodes >= 0]

    def occupant(self, pod: Pod) -> Pod:
        """Return the pod's replacement if it has one, or else the pod."""
        return self._occupants[pod.index]

    def pods_on(self, node: int) -> list[Pod]:
        """Return the pods that are on the node now, other than finished ones."""
        return [self._occupants[index] for index in sorted(self._on_node[node])]

    def place(self, pod: Pod, node: int) -> None:
        """Put a pod on a node, or on `NOWHERE`. A replacement takes over from the pod with its index.

        `on_change` then gets the pod that had the index, the node that it was on, and the new pod.
        """
        previous, source = self._occupants[pod.index], self._node_by_pod[pod.index]
        self.on_rollback(partial(self._set, previous, source))
        self._set(pod, node)
        if self.on_change:
            self.on_change(previous, source, pod)

    def add_pods(self, pods: list[Pod]) -> None:
        """Give new pods their indexes. They are on no node until they are placed, and outlast any trial."""
        for index, pod in enumerate(pods, len(self._occupants)):
            pod.index = index
        self._occupants += pods
        self.location = np.append(self.location, np.full(len(pods), NOWHERE))
        self._node_by_pod = cells_of(self.location)
        self.priority = np.append(self.priority, _priorities(pods))
        self.lowest_priority = int(self.priority.min(initial=self.lowest_priority))
        self.groups.add(pods, self.location)

    def cordon(self, nodes: Nodes) -> None:
        self._set_nodes(self.cordoned, nodes, True)

    def uncordon(self, nodes: Nodes) -> None:
        self._set_nodes(self.cordoned, nodes, False)

    def fail_node(self, node: int) -> None:
        """Make the node unreachable. Its pods are lost, but it still counts in topology spread."""
        for pod in self.pods_on(node):
            self.place(pod, NOWHERE)
        self._set_nodes(self.failed, node, True)

    def remove_node(self, node: int) -> None:
        """Delete the node, with its pods."""
        self.fail_node(node)
        self._set_nodes(self.present, node, False)
        self.set(self, "has_removed_nodes", True)

    def add_node(self, node: int) -> None:
        """Bring a removed node in. A new node is appended to the snapshot, and removed until it is due."""
        self._set_nodes(self.failed, node, False)
        self._set_nodes(self.present, node, True)

    def tolerated(self, tolerations: Tolerations) -> Mask:
        """Return the nodes whose taints a pod tolerates, counting those that cordons and failures add."""
        mask = self.nodes.tolerates_taints(tolerations)
        for taint, tainted in ((CORDON, self.cordoned), (UNREACHABLE, self.failed)):
            if untolerated([taint], tolerations):
                mask = mask & ~tainted
        return mask

    def _set_nodes(self, mask: Mask, nodes: Nodes, value: bool) -> None:
        self.assign(mask, nodes, value)
        self.version += 1
        self.set(self, "node_version", self.version)

    def _set(self, pod: Pod, node: int) -> None:
        previous, source = self._occupants[pod.index], self._node_by_pod[pod.index]
        if not pod.finished:
            if source != NOWHERE:
                self._charge(previous, source, -1)
            if pod.template is not previous.template:
                self.groups.exchange(previous, pod, self.snapshot.pods[pod.index])
                self.priority[pod.index] = priority = pod.template.priority or 0
                self.lowest_priority = min(self.lowest_priority, priority)
            if node != NOWHERE:
                self._charge(pod, node, 1)
            if self.measured:
                self.measured.charge(pod, source, -1.0)
                self.measured.charge(pod, node, 1.0)
        self._occupants[pod.index], self._node_by_pod[pod.index] = pod, node

    def _charge(self, pod: Pod, node: int, sign: int) -> None:
        for by_node, amount in self._charges(pod.template.demand, sign):
            by_node[node] += amount
        self._on_node[node] ^= {pod.index}
        self.groups.count(pod, node, sign)
        self._version_by_node[node] = self.version = self.version + 1

    def _list_charges(self, demand: Demand, sign: int) -> list[tuple[MutableSequence[float], float]]:
        """Return each running total, with what the coming or going of a pod adds to it."""
        taken = [(self.free[resource], -amount) for resource, amount in demand.requests.items()]
        totals = (*taken, *zip(self.load, demand.load, strict=True))
        return [(cells_of(by_node), float(sign * amount)) for by_node, amount in totals]

    def room_by_resource(self, demand: Demand) -> Iterator[tuple[str, Mask]]:
        for resource, amount in demand.requests.items():
            yield resource, self.free[resource] >= float(amount)

    def keep_those_with_room(self, nodes: Mask, demand: Demand) -> None:
        for free, amount in self._needs(demand):
            nodes &= free >= amount

    def _list_needs(self, demand: Demand) -> list[tuple[Floats, Floats]]:
        """numpy compares with an array sooner than with a number, which it has to convert each time."""
        return [(self.free[name], np.array(float(amount))) for name, amount in demand.requests.items()]

    def fitting(self, template: Template) -> Mask:
        """Return the nodes that a pod fits by the descheduler's test, which is laxer than the scheduler's."""
        nodes = self.nodes
        mask = nodes.eligible(template) & ~self.cordoned
        self.keep_those_with_room(mask, template.demand)
        for term in template.anti_affinity:
            rivals = self.nodes_of(self.pods.term_members(term))
            mask[rivals[nodes.domains(term.topology_key).labelled[rivals]]] = False
        return mask

    def fits_elsewhere(self, pod: Pod, among: Mask) -> bool:
        mask = self.fitting(pod.template) & among
        mask[pod.node] = False
        return bool(mask.any())

    def percent_used(self, resource: str) -> Floats:
        used = self.nodes.allocatable(resource) - self.free[resource]
        return self.nodes.percent_of_allocatable(resource, used)


class NodeTotals:
    """Sums over each node's pods, worked out again only for the nodes that have changed."""

    def __init__(self, cluster: Cluster, total: Callable[[Sequence[Pod]], float]) -> None:
        self._cluster, self._total = cluster, total
        self._values: Floats = np.zeros(cluster.nodes.count)
        self._versions = np.full(cluster.nodes.count, -1)

    def on(self, among: Mask) -> Floats:
        """Return a value for every node. Only those `among` are up to date."""
        cluster = self._cluster
        for node in (among & (cluster.changed_at > self._versions)).nonzero()[0].tolist():
            self._values[node], self._versions[node] = self._total(cluster.pods_on(node)), cluster.version
        return self._values
