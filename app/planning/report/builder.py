"""The reply, as a function of the steps that a simulation has taken."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from app.errors import Notice, counted
from app.planning.cluster.state import BASIC_RESOURCES
from app.planning.cluster.utilization import NodeUsage
from app.planning.options import consents
from app.planning.report.gaps import forecast_gaps, snapshot_gaps, some
from app.planning.report.hazards import hazard_warnings, hazards
from app.planning.report.measurements import measured_rows, measurement_warnings, percent_rows
from app.planning.report.prices import NodePrices
from app.planning.report.reply import (
    BlockedPod,
    ClusterIdentity,
    Eviction,
    NewNode,
    NodeChange,
    NodeCordon,
    NodeRemoval,
    NodeUtilization,
    Placement,
    Plan,
    PlanAssurance,
    PodForecast,
    PodOwner,
    Summary,
)
from app.planning.scheduler.scheduler import Scheduler
from app.planning.simulation.actions import AddNode, Cordon, Evict, FailNode, RemoveNode, Uncordon
from app.planning.simulation.assurance import Assurance
from app.planning.simulation.blockers import Blocker, Parameter
from app.planning.simulation.forecast import Forecast
from app.planning.simulation.simulation import Simulation, Step
from app.planning.simulation.waves import in_waves
from app.planning.snapshot.model import NOWHERE, ZONE, Pod, Template

S = TypeVar("S", bound=Summary)
N = TypeVar("N", bound=NodeUtilization)
P = TypeVar("P", bound=Plan)


class Report:
    """A route passes its own fields to `summary`, `node_row` and `plan`, with the struct that has them."""

    def __init__(
        self,
        simulation: Simulation,
        prices: NodePrices,
        assurance: Assurance | None,
        *,
        notices: Iterable[Notice] = (),
        usage: NodeUsage | None = None,
        advises: bool = True,
    ) -> None:
        """`usage` classes the nodes. An outage `advises` no option, since none would prevent it."""
        self._simulation, self._cluster, self._prices = simulation, simulation.cluster, prices
        self._nodes, self._assurance = simulation.cluster.snapshot.nodes, assurance
        self._usage = usage or simulation.usage_at_start
        self.steps = in_waves(simulation)
        self.evictions = [
            self._eviction(step.action, step, wave, downtime)
            for step, wave, downtime in self.steps
            if isinstance(step.action, Evict)
        ]
        evicted = {action.pod for action, _ in simulation.evictions()}
        self._stay = [entry for pod, entry in simulation.blocked.items() if pod not in evicted]
        self.blocked = [_blocked(*entry) for entry in self._stay]
        self._freed = [self._nodes[node] for node in sorted(simulation.removed_nodes())]
        self._cordons: dict[int, NodeCordon] = {}
        self._bought: dict[int, int] = {}  # the wave of each
        self._removals: list[NodeRemoval] = []
        self._changes: dict[int, NodeChange] = {}
        self._read_node_actions()
        self._before = percent_rows(simulation.usage_at_start.percents)
        self._after = percent_rows({name: self._cluster.percent_used(name) for name in BASIC_RESOURCES})
        self._measured = measured_rows(self._cluster)
        self.warnings = sorted(
            {*notices, *self._warnings(advises)}, key=lambda each: (each.code, each.message)
        )

    def summary(self, kind: type[S], profiles: Iterable[str] = (), **more: Any) -> S:
        simulation, evictions, usage = self._simulation, self.evictions, self._usage
        outcomes = Counter(str(each.forecast.outcome) for each in evictions if each.forecast)
        return kind(
            nodes=sum(not node.like for node in self._nodes),
            pods=len(self._cluster.snapshot.pods),
            evictions=len(evictions),
            blocked=len(self.blocked),
            waves=self.steps[-1][1] if self._removals else evictions[-1].wave if evictions else 0,
            downtime=sum(each.downtime for each in evictions),
            outcomes=dict(sorted(outcomes.items())),
            blocked_by_code=dict(sorted(Counter(str(each.code) for each in self.blocked).items())),
            thresholds={
                side: {name: round(float(percent), 1) for name, percent in each.items()}
                for side, each in (("underused", usage.low), ("overused", usage.high))
            },
            nodes_freed=[node.name for node in self._freed],
            monthly_saving=self._prices.cost(self._freed, [self._nodes[node] for node in self._bought]),
            cordon=list(self._cordons.values()),
            scoring=simulation.scheduler.scoring,
            safe=simulation.safe,
            assurance=self._assurance and _assurance(self._assurance),
            add_nodes=[
                NewNode(node.name, node.like, node.instance_type or None, node.labels.get(ZONE), wave)
                for node, wave in ((self._nodes[place], wave) for place, wave in self._bought.items())
            ],
            remove_nodes=self._removals,
            profiles=list(profiles),
            **more,
        )

    def node_places(self) -> list[int]:
        """Return the nodes by name, without those that might have been added and were not."""
        places = (place for place, node in enumerate(self._nodes) if not node.like or place in self._changes)
        return sorted(places, key=lambda place: self._nodes[place].name)

    def node_row(self, place: int, kind: type[N], **more: Any) -> N:
        node, (node_class, reason) = self._nodes[place], self._usage.classify(place)
        first_load = self._simulation.usage_at_start.load
        if self._usage.load[:, place].tolist() != first_load[:, place].tolist():
            reason = f"{reason} (after the evictions of earlier strategies)"
        figures = self._before[place], self._after[place], node_class, reason
        labels = node.instance_type or None, node.labels.get(ZONE)
        return kind(node.name, *figures, *labels, *self._measured[place], self._changes.get(place), **more)

    def plan(self, kind: type[P], summary: Summary, **more: Any) -> P:
        snapshot, scheduler = self._cluster.snapshot, self._simulation.scheduler
        more.setdefault("strategies", [])
        if "nodes" not in more:
            more["nodes"] = [self.node_row(place, NodeUtilization) for place in self.node_places()]
        if "placements" not in more:
            more["placements"] = placements(scheduler, scheduler.pending)
        uids = {node.name: node.uid for node in self._nodes if node.uid}
        return kind(
            summary=summary,
            warnings=self.warnings,
            evictions=self.evictions,
            blocked=self.blocked,
            cluster=ClusterIdentity(snapshot.namespace_uids.get("kube-system") or None, uids),
            options=consents(self._simulation.options) | {"scoring": scheduler.scoring},
            **more,
        )

    def _read_node_actions(self) -> None:
        for step, wave, _ in self.steps:
            match step.action:
                case Cordon(node, drains):
                    self._cordons.setdefault(node, NodeCordon(self._nodes[node].name, wave, drains))
                    if drains:
                        self._changes[node] = "drained"
                case Uncordon(node):
                    self._cordons[node].uncordon_after_wave = wave
                case RemoveNode(node, True):
                    self._removals.append(NodeRemoval(self._nodes[node].name, wave))
                case FailNode(node):
                    self._changes[node] = "failed"
                case AddNode(node, is_assumed):
                    self._changes[node] = "added"
                    if not is_assumed:
                        self._bought[node] = wave

    def _eviction(self, action: Evict, step: Step, wave: int, downtime: bool) -> Eviction:
        pod, forecast, owner = action.pod, step.forecast, action.pod.template.owner
        is_replacement = step.source != pod.node  # of a pod that the plan has moved before
        return Eviction(
            pod.template.namespace,
            pod.name,
            None if is_replacement else pod.uid or None,
            self._nodes[step.source].name if is_replacement else pod.node_name or None,
            PodOwner(owner.kind, owner.name) if owner else None,
            action.profile,
            action.strategy,
            action.reason,
            wave,
            downtime,
            self._forecast(forecast) if forecast else None,
            bool(forecast and forecast.surges),
            action.leads,
            list(hazards(self._simulation, step, downtime)),
        )

    def _forecast(self, forecast: Forecast) -> PodForecast:
        return PodForecast(
            forecast.outcome,
            None if forecast.node == NOWHERE else self._nodes[forecast.node].name,
            forecast.tied if forecast.tied > 1 else None,
            forecast.reason,
            [victim.key for victim in forecast.victims] or None,
        )

    def _warnings(self, advises: bool) -> Iterator[Notice]:
        simulation, cluster = self._simulation, self._cluster
        yield from cluster.snapshot.notices
        yield from snapshot_gaps(cluster.snapshot)
        yield from hazard_warnings(simulation, self.evictions, advises=advises)
        yield from self._prices.notices(
            self._nodes, [*self._freed, *(self._nodes[node] for node in self._bought)]
        )
        forecasts = [
            (action.pod, step.source, step.forecast)
            for action, step in simulation.evictions()
            if step.forecast
        ]
        yield from measurement_warnings(
            cluster, [each.node for _, source, each in forecasts if each.node != source]
        )
        unverified = [action.pod for action, why in self._stay if why.code in ("not_modelled", "job_at_risk")]
        yield from forecast_gaps(cluster, [pod for pod, _, _ in forecasts], unverified)
        if advises and (
            kept := [why.reason for node, why in simulation.kept.items() if not simulation.resident(node)]
        ):
            yield Notice("not_a_saving", f"Some emptied nodes are no saving: {some(kept)}")
        if names := some(each.node for each in self._cordons.values() if not each.drain):
            message = f"The plan holds only if you cordon {names} before the wave that its summary gives"
            yield Notice("cordon_needed", f"{message}. podplan apply does that, and so does kubectl cordon")


def wording(blocker: Blocker) -> dict[str, Any]:
    """Return the fields in which a reply gives a blocker."""
    cause, remedy = blocker.cause, blocker.cause.remedy
    parameters: dict[str, Parameter] = blocker.parameters
    return {
        "code": cause.code,
        "reason": blocker.reason,
        "cause": cause.name.lower(),
        "parameters": parameters | {"byChance": 1} if blocker.by_chance else parameters,
        "remedy": remedy and remedy.advice,
        "option": remedy and remedy.option,
    }


def _blocked(action: Evict, blocker: Blocker) -> BlockedPod:
    pod = action.pod
    identity = pod.template.namespace, pod.name, pod.node_name or None
    return BlockedPod(*identity, action.profile, action.strategy, action.reason, **wording(blocker))


def _assurance(assurance: Assurance) -> PlanAssurance:
    runs = f"{counted(assurance.runs, 'simulation')} with other ties"
    if not assurance.proved:
        reason = (
            f"There are too many ties to follow. The plan held in {runs}, with room to spare for each pod"
        )
        return PlanAssurance("tried", assurance.runs, reason)
    if not assurance.runs:
        return PlanAssurance("proved", 0, "Evicted in this order, each pod has one best node")
    reason = "In this order, every evicted pod gets a node, whichever way the scheduler breaks ties"
    return PlanAssurance("proved", assurance.runs, f"{reason}. The plan's other rules held in {runs}")


def placements(scheduler: Scheduler, pods: Iterable[Pod]) -> list[Placement]:
    """Say what becomes of pods that had no node. Call it once the plan's last pod has been placed."""
    cluster = scheduler.cluster
    victims: dict[int, list[str]] = {}
    for victim, preemptor in scheduler.preempted:
        victims.setdefault(preemptor.index, []).append(victim.key)
    why_waiting: dict[Template, str] = {}
    rows = []
    for pod in pods:
        template, node = pod.template, scheduler.node_of(pod)
        if node == NOWHERE and template not in why_waiting:
            reason = scheduler.why_not_queued(pod) or scheduler.choose(pod).reason
            why_waiting[template] = reason or "It is preempted, and nothing recreates it"
        name = None if node == NOWHERE else cluster.snapshot.nodes[node].name
        reason = why_waiting[template] if name is None else _why_placed(scheduler, pod, name)
        rows.append(Placement(template.namespace, pod.name, name, reason, victims.get(pod.index)))
    return rows


def _why_placed(scheduler: Scheduler, pod: Pod, node: str) -> str:
    if pod not in scheduler.placed_at_start:
        return "It fits once the changes are made"
    if node == pod.nominated_node:
        return "It is nominated to this node, which holds its room for it"
    if any(each.reason == "Unschedulable" for each in pod.status().conditions):
        return (
            "It fits already by this snapshot, but the scheduler has refused it: see its events for the cause"
        )
    return "It fits already, and the scheduler has yet to place it"
