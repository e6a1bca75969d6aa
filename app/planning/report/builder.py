"""Turn a plan's actions into the reply, and sum up what they do to the cluster."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from app.errors import Notice
from app.planning.cluster.nodes import Mask
from app.planning.cluster.state import BASIC_RESOURCES, Cluster
from app.planning.eviction import actions
from app.planning.eviction.evictor import Evictor
from app.planning.policy.profiles import DEFAULT_LOW_THRESHOLDS, LOW_THRESHOLDS
from app.planning.report.freed import freed_nodes
from app.planning.report.gaps import forecast_gaps, snapshot_gaps, some
from app.planning.report.hazards import hazard_warnings
from app.planning.report.measurements import add_measurements
from app.planning.report.reply import Blocked, Cordon, Eviction, NodeRow, Owner, Plan, Refusal, Summary
from app.planning.report.saving import UnitRates, monthly_saving
from app.planning.scheduler.scores import Scoring
from app.planning.snapshot.model import ZONE, Pod
from app.planning.strategies.balance.meters import RequestsMeter
from app.planning.strategies.balance.utilization import NodeUsage


class PlanBuilder:
    """Make one before the first eviction, and call `build` after the last."""

    def __init__(self, cluster: Cluster, active: Mask) -> None:
        self._cluster = cluster
        self._before = _utilization(cluster)
        low, high = (dict.fromkeys(BASIC_RESOURCES, each) for each in LOW_THRESHOLDS[DEFAULT_LOW_THRESHOLDS])
        # A utilization strategy replaces this with the usage that it acted on.
        self.usage = self._first_usage = NodeUsage(RequestsMeter(cluster), active, low, high, inclusive=False)
        self.notices: list[Notice] = [*cluster.snapshot.notices, *snapshot_gaps(cluster.snapshot)]

    def build(
        self,
        evictor: Evictor,
        scoring: Scoring,
        prices: Mapping[str, Decimal],
        rates: UnitRates | None,
        also_freed: Iterable[int] = (),
    ) -> Plan:
        """`also_freed` are nodes that were empty already, and count toward the saving."""
        cluster, nodes = self._cluster, self._cluster.snapshot.nodes
        evictions = [_eviction(action) for action in evictor.evictions.values()]
        cordons = [
            Cordon(nodes[each.node].name, each.wave)
            for each in evictor.actions
            if isinstance(each, actions.Cordon)
        ]
        blocked = [_blocked(*entry) for pod, entry in evictor.blocked.items() if pod not in evictor.evictions]
        outcomes = Counter(str(each.forecast.outcome) for each in evictions if each.forecast)
        self.notices += hazard_warnings(evictor)
        freed = []  # without forecasts, any pod may come back
        if evictor.scheduler:
            self.notices += forecast_gaps(cluster, evictor.evictions, _unverified(evictor))
            freed = freed_nodes(evictor, evictor.scheduler, also_freed, self.notices)
        if cordons:
            names = some(each.node for each in cordons)
            message = f"The plan holds only if you cordon {names} before the wave that its summary gives"
            self.notices.append(
                Notice("cordon_needed", f"{message}. The script does that, with: kubectl cordon NODE")
            )
        thresholds = {"underused": self.usage.low, "overused": self.usage.high}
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
            monthly_saving=monthly_saving(freed, prices, rates, self.notices),
            cordon=cordons,
            profiles=[],
            scoring=scoring,
            safe=False,
        )
        warnings = sorted(set(self.notices), key=lambda notice: (notice.code, notice.message))
        plan = Plan(summary, warnings, evictions, blocked, [], list(self._node_rows()))
        add_measurements(plan, cluster)
        return plan

    def _node_rows(self) -> Iterator[NodeRow]:
        changed = (self.usage.load != self._first_usage.load).any(axis=0)
        for place, after in enumerate(_utilization(self._cluster)):
            node_class, reason = self.usage.classify(place)
            if changed[place]:
                reason = f"{reason} (after the evictions of earlier strategies)"
            node = self._cluster.snapshot.nodes[place]
            labels = node.instance_type or None, node.labels.get(ZONE)
            yield NodeRow(node.name, self._before[place], after, node_class, reason, *labels)


def _eviction(action: actions.Evict) -> Eviction:
    proposal, pod = action.proposal, action.proposal.pod
    identity = pod.template.namespace, pod.name, pod.uid or None, pod.node_name or None
    owner = Owner(pod.template.owner.kind, pod.template.owner.name) if pod.template.owner else None
    cause = proposal.profile, proposal.strategy, proposal.reason
    return Eviction(*identity, owner, *cause, action.wave, action.downtime, action.forecast)


def _unverified(evictor: Evictor) -> list[Pod]:
    """Return the pods that stay because the snapshot may lack something."""
    return [pod for pod, (_, why) in evictor.blocked.items() if why.code in ("not_modelled", "job_at_risk")]


def _blocked(proposal: actions.Proposal, refusal: Refusal) -> Blocked:
    pod = proposal.pod
    identity = pod.template.namespace, pod.name, pod.node_name or None
    return Blocked(*identity, proposal.profile, proposal.strategy, proposal.reason, *refusal)


def _utilization(cluster: Cluster) -> list[dict[str, float]]:
    columns = [cluster.percent_used(resource).round(1).tolist() for resource in BASIC_RESOURCES]
    return [dict(zip(BASIC_RESOURCES, row, strict=True)) for row in zip(*columns, strict=True)]
