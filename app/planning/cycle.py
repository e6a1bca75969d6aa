"""One descheduling cycle: run a policy's strategies over a snapshot, and report the plan."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from app.errors import Notice
from app.kube.selectors import EVERYTHING
from app.planning.cluster.nodes import Mask
from app.planning.cluster.state import Cluster
from app.planning.eviction.evictor import Evictor
from app.planning.eviction.protections import Protections
from app.planning.eviction.safe import SafeEvictor
from app.planning.eviction.turn import Turn
from app.planning.eviction.waves import Share
from app.planning.policy.model import Policy
from app.planning.report.explanation import Inquiry, strategy_row
from app.planning.report.gaps import policy_gaps
from app.planning.report.outcome import NodeCosts, Outcome
from app.planning.report.reply import Plan
from app.planning.scheduler.scheduler import Scheduler
from app.planning.scheduler.scores import Scoring
from app.planning.snapshot import wire
from app.planning.snapshot.model import Snapshot
from app.planning.strategies.base import Strategy
from app.planning.strategies.high_utilization import HighUtilization
from app.planning.strategies.low_utilization import LowUtilization
from app.planning.strategies.registry import STRATEGIES

_MAX_PASSES = 8
_SETTLED = 200  # a pass that adds less than this fraction of the evictions so far is the last


@dataclass(frozen=True, slots=True)
class PlanOptions:
    now: datetime
    forecast: bool = True
    safe: bool = False
    scoring: Scoring | None = None
    max_unavailable: Share = field(default=Share(25, is_percent=True))
    explain: str | None = None
    costs: NodeCosts = field(default_factory=NodeCosts)


def make_plan(snapshot: Snapshot, policy: Policy, options: PlanOptions) -> Plan:
    cluster = Cluster(snapshot)
    active = cluster.nodes.ready & cluster.nodes.selected(policy.node_selector)
    scoring = options.scoring or ("MostAllocated" if policy.uses(HighUtilization.name) else "LeastAllocated")
    evictor = (
        SafeEvictor(Scheduler(cluster, scoring), policy.limits, options.max_unavailable)
        if options.safe
        else Evictor(cluster, policy.limits)
    )
    outcome = Outcome(cluster, active)
    outcome.notices += policy_gaps(snapshot, policy, options.now)
    strategies = _strategies(policy, evictor, active, options.now)
    inquiry = Inquiry(snapshot.find_pod(options.explain, "explain"), evictor) if options.explain else None

    skipped = None
    if (count := np.count_nonzero(active)) < 2:
        among = " that match the nodeSelector" if policy.node_selector else ""
        skipped = f"Descheduling needs at least two Ready nodes{among}, and the snapshot has {count}"
        outcome.notices.append(Notice("too_few_nodes", skipped))
    else:
        _first_pass(strategies, outcome, inquiry)
        if isinstance(evictor, SafeEvictor):
            _settle(strategies, evictor)
    if not strategies:
        outcome.notices.append(
            Notice("no_strategies", "No chosen profile has a strategy; add one that evicts")
        )

    rows = [strategy_row(strategy, skipped) for strategy in strategies]
    if options.forecast and not options.safe:
        outcome.add_forecasts(evictor, scoring)
    plan = outcome.plan(evictor, scoring, options.costs)
    plan.strategies = rows
    plan.summary.profiles, plan.summary.safe = [profile.name for profile in policy.profiles], options.safe
    if inquiry:
        protections = Protections(policy.profiles[0].rules, cluster, evictor.budgets, options.now)
        plan.explanation = inquiry.conclude(strategies, protections, skipped)
    return plan


def _strategies(policy: Policy, evictor: Evictor, active: Mask, now: datetime) -> list[Strategy[Any]]:
    """Every profile's per-pod strategies come first, and then every profile's balancing ones."""
    strategies, shared = [], {}
    for profile in policy.profiles:
        if profile.rules not in shared:
            shared[profile.rules] = Protections(profile.rules, evictor.cluster, evictor.budgets, now)
        for name, args in profile.strategies:
            kind, (namespaces, labels) = STRATEGIES[name], args.scope()
            turn = Turn(
                policy=policy,
                profile=profile,
                strategy=name,
                for_placement=kind.for_placement,
                cluster=evictor.cluster,
                evictor=evictor,
                protections=shared[profile.rules],
                active=active,
                now=now,
                namespaces=namespaces,
                selector=wire.selector(labels) if labels else EVERYTHING,
            )
            strategies.append(kind(args, turn))
    if isinstance(evictor, SafeEvictor):
        evictor.guards += [strategy.harm for strategy in strategies]
    return sorted(strategies, key=lambda strategy: strategy.balances)


def _first_pass(strategies: list[Strategy[Any]], outcome: Outcome, inquiry: Inquiry | None) -> None:
    for strategy in strategies:
        if inquiry:
            inquiry.before(strategy)
        strategy.run()
        if isinstance(strategy, LowUtilization | HighUtilization):
            outcome.survey = strategy.current


def _settle(strategies: list[Strategy[Any]], evictor: SafeEvictor) -> None:
    """Run the strategies again on the cluster as forecast: one move may open the way for another."""
    evictor.finish_waves()
    earlier = 0
    for _ in range(_MAX_PASSES - 1):
        if len(evictor.evictions) - earlier <= earlier // _SETTLED:
            return
        earlier = len(evictor.evictions)
        evictor.reconsider()
        for strategy in strategies:
            strategy.run()
        evictor.finish_waves()
