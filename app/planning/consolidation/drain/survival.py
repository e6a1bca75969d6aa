"""`survive`: losing a node or a zone must strand no more pods after the plan than it would today."""

from collections import defaultdict

import numpy as np

from app.planning.cluster.nodes import Mask
from app.planning.consolidation.drain.simulation import Simulation
from app.planning.consolidation.options import Survive
from app.planning.eviction.forecast import carry_out, predict
from app.planning.snapshot.model import NOWHERE, ZONE


class Survival:
    """Make one before the first eviction."""

    def __init__(self, simulation: Simulation, survive: Survive) -> None:
        self._simulation, self._cluster = simulation, simulation.cluster
        self.domains: dict[str, list[int]] = defaultdict(list)
        for place, node in enumerate(self._cluster.snapshot.nodes):
            if survive == "node":
                self.domains[node.name].append(place)
            else:
                zone = node.labels.get(ZONE)
                self.domains[f"the zone {zone}" if zone else "the nodes without a zone"].append(place)
        self.stranded_today = {name: self._stranded(nodes) for name, nodes in self.domains.items()}

    def objection(self, removed: Mask) -> str | None:
        """Say which loss would do more harm, once these emptied nodes are deleted."""
        cluster = self._cluster
        with cluster.trial():
            for node in np.flatnonzero(removed).tolist():
                cluster.remove_node(node)
            for name, nodes in self.domains.items():
                today = self.stranded_today[name]
                if (after := self._stranded([node for node in nodes if not removed[node]])) > today:
                    return f"Losing {name} would then strand {after} of the pods, against {today} today"
        return None

    def _stranded(self, nodes: list[int]) -> int:
        """Count the pods that run nowhere after the nodes fail, those preempted by the others included."""
        cluster, scheduler = self._cluster, self._simulation.scheduler
        replacements = self._simulation.evictor.replacements
        lost = [
            pod
            for node in nodes
            for pod in cluster.pods_on(node)
            if not (pod.terminating or pod.template.stays_with_node)
        ]
        self._simulation.placements += len(lost)
        with cluster.trial():
            earlier = len(scheduler.preempted)
            for node in nodes:
                cluster.fail_node(node)
            for pod in sorted(lost, key=lambda pod: (-(pod.template.priority or 0), pod.index)):
                original = cluster.snapshot.pods[pod.index]
                carry_out(scheduler, replacements, original, predict(scheduler, replacements, original))
            lost += [victim for victim, _ in scheduler.preempted[earlier:] if not victim.terminating]
            return len({pod.index for pod in lost if cluster.node_of(pod) == NOWHERE})
