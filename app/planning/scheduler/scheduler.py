"""Choose a node for a pod, in its turn among the pods that are already waiting."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
from msgspec import Struct

from app.planning.cluster.nodes import Indexes, Points, highest
from app.planning.cluster.state import Cluster, replacement_of
from app.planning.scheduler.filters import Filters
from app.planning.scheduler.preemption import Preemption
from app.planning.scheduler.queue import Queue
from app.planning.scheduler.scores import Scores, Scoring
from app.planning.snapshot.model import NOWHERE, Pod, Template

_NO_NODES: Indexes = np.zeros(0, dtype=np.intp)
_SMALLEST_SAMPLE = 100  # this and the formula below are the scheduler's


class Decision(Struct, frozen=True, eq=False):
    node: int  # NOWHERE if the pod stays Pending
    nodes: Indexes = _NO_NODES  # all that the scheduler might choose
    feasible: Indexes = _NO_NODES  # all that it chose from
    reason: str | None = None  # why it stays Pending
    victims: tuple[Pod, ...] = ()  # those that it preempts on `node`


UNPLACED = Decision(NOWHERE)


def sample_size(nodes: int) -> int:
    """Return how many feasible nodes the stock scheduler looks for before it stops and scores them."""
    return max(_SMALLEST_SAMPLE, nodes * max(5, 50 - nodes // 125) // 100)


class TieBreaker:
    """Decides what the real scheduler leaves to chance. This one makes the forecasts."""

    def sample(self, feasible: Indexes) -> Indexes:
        """Return the nodes that are scored."""
        return feasible

    def pick(self, decision: Decision) -> int:
        """Choose among several `nodes`. Victims are known only for the decision's own."""
        return decision.node


