"""A cluster with its scheduler, and the actions that have been taken in it, under one journal."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from app.planning.cluster.nodes import Mask
from app.planning.cluster.state import Cluster
from app.planning.cluster.utilization import default_usage
from app.planning.options import SafetyOptions
from app.planning.replacement.replacements import Replacements
from app.planning.scheduler.scheduler import Decision, Scheduler
from app.planning.simulation import new_nodes
from app.planning.simulation.actions import (
    ROTATION,
    Action,
    AddNode,
    AddPods,
    Cordon,
    Evict,
    FailNode,
    Move,
    RemoveNode,
    SchedulePending,
    Uncordon,
)
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.budgets import Budgets, Refunds
from app.planning.simulation.forecast import Forecast, Prediction, predict, predict_surge
from app.planning.simulation.moves import MoveRules
from app.planning.simulation.nodes import arrival, why_irreplaceable, why_kept
from app.planning.simulation.pods import PodRules
from app.planning.simulation.reserves import Reserves
from app.planning.simulation.targets import Targets
from app.planning.snapshot.model import NOWHERE, Node, Pod, Snapshot


class Step(Struct, eq=False, gc=False):
    """An action as it was taken. An eviction has the node that its pod left, and perhaps a forecast."""

    action: Action
    source: int = NOWHERE
    forecast: Forecast | None = None


class Simulation:
    """A safe one refuses an action that could do harm. A plain one takes it, and forecasts the harm."""

    def __init__(
        self,
        snapshot: Snapshot,
        options: SafetyOptions,
        now: datetime,
        *,
        safe: bool = True,
        chooses_nodes: bool = False,
        max_fill: int = 100,
        refunds: Refunds = "unready",
        nodes: Sequence[Node] = (),
        namespaces: Iterable[str] = (),
    ) -> None:
        """`nodes` may be added later, and so may pods in `namespaces`. `refunds` is for a plain plan."""
        self.options, self.now, self.safe = options, now, safe
        self.cluster = cluster = Cluster(new_nodes.with_nodes(snapshot, nodes), namespaces)
        self.usage_at_start = default_usage(cluster)
        self._daemons = new_nodes.declare_daemons(cluster)
        for node in self._daemons:
            cluster.remove_node(node)
        self.scheduler = scheduler = Scheduler(cluster, options.scoring or "LeastAllocated")
        self.replacements = replacements = Replacements(cluster)
        self.budgets = Budgets(cluster, "never" if safe else refunds)
        self.pods = PodRules(scheduler, replacements, self.budgets, options, now)
        self.targets = Targets(scheduler, replacements, max_fill)
        self.reserves = Reserves(scheduler, replacements, now, options.keep_spread) if chooses_nodes else None
        self.leaving: Mask = ~cluster.nodes.everywhere  # nodes on which nothing may land
        self._moves = MoveRules(scheduler, replacements, self.pods, self.targets, self.reserves, self.leaving)
        self.steps: list[Step] = []
        self.trial = cluster.trial
        # No trial undoes these.
        self.blocked: dict[Pod, tuple[Evict, Blocker]] = {}
        self.kept: dict[int, Blocker] = {}  # emptied nodes that cannot be given up
        self.placements = 0  # the measure of work done
        if safe:
            cluster.keep_history()

    def evictions(self) -> Iterator[tuple[Evict, Step]]:
        return ((step.action, step) for step in self.steps if isinstance(step.action, Evict))

    def removed_nodes(self) -> list[int]:
        return [step.action.node for step in self.steps if isinstance(step.action, RemoveNode)]

    def block(self, eviction: Evict, blocker: Blocker) -> None:
        """A pod is listed under the first strategy that wanted it, with its latest blocker."""
        first, _ = self.blocked.get(eviction.pod, (eviction, blocker))
        if (first.strategy, first.profile) == (eviction.strategy, eviction.profile):
            self.blocked[eviction.pod] = eviction, blocker

    def apply(self, action: Action, *, with_aim: bool = True) -> Blocker | None:
        """Take the action, or say why not and change nothing."""
        if isinstance(action, Evict):
            if action.for_node is not None and action.for_node != action.pod.node:
                return self._evict_again(action)
            if self.safe and not action.is_lost:
                # Any preemption blocks the move, so it does not matter which would do the least harm.
                self.scheduler.preemption.takes_first_candidate = True
                blocker = self.pods.blocker(action.pod) or self._evict_safely(action, with_aim)
                self.scheduler.preemption.takes_first_candidate = False
                return blocker
            self._evict(action)
        elif isinstance(action, RemoveNode) and action.at_once:
            return self._remove_at_once(action)
        elif isinstance(action, SchedulePending) and action.awaited:
            return self._schedule_awaited(action)
        else:
            self._change(action)
            self.cluster.append(self.steps, Step(action))
        return None

    def apply_all(self, actions: Iterable[Action]) -> dict[Action, Blocker]:
        """Take each action that can be taken. Return the others."""
        return {action: blocker for action in actions if (blocker := self.apply(action))}

    def repeat(self, steps: Iterable[Step]) -> None:
        """Take steps again from the state in which they were first taken, without judging them."""
        for step in steps:
            action, forecast = step.action, step.forecast
            if not (isinstance(action, Evict) and forecast) or action.is_lost:
                self.apply(action)
                continue
            self.cluster.place(action.pod, NOWHERE)
            if forecast.node != NOWHERE:
                self.scheduler.take_turn(forecast.replacement)
            self._land(action.pod, forecast.replacement, Decision(forecast.node))
            self.cluster.append(self.steps, step)

    def why_kept(self, node: int, stranded: Iterable[Pod] = ()) -> Blocker | None:
        """Say why the node cannot be given up as it now is."""
        if pod := self.resident(node):
            return Cause.NOT_EMPTY(node=self.cluster.snapshot.nodes[node].name, pod=pod.key)
        return why_kept(self.scheduler, node, self.now, stranded)

    def why_irreplaceable(self, node: int) -> Blocker | None:
        """Say why the node cannot go even when it is empty and another takes its place."""
        return why_irreplaceable(self.scheduler, node, self.now)

    def give_up_emptied(self, also: Iterable[int] = ()) -> None:
        """Remove each node that the plan has emptied, or note in `kept` why it cannot go.

        `also` are nodes that count even if they were empty already.
        """
        moved = [(each.pod, step) for each, step in self.evictions() if not each.pod.finished]
        left = {step.source for pod, step in moved if step.forecast and not pod.template.stays_with_node}
        harms, stranded = {}, []
        for pod, step in moved:
            if (forecast := step.forecast) and pod.is_movable:
                if forecast.victims or forecast.node == NOWHERE:
                    harm = "preempts other pods" if forecast.victims else "is not known to run again"
                    harms[step.source] = Cause.HARMFUL(pod=pod.key, node=pod.node_name, harm=harm)
                stranded += [forecast.replacement] * (forecast.outcome == "pending")
        closed = {NOWHERE, *np.flatnonzero(self.cluster.failed).tolist(), *self.removed_nodes()}
        for node in sorted({*left, *also} - closed):
            if self.resident(node):
                continue
            if blocker := harms.get(node) or self.why_kept(node, stranded):
                self.kept[node] = blocker
            else:
                self.apply(RemoveNode(node))

    def resident(self, node: int) -> Pod | None:
        return next(self.residents(node), None)

    def residents(self, node: int) -> Iterator[Pod]:
        """Yield the pods that keep the node from being empty. `why_kept` judges those that were Pending."""
        return (pod for pod in self.cluster.pods_on(node) if pod.node_name and pod.is_movable)

    def unmet(self) -> dict[Action, Blocker]:
        """Judge what shows only after the last action: that followers have followed, and nodes can go."""
        found: dict[Action, Blocker] = {}
        removals: dict[int, RemoveNode] = {}
        for step in self.steps:
            action, blocker = step.action, None
            if isinstance(action, RemoveNode) and not action.at_once:
                removals[action.node], blocker = action, self.why_kept(action.node)
            elif isinstance(action, Evict) and action.leads:
                blocker = self.left_followers(action.pod, step.source)
            if blocker:
                found[action] = blocker
        if self.reserves and removals and not found:
            leaving = np.isin(np.arange(self.cluster.nodes.count), list(removals))
            return {removals[node]: blocker for node, blocker in self.reserves.shortfalls(leaving).items()}
        return found

    def left_followers(self, pod: Pod, source: int) -> Blocker | None:
        """Say whether a pod that has moved has left behind one that needs it."""
        return self._moves.breaks_affinity(
            Move(pod, source, np.array([self.cluster.node_of(pod)]), pod.template)
        )

    def _change(self, action: Action) -> None:
        cluster, scheduler = self.cluster, self.scheduler
        match action:
            case Cordon(node):
                cluster.cordon(node)
                if action.for_node == node:
                    cluster.assign(self.leaving, node, True)
            case Uncordon(node):
                cluster.uncordon(node)
                cluster.assign(self.leaving, node, False)
            case RemoveNode(node):
                cluster.assign(self.leaving, node, True)
                if action.at_once:
                    cluster.remove_node(node)
            case FailNode(node):
                cluster.fail_node(node)
            case AddNode(node):
                cluster.add_node(node)
                for pod in self._daemons[node]:
                    cluster.place(pod, node)
            case AddPods(pods):
                for pod, example in pods:
                    self.replacements.charge(example)
                    if not scheduler.why_not_queued(pod):
                        scheduler.queue.add(pod)
                scheduler.run_queue()
            case SchedulePending():
                scheduler.start()
                self._retry_replacements()
                if self.safe:
                    self._count_losses()
                if self.reserves:
                    self.reserves.survey()

    def _count_losses(self) -> None:
        """No wave can count on a pod that a failure or a preemption has left without a node."""
        pods = self.cluster.snapshot.pods
        victims = (pods[pod.index] for pod, _ in self.scheduler.preempted if pod.node_name)
        for pod in (*(each.pod for each, _ in self.evictions() if each.is_lost), *victims):
            if self.cluster.node_of(pod) == NOWHERE:
                self.budgets.lose(pod)
                self.pods.lose(pod)

    def _schedule_awaited(self, action: SchedulePending) -> Blocker | None:
        with self.trial() as trial:
            self._change(action)
            for pod in action.awaited:
                if self.scheduler.node_of(pod) == NOWHERE:
                    return Cause.PENDS(detail=f"{pod.key} would stay Pending")
            self.cluster.append(self.steps, Step(action))
            trial.keep()
        return None

    def _remove_at_once(self, action: RemoveNode) -> Blocker | None:
        node, snapshot = action.node, self.cluster.snapshot
        name = snapshot.nodes[node].name
        with self.trial() as trial:
            for pod in self.residents(node):
                again = Evict(
                    snapshot.pods[pod.index],
                    ROTATION,
                    f"{name} is being replaced",
                    must_move=True,
                    for_node=node,
                )
                if pod.node == node or self.apply(again):
                    return Cause.NOT_EMPTY(node=name, pod=pod.key)
            if pod_without_node := arrival(self.cluster, node):
                return Cause.NEEDED_BY_PENDING(pod=pod_without_node.key, node=name)
            if blocker := self.why_irreplaceable(node):
                return blocker
            self._change(action)
            self.cluster.append(self.steps, Step(action))
            trial.keep()
        return None

    def _evict_again(self, action: Evict) -> Blocker | None:
        """Other ties may have sent the replacement elsewhere, and there is then nothing to do."""
        if self.cluster.node_of(action.pod) != action.for_node:
            return None
        # An opt-out that holds a duration starts afresh with the replacement.
        if annotation := action.pod.template.annotations.opt_out(0):
            return Cause.OPTED_OUT(annotation=annotation)
        return self.pods.blocker(action.pod) or self._evict_safely(action, with_aim=False)

    def _evict(self, action: Evict) -> None:
        pod, source = action.pod, self.cluster.node_of(action.pod)
        # A pod that has been preempted is still the one that the plan names, wherever its replacement is.
        if source == NOWHERE or (pod.node != NOWHERE and not action.is_lost):
            source = pod.node
        self.cluster.place(pod, NOWHERE)
        self.placements += 1
        prediction = predict(self.scheduler, self.replacements, pod, source)
        self._land(pod, prediction.replacement, prediction.decision)
        self.cluster.append(self.steps, Step(action, source, prediction.forecast(source)))

    def _evict_safely(self, action: Evict, with_aim: bool) -> Blocker | None:
        pod, cluster, scheduler = action.pod, self.cluster, self.scheduler
        source, preempted = cluster.node_of(pod), len(scheduler.preempted)
        if source == NOWHERE != pod.node and pod.active:
            return Cause.STAYS_PUT(detail="It has been preempted already")
        self.placements += 1
        with cluster.trial() as trial:
            cluster.place(pod, NOWHERE)
            prediction = self._predict(pod, source)
            if blocker := self._moves.judge(action, source, prediction, with_aim):
                return blocker
            decision = prediction.decision
            if decision.victims:
                return Cause.PREEMPTS(pods=decision.victims[-1].key)
            if prediction.alternative:
                decision = replace(decision, nodes=prediction.targets)
            self._land(pod, prediction.replacement, decision)
            victims = [victim for victim, _ in scheduler.preempted[preempted:]]
            if victims := victims or list(prediction.alternative.victims if prediction.alternative else ()):
                return Cause.PREEMPTS(pods=victims[-1].key)
            cluster.append(self.steps, Step(action, source, prediction.forecast(source)))
            trial.keep()
        return None

    def _predict(self, pod: Pod, source: int) -> Prediction:
        if self.pods.surges(pod):
            surge = predict_surge(self.scheduler, self.replacements, pod, source)
            can_do_without = self.options.allow_downtime and not self.budgets.blocker(pod, recovered=True)
            if surge.surges or not can_do_without:
                return surge
        return predict(self.scheduler, self.replacements, pod, source)

    def _land(self, pod: Pod, replacement: Pod, decision: Decision) -> None:
        self.replacements.charge(pod)
        self.scheduler.bind(replacement, decision)

    def _retry_replacements(self) -> None:
        """A replacement may have waited only for a later one, as its affinity or spread can make it do."""
        has_landed = True
        while has_landed:
            has_landed, unplaced = False, set()
            for eviction, step in self.evictions():
                if not (step.forecast and step.forecast.outcome == "pending"):
                    continue
                made, new = self.replacements.of(eviction.pod), step.forecast.replacement
                if (
                    made.obstacle
                    or made.spec.node_name
                    or made.template.stays_with_node
                    or new.template in unplaced
                ):
                    continue
                if (decision := self.scheduler.choose(new)).node == NOWHERE:
                    unplaced.add(new.template)
                    continue
                self.cluster.set(
                    step, "forecast", Prediction(new, decision, made.notes).forecast(step.source)
                )
                self.scheduler.bind(new, decision)
                has_landed = True
