"""Filter and score every node for one pod."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from app.planning.cluster.nodes import Amounts, Indexes, Mask, highest
from app.planning.cluster.state import Cluster
from app.planning.scheduler.affinity import PodAffinity
from app.planning.scheduler.scores import (
    ImageScores,
    ResourceScores,
    Scoring,
    node_affinity_score,
    taint_score,
)
from app.planning.scheduler.spread import spread_filters, spread_score
from app.planning.snapshot.model import Template

_SHORTAGES = ("Insufficient ", "Too many pods")


class Scheduler:
    def __init__(self, cluster: Cluster, scoring: Scoring) -> None:
        self.cluster = cluster
        self.affinity = PodAffinity(cluster)
        self._resources = ResourceScores(cluster, scoring)
        self._images = ImageScores(cluster.nodes)
        self._listeners: dict[tuple[str, int], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for template, pods in cluster.pods.replicas.items():
            for protocol, port, address in template.host_ports:
                self._listeners[protocol, port][address] += [pod.index for pod in pods if not pod.finished]

    def best_nodes(self, template: Template) -> Indexes:
        """Return the nodes with the top score, of which the real scheduler picks one at random."""
        feasible = self.feasible(template)
        if len(feasible) < 2:
            return feasible
        scores = self.scores(template, feasible)
        best: Indexes = feasible[scores == highest(scores)]
        return best

    def feasible(self, template: Template) -> Indexes:
        mask = self.cluster.nodes.everywhere.copy()
        for _, passing in self._filters(template):
            mask &= passing
        return mask.nonzero()[0]

    def scores(self, template: Template, feasible: Indexes) -> Amounts:
        """Return weighted totals, less any part that is the same for every node."""
        nodes = self.cluster.nodes
        total = self._resources.score(template.demand, feasible)
        for weight, scores in (
            (3, taint_score(nodes, template, feasible)),
            (2, node_affinity_score(nodes, template, feasible)),
            (2, spread_score(self.cluster, template, feasible)),
            (2, self.affinity.score(template, feasible)),
            (1, self._images.score(template, feasible)),
        ):
            if scores is not None:
                scores *= weight
                total += scores
        return total

    def why_pending(self, template: Template) -> str:
        """Word it as the scheduler's event does: a node counts under the first plugin that refuses it."""
        counts: Counter[str] = Counter()
        left = asked = self.cluster.nodes.everywhere
        after_shortage = False
        for reason, passing in self._filters(template):
            is_shortage = reason.startswith(_SHORTAGES)
            if not (is_shortage and after_shortage):  # one plugin reports all of a node's shortages
                asked = left
            counts[reason] += int(np.count_nonzero(asked & ~passing))
            left, after_shortage = left & passing, is_shortage
        reasons = sorted(f"{count} {reason}" for reason, count in counts.items() if count)
        return f"0/{self.cluster.nodes.count} nodes are available: {', '.join(reasons)}."

    def _filters(self, template: Template) -> Iterator[tuple[str, Mask]]:
        """Yield the nodes that pass each filter, in the scheduler's order, with its words for the others."""
        cluster, nodes = self.cluster, self.cluster.nodes
        welcoming, ignores_cordons = nodes.welcoming(template.tolerations)
        if not ignores_cordons:
            yield "node(s) were unschedulable", ~cluster.cordoned
        yield "node(s) had untolerated taint(s)", welcoming
        yield "node(s) didn't match Pod's node affinity/selector", nodes.suiting(template.node_rules)
        if template.host_ports:
            yield (
                "node(s) didn't have free ports for the requested pod ports",
                self._with_free_ports(template),
            )
        for resource, room in cluster.room_by_resource(template.demand):
            yield "Too many pods" if resource == "pods" else f"Insufficient {resource}", room
        for name in template.claims:
            claim = cluster.snapshot.claims.get((template.namespace, name))
            if claim and (terms := cluster.snapshot.volume_affinity.get(claim.volume_name)):
                yield "node(s) didn't match PersistentVolume's node affinity", nodes.matching_any(terms)
        if template.spreads:
            yield from spread_filters(cluster, template)
        yield from self.affinity.filters(template)

    def _with_free_ports(self, template: Template) -> Mask:
        free = self.cluster.nodes.everywhere.copy()
        for protocol, port, address in template.host_ports:
            for other, pods in self._listeners[protocol, port].items():
                if not address or not other or address == other:
                    free[self.cluster.nodes_of(np.array(pods, dtype=np.intp))] = False
        return free
