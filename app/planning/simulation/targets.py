"""The scheduler may choose a node on which the replacement would not keep running, or that is too full."""

import numpy as np

from app.kube.taints import untolerated
from app.planning.cluster.measured import LOAD_CEILING, levels
from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.replacement.replacements import Replacements
from app.planning.scheduler.scheduler import Scheduler
from app.planning.simulation.actions import Move
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.snapshot.model import NOWHERE, Node, Template

FILLED_RESOURCES = ("cpu", "memory")  # those that maxFill applies to
_PLATFORM_LABELS = ("kubernetes.io/os", "kubernetes.io/arch")


class Targets:
    def __init__(self, scheduler: Scheduler, replacements: Replacements, max_fill: int) -> None:
        self.max_fill, cluster = max_fill, scheduler.cluster
        filled = FILLED_RESOURCES if max_fill < 100 else ()
        self._headroom = {name: headroom(cluster.nodes.allocatable(name), max_fill) for name in filled}
        self._cluster, self._replacements, self._nodes = cluster, replacements, cluster.snapshot.nodes
        self._unusual: Mask = ~cluster.nodes.ready | np.array(
            [
                node.is_virtual
                or node.terminating
                or (node.price is not None and node.is_spot)
                or any(t.effect == "NoExecute" for t in node.taints)
                for node in self._nodes
            ]
        )
        self._mixed_labels = [key for key in _PLATFORM_LABELS if len(cluster.nodes.domains(key).names) > 2]
        self._lacking_driver = scheduler.filters.volumes.lacking_driver

    def unsuitable(self, move: Move) -> Blocker | None:
        """Judge the nodes by what they are, which no move changes."""
        for node in move.targets[self._unusual[move.targets]]:
            if blocker := self._check_node(move, self._nodes[node]):
                return blocker
        for key in self._mixed_labels:
            if blocker := self._check_platform(move, key):
                return blocker
        return self._check_drivers(move) if move.template.claims else None

    def overloaded(self, move: Move) -> Blocker | None:
        """A node may have room by requests, but not by what is measured."""
        if (measured := self._cluster.measured) is None:
            return None
        targets = move.targets[move.targets != move.source]
        for measure, percents in levels(self._cluster.nodes, measured, move.pod, targets):
            if len(over := (percents.round(6) > LOAD_CEILING).nonzero()[0]):
                name, percent = self._nodes[targets[over[0]]].name, round(percents.item(over[0]), 1)
                return Cause.OVERLOADS(measure=measure, node=name, percent=percent, ceiling=LOAD_CEILING)
        return None

    def overfilled(self, move: Move) -> Blocker | None:
        for name, kept in self._headroom.items():
            left = self._cluster.free[name][move.targets] - move.template.demand.requests.get(name, 0)
            if (over := left < kept[move.targets]).any():
                node = self._nodes[move.targets[over.argmax()]].name
                return Cause.OVERFILLS(node=node, percent=self.max_fill, resource=name)
        return None

    def slots(self, template: Template, nodes: Indexes) -> float:
        """Count how many pods of this size the nodes have room for, within maxFill."""
        fitting = [
            (self._cluster.free[name] - self._headroom.get(name, 0)).take(nodes) / amount
            for name, amount in template.demand.requests.items()
        ]
        return float(np.floor(np.min(fitting, axis=0)).clip(0).sum())

    def _check_drivers(self, move: Move) -> Blocker | None:
        """The scheduler binds a pod even to a node that lacks its volume's CSI driver."""
        snapshot = self._cluster.snapshot
        for name in move.template.claims:
            claim = snapshot.claims.get((move.template.namespace, name))
            volume = snapshot.objects.get("PersistentVolume", "", claim.volume_name) if claim else None
            if volume and volume.spec.csi:
                lacking = self._lacking_driver(driver := volume.spec.csi.driver)
                if not lacking[move.source] and len(nodes := move.targets[lacking[move.targets]]):
                    return Cause.TARGET_DRIVER(node=self._nodes[nodes[0]].name, driver=driver)
        return None

    def _check_node(self, move: Move, node: Node) -> Blocker | None:
        if not node.ready:
            return Cause.TARGET_NOT_READY(node=node.name)
        if node.terminating:
            return Cause.TARGET_DELETED(node=node.name)
        if node.is_virtual and not self._nodes[move.source].is_virtual:
            return Cause.TARGET_VIRTUAL(node=node.name)
        if node.price is not None and node.is_spot and not self._nodes[move.source].is_spot:
            return Cause.TARGET_SPOT(node=node.name)
        tolerations = self._replacements.of(move.pod).spec.tolerations
        for taint in untolerated(node.taints, tuple(each for each in tolerations if each.seconds is None)):
            if taint.effect == "NoExecute" and node is not self._nodes[move.source]:
                return Cause.TARGET_EVICTS(node=node.name, taint=str(taint))
        return None

    def _check_platform(self, move: Move, key: str) -> Blocker | None:
        """An image is known to run on the platforms that its pod names, or where a replica runs it."""
        if _selects_by(move.template, key):
            return None
        domains = self._cluster.nodes.domains(key)
        own = domains.of_node.item(move.source)
        proven = {own, 0}  # domain 0 holds the nodes without the label
        if own == 0 or proven.issuperset(domains.of_node[move.targets].tolist()):
            return None
        peers = self._replacements.ready_peers(move.pod, move.template.images)
        proven.update(domains.of_node.item(peer.node) for peer in peers if peer.node != NOWHERE)
        for node in move.targets:
            if (domain := domains.of_node.item(node)) not in proven:
                return Cause.TARGET_PLATFORM(
                    node=self._nodes[node].name, label=f"{key}={domains.names[domain]}"
                )
        return None


def headroom(allocatable: Floats, max_fill: int) -> Floats:
    """Return how much of each node has to stay free, in whole units."""
    return np.ceil(allocatable * (100 - max_fill) / 100)


def _selects_by(template: Template, key: str) -> bool:
    rules = template.node_rules
    selectors = (rules.selector, *(term.labels for term in rules.required or ()))
    return any(requirement.key == key for selector in selectors for requirement in selector)
