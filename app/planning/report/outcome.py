"""Sum up what the evictions do to the cluster."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

from app.errors import Notice
from app.planning.cluster.nodes import Mask
from app.planning.cluster.state import BASIC_RESOURCES, Cluster
from app.planning.eviction.evictor import Evictor
from app.planning.policy.profiles import LOW_THRESHOLDS, Customizations
from app.planning.report.gaps import forecast_gaps, snapshot_gaps, some
from app.planning.report.reply import NodeRow, Plan, Summary
from app.planning.report.saving import UnitRates, monthly_saving
from app.planning.scheduler.forecast import replace
from app.planning.scheduler.scheduler import Scheduler
from app.planning.scheduler.scores import Scoring
from app.planning.snapshot.model import Node
from app.planning.strategies.utilization import Survey


@dataclass(frozen=True, slots=True)
class NodeCosts:
    prices: Mapping[str, Decimal] = field(default_factory=dict)
    rates: UnitRates | None = None


class Outcome:
    """Make one before the first eviction, and call `plan` after the last."""

    def __init__(self, cluster: Cluster, active: Mask) -> None:
        self._cluster = cluster
        self._before = _utilization(cluster)
        low, high = (
            dict.fromkeys(BASIC_RESOURCES, each) for each in LOW_THRESHOLDS[Customizations().low_thresholds]
        )
        # A utilization strategy replaces this with the survey that it acted on.
        self.survey = self._first_survey = Survey(cluster, active, low, high, inclusive=False)
        self.notices: list[Notice] = [*cluster.snapshot.notices, *snapshot_gaps(cluster.snapshot)]

    def add_forecasts(self, evictor: Evictor, scoring: Scoring) -> None:
        """Go through the evictions again from the start, this time placing each replacement."""
        for pod in evictor.evictions:
            self._cluster.move(pod, pod.home)
        scheduler = Scheduler(self._cluster, scoring)
        for pod, eviction in evictor.evictions.items():
            eviction.forecast = replace(scheduler, pod)

    def plan(self, evictor: Evictor, scoring: Scoring, costs: NodeCosts) -> Plan:
        cluster, evictions = self._cluster, list(evictor.evictions.values())
        blocked = [entry for pod, entry in evictor.blocked.items() if pod not in evictor.evictions]
        outcomes = Counter(str(each.forecast.outcome) for each in evictions if each.forecast)
        if outcomes:
            self.notices += forecast_gaps(cluster, evictor.evictions)
        if evictor.cordons:
            names = some(each.node for each in evictor.cordons)
            message = f"The plan holds only if {names} are cordoned, each before the wave in summary.cordon"
            self.notices.append(Notice("cordon_needed", f"{message}: kubectl cordon NODE"))
        freed = self._freed(evictor) if outcomes else []  # without forecasts, any pod may come back
        thresholds = {"underused": self.survey.low, "overused": self.survey.high}
        summary = Summary(
            nodes=cluster.nodes.count,
            pods=len(cluster.snapshot.pods),
            evictions=len(evictions),
            blocked=len(blocked),
            waves=evictions[-1].wave if evictions else 0,
            downtime=sum(each.downtime for each in evictions),
            outcomes=dict(sorted(outcomes.items())),
            blocked_by_code=dict(sorted(Counter(each.code for each in blocked).items())),
            thresholds={
                side: {k: round(float(v), 1) for k, v in each.items()} for side, each in thresholds.items()
            },
            nodes_freed=[node.name for node in freed],
            monthly_saving=monthly_saving(freed, costs.prices, costs.rates, self.notices),
            cordon=evictor.cordons,
            profiles=[],
            scoring=scoring,
            safe=False,
        )
        warnings = sorted(set(self.notices), key=lambda notice: (notice.code, notice.message))
        return Plan(summary, warnings, evictions, blocked, [], list(self._node_rows()))

    def _node_rows(self) -> Iterator[NodeRow]:
        changed = (self.survey.load != self._first_survey.load).any(axis=0)
        for place, after in enumerate(_utilization(self._cluster)):
            node_class, reason = self.survey.classify(place)
            if changed[place]:
                reason = f"{reason} (after the evictions of earlier strategies)"
            yield NodeRow(
                self._cluster.snapshot.nodes[place].name, self._before[place], after, node_class, reason
            )

    def _freed(self, evictor: Evictor) -> list[Node]:
        """Return the nodes that the evictions leave with only their own DaemonSet and static pods."""
        cluster = self._cluster
        tenants = [
            pod.index
            for template, pods in cluster.pods.replicas.items()
            if not template.stays_with_node
            for pod in pods
            if not (pod.finished or pod.terminating)
        ]
        left = {pod.home for pod in evictor.evictions if not (pod.finished or pod.template.stays_with_node)}
        occupied = set(cluster.location[np.array(tenants, dtype=np.intp)].tolist())
        return [
            node
            for place, node in enumerate(cluster.snapshot.nodes)
            if place in left and place not in occupied
        ]


def _utilization(cluster: Cluster) -> list[dict[str, float]]:
    columns = [cluster.percent_used(resource).round(1).tolist() for resource in BASIC_RESOURCES]
    return [dict(zip(BASIC_RESOURCES, row, strict=True)) for row in zip(*columns, strict=True)]
