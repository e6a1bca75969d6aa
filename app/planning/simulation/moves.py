"""May this pod land there? These rules judge a move by its prediction."""

from app.planning.cluster.nodes import Mask
from app.planning.replacement.replacements import Replacements
from app.planning.scheduler.scheduler import Scheduler
from app.planning.simulation.actions import Evict, Move
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.forecast import Prediction, blocker_of
from app.planning.simulation.pods import PodRules
from app.planning.simulation.reserves import Reserves
from app.planning.simulation.targets import Targets


class MoveRules:
    def __init__(
        self,
        scheduler: Scheduler,
        replacements: Replacements,
        pods: PodRules,
        targets: Targets,
        reserves: Reserves | None,
        leaving: Mask,
    ) -> None:
        self._scheduler, self._cluster, self._replacements = scheduler, scheduler.cluster, replacements
        self._pods, self._targets, self._reserves, self._leaving = pods, targets, reserves, leaving

    def judge(self, action: Evict, source: int, prediction: Prediction, with_aim: bool) -> Blocker | None:
        """The scheduler breaks ties at random, so a move has to be good on every node that ties."""
        pod, obstacle, nodes = action.pod, prediction.obstacle, self._cluster.snapshot.nodes
        if obstacle and not pod.active:
            return Cause.STAYS_PUT(detail=obstacle.reason) if action.must_move else None
        if obstacle:
            is_surge = self._pods.must_surge(pod)
            return Cause.CANNOT_SURGE(detail=obstacle.reason) if is_surge else blocker_of(obstacle)
        targets = prediction.targets
        may_return = action.must_move and source in targets.tolist()
        if may_return and self._replacements.of(pod).spec.node_name:
            return Cause.RETURNS_BY_NAME(node=nodes[source].name)
        if may_return and self._leaving[source] and self._cluster.cordoned[source]:
            return Cause.IGNORES_CORDON(node=nodes[source].name)
        if may_return and prediction.decision.node == source:
            return Cause.RETURNS(node=nodes[source].name)
        move = Move(
            pod,
            source,
            targets[targets != source] if may_return else targets,
            prediction.replacement.template,
        )
        if blocker := self._targets.unsuitable(move) or self._targets.overloaded(move) or self._refills(move):
            return blocker
        if not action.must_move:
            return None
        if blocker := (action.aim(move) if with_aim and action.aim else None) or self._breaks_rule(
            action, move
        ):
            return blocker
        if may_return:
            is_tie = source in prediction.decision.nodes
            return (Cause.TIES_WITH_OWN if is_tie else Cause.RACES_WITH_OWN)(node=nodes[source].name)
        return None

    def _breaks_rule(self, action: Evict, move: Move) -> Blocker | None:
        if not action.leads and (blocker := self.breaks_affinity(move)):
            return blocker
        if blocker := self._targets.overfilled(move):
            return blocker
        if self._reserves and action.for_node is not None:
            return self._reserves.narrows_spread(move, self._leaving)
        return None

    def _refills(self, move: Move) -> Blocker | None:
        refilled = self._leaving.take(move.targets)
        if not refilled.item(place := refilled.argmax()) or move.template.stays_with_node:
            return None
        node = move.targets.item(place)
        cause = Cause.IGNORES_CORDON if self._cluster.cordoned[node] else Cause.REFILLS
        return cause(node=self._cluster.snapshot.nodes[node].name)

    def breaks_affinity(self, move: Move) -> Blocker | None:
        key = self._scheduler.filters.affinity.left_unmet(move.pod, move.source, move.targets)
        return Cause.BREAKS_AFFINITY(key=key) if key else None