class Scheduler:
    def __init__(self, cluster: Cluster, scoring: Scoring) -> None:
        self.cluster, self.scoring = cluster, scoring
        self.filters = Filters(cluster)
        self._ties = TieBreaker()
        self._scores = cache(partial(Scores, cluster, self.filters))
        self.preemption = Preemption(cluster, self.filters)
        self.queue = Queue(cluster, self.filters, self.preemption)
        self.preempted: list[tuple[Pod, Pod]] = []  # each victim, with the pod that it made way for
        self.pending = [pod for pod in cluster.snapshot.pods if _is_pending(pod)]
        self.placed_at_start: set[Pod] = set()
        self.not_modelled = cache(self._why_not_modelled)
        self._has_started = False

    def start(self) -> None:
        """Place the waiting pods that fit. The first time, the snapshot's Pending pods join the queue."""
        if self._has_started:
            self.run_queue()
            return
        self.cluster.set(self, "_has_started", True)
        for pod in sorted(self.pending, key=_queue_order):
            if not (self.why_not_queued(pod) or self._hold_nominated_room(pod)):
                self.queue.add(pod)
        self.run_queue()
        self.cluster.set(
            self, "placed_at_start", {pod for pod in self.pending if self.node_of(pod) != NOWHERE}
        )

    @contextmanager
    def breaking_ties(self, ties: TieBreaker) -> Iterator[None]:
        usual, self._ties = self._ties, ties
        yield
        self._ties = usual

    def node_of(self, pod: Pod) -> int:
        """Return the node that a pod runs on. One that only holds room on its nominated node has none."""
        return NOWHERE if pod in self.queue else self.cluster.node_of(pod)

    def _why_not_modelled(self, template: Template) -> str | None:
        """Say why the real scheduler's decision for this pod cannot be predicted, if so."""
        if template.scheduler != "default-scheduler":
            return f"It is placed by {template.scheduler}, which is not modelled"
        if template.has_resource_claims:
            return "It has resource claims, whose allocation is not modelled"
        snapshot = self.cluster.snapshot
        if served := snapshot.dra_resources.intersection(template.demand.requests):
            return f"Its {min(served)} may come from a DeviceClass, whose allocation is not modelled"
        if name := template.pod_group:
            group = snapshot.objects.get("PodGroup", template.namespace, name)
            if group is None:
                return f"It is scheduled with the PodGroup {name}, which is not in the snapshot"
            if group.spec.scheduling_constraints or group.spec.parent_composite_pod_group_name:
                return f"Its PodGroup {name} has constraints or a parent, which are not modelled"
        return self.filters.volumes.not_modelled(template)

    def why_not_queued(self, pod: Pod) -> str | None:
        """Say why a pod that has no node does not compete for one here, if so."""
        if pod.template.gated:
            return "Scheduling is blocked due to non-empty scheduling gates"
        if name := self.filters.volumes.missing_claim(pod.template):
            return f'persistentvolumeclaim "{name}" not found'
        return self.not_modelled(pod.template)

    def decide(self, pod: Pod) -> Decision:
        self.take_turn(pod)
        return self.choose(pod)

    def take_turn(self, pod: Pod) -> None:
        """The waiting pods of a new pod's priority or more come before it."""
        self.queue.remove(pod)
        self.run_queue(pod.template.priority or 0)

    def bind(self, pod: Pod, decision: Decision) -> None:
        """Carry a decision out, and let the waiting pods have the room that is left."""
        self._apply(pod, decision)
        self.run_queue()

    def run_queue(self, least_priority: float = -math.inf) -> None:
        while pod := self.queue.next(least_priority):
            if pod.template.pod_group and self._gang_lacks(pod.template) > 1:
                self._place_gang(pod.template)
                continue
            decision = self.choose(pod)
            if decision.node == NOWHERE:
                self.queue.park(pod.template)
            else:
                self._apply(pod, decision)

    def choose(self, pod: Pod) -> Decision:
        """Choose a node as the cluster stands, and change nothing."""
        template = pod.template
        if template.pod_group and pod in self.queue and (lacking := self._gang_lacks(template)) > 1:
            reason = f"Its PodGroup {template.pod_group} needs {lacking} more pods to fit at once"
            return Decision(NOWHERE, reason=reason)
        return self._choose_alone(pod)

    def _choose_alone(self, pod: Pod) -> Decision:
        template = pod.template
        if pod.nominated_node and self.cluster.node_of(pod) != NOWHERE:
            with self.cluster.trial():
                self.cluster.place(pod, NOWHERE)  # the room that it holds is not in its own way
                return self._choose_alone(pod)
        feasible = self.feasible(template)
        if len(feasible):
            best = self.best_of(template, feasible)
            # In a tie, a replacement is at least as likely to leave its pod's node as to come back.
            decision = Decision(
                best.item(1 if best.item(0) == pod.node and len(best) > 1 else 0), best, feasible
            )
        elif candidates := self.preemption.best_candidates(template):
            nodes = np.array([each.node for each in candidates])
            decision = Decision(candidates[0].node, nodes, victims=candidates[0].victims)
        else:
            return Decision(NOWHERE, reason=self.filters.why_pending(template))
        has_volumes = template.claims or template.ephemeral_claims
        if has_volumes and (reason := self.filters.volumes.why_not_attached(template, decision.nodes)):
            return Decision(NOWHERE, reason=reason)
        return decision

    def best_of(self, template: Template, feasible: Indexes) -> Indexes:
        """Return the nodes with the top score, of which the real scheduler picks one at random."""
        if len(feasible) < 2:
            return feasible
        scores = self.scores(template, feasible := self._ties.sample(feasible))
        return feasible.compress(scores == highest(scores))

    def feasible(self, template: Template) -> Indexes:
        return self.filters.passing(template).nonzero()[0]

    def scores(self, template: Template, feasible: Indexes) -> Points:
        return self._scores(self.scoring).total(template, feasible)

    def _apply(self, pod: Pod, decision: Decision) -> None:
        cluster = self.cluster
        self.queue.remove(pod)
        for victim in decision.victims:
            cluster.place(victim, NOWHERE)
            cluster.append(self.preempted, (victim, pod))
            template = victim.template
            if template.owners and victim.is_movable and victim not in self.queue:
                self.queue.add(replacement_of(victim, template.as_specified or template))
        cluster.place(pod, self._ties.pick(decision) if len(decision.nodes) > 1 else decision.node)

    def _gang_lacks(self, template: Template) -> int:
        """Count the pods that have yet to get a node before its PodGroup reaches its minCount."""
        placed = sum(self.node_of(pod) != NOWHERE for pod in self.queue.group_of(template))
        return self.cluster.snapshot.gang_size(template) - placed

    def _place_gang(self, template: Template) -> None:
        """Place enough of a gang's waiting pods, or none. How a gang preempts is not modelled."""
        waiting = self.queue.waiting(self.queue.group_of(template))
        with self.cluster.trial() as trial:
            for pod in waiting:
                if (decision := self._choose_alone(pod)).node != NOWHERE and not decision.victims:
                    self._apply(pod, decision)
            if self._gang_lacks(template) <= 0:
                trial.keep()
        if not trial.kept:
            for each in dict.fromkeys(pod.template for pod in waiting):
                self.queue.park(each)

    def _hold_nominated_room(self, pod: Pod) -> bool:
        """A nominated pod holds its room on the node. Tell whether it runs there once its victims go."""
        cluster = self.cluster
        if (node := cluster.nodes.index.get(pod.nominated_node)) is None or cluster.failed[node]:
            return False
        with cluster.trial():
            for other in cluster.pods_on(node):
                if other.terminating:
                    cluster.place(other, NOWHERE)
            fits = bool(self.filters.passing(pod.template)[node])
        cluster.place(pod, node)
        return fits


def _is_pending(pod: Pod) -> bool:
    return pod.active and not pod.node_name


def _queue_order(pod: Pod) -> tuple[int, float]:
    return -(pod.template.priority or 0), pod.created.timestamp() if pod.created else math.inf
