"""The nodes to replace, what keeps some of them in any order, and the nodes that may take their place."""

import math
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from app.errors import InvalidInputError, shown
from app.kube.selectors import describe, matches
from app.planning.rotation.options import RotationOptions
from app.planning.simulation.actions import ROTATION, AddNode, Cordon, Evict
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.drain import in_few_waves, move_all
from app.planning.simulation.new_nodes import copies_of, of_type
from app.planning.simulation.nodes import why_never_freed
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import Node, Pod, Snapshot

_MOST_COPIES = 16  # for one node: each is declared in advance, and so slows every placement


class NodeBlocker(NamedTuple):
    blocker: Blocker
    pod: Pod | None = None


class RotatedPool:
    def __init__(self, snapshot: Snapshot, options: RotationOptions, now: datetime) -> None:
        self.options, selector = options, options.node_selector
        old = {place: node for place, node in enumerate(snapshot.nodes) if matches(selector, node.labels)}
        if not old:
            message = f"no node matches {shown(describe(selector))}; see kubectl get nodes --show-labels"
            raise InvalidInputError.at("nodeSelector", message)
        originals = {place: _originals(snapshot, node, options) for place, node in old.items()}
        new = list(copies_of(snapshot, [node for each in originals.values() for node in each]))
        places = iter(range(len(snapshot.nodes), len(snapshot.nodes) + len(new)))
        self.successors = {place: list(islice(places, len(each))) for place, each in originals.items()}
        self.simulation = Simulation(snapshot, options, now, nodes=new)
        self.skipped = {place: found for place in old if (found := self._blockers(place))}
        # The pods of the first node may have to move twice, and what it leaves over is room for the next.
        self.candidates = sorted(old.keys() - self.skipped, key=self._fullness)

    @property
    def most_successors(self) -> int:
        """It is more than one only for a smaller type."""
        return max((len(self.successors[node]) for node in self.candidates), default=1)

    def evictions(self, nodes: list[int]) -> list[Evict]:
        """Return those that empty the nodes as they now are."""
        evictions = [self.eviction(pod, node) for node in nodes for pod in self._pods(node)]
        return in_few_waves(self.simulation, evictions)

    def eviction(self, pod: Pod, node: int) -> Evict:
        reason = f"{self.simulation.cluster.snapshot.nodes[node].name} is being replaced"
        return Evict(pod, ROTATION, reason, must_move=True, for_node=node)

    def _pods(self, node: int) -> list[Pod]:
        pods = self.simulation.cluster.snapshot.pods
        return [pods[each.index] for each in self.simulation.residents(node)]

    def _fullness(self, node: int) -> tuple[float, ...]:
        return len(self._pods(node)), *self.simulation.cluster.load[:2, node].tolist(), node

    def _blockers(self, place: int) -> list[NodeBlocker]:
        """Return all that keeps the node, so that one round of remedies is enough."""
        simulation, kind = self.simulation, self.options.node_type
        node, pods = simulation.cluster.snapshot.nodes[place], self._pods(place)
        if blocker := why_never_freed(node):
            return [NodeBlocker(blocker)]
        own = [
            simulation.why_irreplaceable(place),
            None if simulation.cluster.snapshot.pods else Cause.NO_PODS_KNOWN(),
            Cause.NODE_NOT_READY() if pods and not node.ready else None,
            Cause.TYPE_NOT_SOLD(type=kind.name) if kind and not kind.is_sold_for(node) else None,
            self._why_too_small(self.successors[place][0]) if kind else None,
        ]
        found = [NodeBlocker(blocker) for blocker in own if blocker]
        of_pods = [NodeBlocker(blocker, pod) for pod in pods for blocker in simulation.pods.blockers(pod)]
        if found or not of_pods:
            return found + of_pods
        with simulation.trial():
            simulation.apply_all([Cordon(place, for_node=place), AddNode(self.successors[place][0])])
            others = [each for each in self.evictions([place]) if not simulation.pods.blocker(each.pod)]
            return of_pods + [NodeBlocker(why, pod) for pod, why in move_all(simulation, others).items()]

    def _why_too_small(self, new: int) -> Blocker | None:
        cluster = self.simulation.cluster
        with cluster.trial():
            self.simulation.apply(AddNode(new))
            lacking = next((name for name, free in cluster.free.items() if free[new] < 0), None)
        kind = cluster.snapshot.nodes[new].instance_type
        return Cause.TYPE_TOO_SMALL(resource=lacking, type=kind) if lacking else None


def _originals(snapshot: Snapshot, node: Node, options: RotationOptions) -> list[Node]:
    """One new node takes an old one's place. Of a smaller type, it may take several."""
    if not options.node_type:
        return [node]
    new = of_type(snapshot, node, options.node_type)
    sizes = new.allocatable
    ratio = max((size / sizes[name] for name, size in node.allocatable.items() if sizes.get(name)), default=1)
    # Pods do not divide evenly, and each new node has its own DaemonSet pods: hence one more.
    return [new] * (min(math.ceil(ratio) + 1, _MOST_COPIES) if ratio > 1 else 1)
