"""`survive`: losing a node or a zone must strand no more pods after the plan than it would today."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from app.planning.cluster.nodes import Mask
from app.planning.consolidation.options import Survive
from app.planning.simulation.actions import FailNode, Move
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import NOWHERE, ZONE, Pod
from app.planning.what_if.removals import replace_lost_pods


class Survival:
    """Make one before the first eviction."""

    def __init__(self, simulation: Simulation, survive: Survive) -> None:
        self._simulation, self._cluster = simulation, simulation.cluster
        self._survive = survive
        self.domains: dict[str, list[int]] = defaultdict(list)  # nodes without a zone count as one zone
        for place, node in enumerate(self._cluster.snapshot.nodes):
            self.domains[node.name if survive == "node" else node.labels.get(ZONE, "")].append(place)
        self.stranded_today = {name: self._stranded(nodes) for name, nodes in self.domains.items()}
        originals = self._cluster.snapshot.pods
        self._stranded_by_spread = {
            originals[pod.index].template
            for pods in (self.stranded_today.values() if survive == "zone" else ())
            for pod in pods
            if any(each.hard and each.topology_key == ZONE for each in pod.template.spreads)
        }

    def risky_nodes(self) -> Mask:
        """Return the nodes with a pod that could shift the risk. Without them, the spread keeps each zone."""
        cluster, spread = self._cluster, self._simulation.scheduler.filters.spread
        zone, risky = cluster.nodes.domains(ZONE).of_node, ~cluster.nodes.everywhere
        for pod in cluster.snapshot.pods:
            if pod.template in self._stranded_by_spread and pod.node != NOWHERE:
                with cluster.trial():
                    cluster.place(pod, NOWHERE)
                    allowed = np.all([passing for _, passing in spread.filters(pod.template)], axis=0)
                risky[pod.node] |= (zone[allowed] != zone[pod.node]).any()
        return risky

    def shifts_the_risk(self, move: Move) -> Blocker | None:
        """A pod that is spread over zones may be stranded with its zone, and so add to the new one's loss."""
        if move.pod.template not in self._stranded_by_spread:
            return None
        zone = self._cluster.nodes.domains(ZONE).of_node
        return Cause.CHANGES_ZONE() if (zone[move.targets] != zone[move.source]).any() else None

    def worse_losses(self, removed: Mask, standby: Sequence[int]) -> list[str]:
        """Return the zones, or the first node, whose loss does more harm without these emptied nodes."""
        with self._cluster.trial():
            for node in np.flatnonzero(removed).tolist():
                self._cluster.remove_node(node)
            for node in standby:
                self._cluster.uncordon(node)
            worse = (
                name
                for name, nodes in self.domains.items()
                if (staying := [node for node in nodes if not removed[node]])
                and len(self._stranded(staying)) > len(self.stranded_today[name])
            )
            return list(islice(worse, 1 if self._survive == "node" else None))

    def _stranded(self, nodes: list[int]) -> list[Pod]:
        """Return the pods that run nowhere after the nodes fail, those preempted by the others included."""
        cluster, scheduler = self._cluster, self._simulation.scheduler
        lost = [pod for node in nodes for pod in cluster.pods_on(node) if pod.is_movable]
        with cluster.trial():
            earlier = len(scheduler.preempted)
            self._simulation.apply_all(map(FailNode, nodes))
            replace_lost_pods(self._simulation, [cluster.snapshot.pods[pod.index] for pod in lost])
            lost += [victim for victim, _ in scheduler.preempted[earlier:] if not victim.terminating]
            return list({pod.index: pod for pod in lost if cluster.node_of(pod) == NOWHERE}.values())
