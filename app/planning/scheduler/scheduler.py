"""Filter and score every node for one pod."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.kube.taints import CORDON, untolerated
from app.planning.cluster.nodes import Floats, Indexes, Mask, highest
from app.planning.cluster.state import Cluster
from app.planning.scheduler import reasons
from app.planning.scheduler.affinity import PodAffinity
from app.planning.scheduler.scores import (
    ImageScores,
    ResourceScores,
    Scoring,
    node_affinity_score,
    taint_score,
)
from app.planning.scheduler.spread import TopologySpread
from app.planning.snapshot.model import NOWHERE, Pod, Template


class Decision(NamedTuple):
    node: int  # NOWHERE if the pod stays Pending
    nodes: Indexes  # all that tie for the best score
    reason: str | None = None  # why it stays Pending


class Scheduler:
    def __init__(self, cluster: Cluster, scoring: Scoring) -> None:
        self.cluster = cluster
        self.affinity = PodAffinity(cluster)
        self._resources = ResourceScores(cluster, scoring)
        self._images = ImageScores(cluster.nodes)
        self._spread = TopologySpread(cluster)

    def not_modelled(self, template: Template) -> str | None:
        """Say why the real scheduler's decision for this pod cannot be predicted, if so."""
        if template.scheduler != "default-scheduler":
            return f"It is placed by {template.scheduler}, which is not modelled"
        if template.has_resource_claims:
            return "It has resource claims, whose allocation is not modelled"
        return None

    def decide(self, pod: Pod) -> Decision:
        """Choose a node for a pod that is on none."""
        best = self.best_nodes(pod.template)
        if not len(best):
            return Decision(NOWHERE, best, self.why_pending(pod.template))
        # In a tie, a replacement is at least as likely to leave its pod's node as to come back.
        return Decision(best.item(1 if best.item(0) == pod.home and len(best) > 1 else 0), best)

    def bind(self, pod: Pod, decision: Decision) -> None:
        self.cluster.place(pod, decision.node)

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
        for _, passing in self.filters(template):
            mask &= passing
        return mask.nonzero()[0]

    def scores(self, template: Template, feasible: Indexes) -> Floats:
        """Return weighted totals, less any part that is the same for every node."""
        nodes = self.cluster.nodes
        total = self._resources.score(template.demand, feasible)
        for weight, scores in (
            (3, taint_score(nodes, template, feasible)),
            (2, node_affinity_score(nodes, template, feasible)),
            (2, self._spread.score(template, feasible)),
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
        left = asked = self.cluster.present
        previous = None
        for reason, passing in self.filters(template):
            if not reason.plugin == previous == reasons.RESOURCES_PLUGIN:  # it reports every shortage
                asked = left
            counts[reason.message] += int(np.count_nonzero(asked & ~passing))
            left, previous = left & passing, reason.plugin
        parts = sorted(f"{count} {message}" for message, count in counts.items() if count)
        return f"0/{np.count_nonzero(self.cluster.present)} nodes are available: {', '.join(parts)}."

    def filters(self, template: Template) -> Iterator[tuple[reasons.Reason, Mask]]:
        """Yield the nodes that pass each filter, in the scheduler's order, with its reason for the others."""
        cluster, nodes = self.cluster, self.cluster.nodes
        if untolerated([CORDON], template.tolerations):
            yield reasons.UNSCHEDULABLE, ~cluster.cordoned
        yield reasons.TAINTS, nodes.passes_taint_filter(template.tolerations) & ~cluster.failed
        yield reasons.NODE_AFFINITY, nodes.matches_affinity(template.node_rules)
        if template.host_ports:
            yield reasons.PORTS, self._with_free_ports(template)
        for resource, room in cluster.room_by_resource(template.demand):
            yield reasons.shortage(resource), room
        for name in template.claims:
            claim = cluster.snapshot.claims.get((template.namespace, name))
            if claim and (terms := cluster.snapshot.volume_affinity.get(claim.volume_name)):
                yield reasons.VOLUME_AFFINITY, nodes.matching_any(terms)
        yield from self._spread.filters(template)
        yield from self.affinity.filters(template)

    def _with_free_ports(self, template: Template) -> Mask:
        free = self.cluster.nodes.everywhere.copy()
        for protocol, port, address in template.host_ports:
            for other, group in self.cluster.groups.listening[protocol, port].items():
                if not address or not other or address == other:
                    free[self.cluster.nodes_of(group.members)] = False
        return free
