"""Where the pods are, with running totals for each node, as a plan moves them about."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from app.planning.labels import PodIndex
from app.planning.model import NOWHERE, Demand, Pod, Snapshot, Template
from app.planning.nodes import Amounts, Indexes, Mask, NodeTable
from app.planning.workloads import Workloads

BASIC_RESOURCES = ("cpu", "memory", "pods")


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
        self.used: dict[str, Amounts] = defaultdict(lambda: np.zeros(self.nodes.count))
        self.scored: Amounts = np.zeros((2, self.nodes.count))  # CPU and memory, as scoring counts them
        self._add_up([pod for pod in snapshot.pods if pod.home != NOWHERE and not pod.finished])

    def _add_up(self, running: list[Pod]) -> None:
        homes: dict[int, list[int]] = defaultdict(list)
        demands: dict[int, Demand] = {}
        for pod in running:
            demand = pod.template.demand
            demands[id(demand)] = demand
            homes[id(demand)].append(pod.home)
        for identity, demand in demands.items():
            nodes = np.array(homes[identity])
            for resource, amount in demand.requests.items():
                np.add.at(self.used[resource], nodes, float(amount))
            np.add.at(self.scored[0], nodes, float(demand.scored_cpu))
            np.add.at(self.scored[1], nodes, float(demand.scored_memory))

    def node_of(self, pod: Pod) -> int:
        return self.location.item(pod.index)

    def nodes_of(self, members: Indexes) -> Indexes:
        """Return the node of each of these pods that is on one."""
        nodes = self.location[members]
        return nodes[nodes >= 0]

    def move(self, pod: Pod, node: int) -> None:
        """Put the pod on a node, or on `NOWHERE`. A replacement is the same pod in another place."""
        if not pod.finished:
            self._charge(pod.template.demand, self.node_of(pod), -1.0)
            self._charge(pod.template.demand, node, 1.0)
        self.location[pod.index] = node

    def _charge(self, demand: Demand, node: int, sign: float) -> None:
        if node != NOWHERE:
            for resource, amount in demand.requests.items():
                self.used[resource][node] += sign * amount
            self.scored[0, node] += sign * demand.scored_cpu
            self.scored[1, node] += sign * demand.scored_memory

    def room_by_resource(self, demand: Demand) -> Iterator[tuple[str, Mask]]:
        for resource, amount in demand.requests.items():
            yield resource, self.used[resource] + float(amount) <= self.nodes.allocatable(resource)

    def fitting(self, template: Template) -> Mask:
        """Return the nodes that a pod fits by the descheduler's test, which is laxer than the scheduler's."""
        nodes = self.nodes
        mask = nodes.suiting(template.node_rules) & nodes.tolerable(template.tolerations) & ~self.cordoned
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

    def percent_used(self, resource: str) -> Amounts:
        allocatable = self.nodes.allocatable(resource)
        share = np.divide(
            self.used[resource], allocatable, out=np.zeros(self.nodes.count), where=allocatable > 0
        )
        percent: Amounts = share * 100
        return percent
