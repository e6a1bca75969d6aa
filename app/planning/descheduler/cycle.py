"""One descheduling cycle: run a policy's strategies over a snapshot, and report the plan."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np

from app.errors import Notice
from app.planning.cluster.nodes import Mask
from app.planning.cluster.utilization import NodeUsage, default_usage
from app.planning.descheduler.evictor import Evictor, SafeEvictor
from app.planning.descheduler.explanation import Explainer, strategy_row
from app.planning.descheduler.policy import Policy
from app.planning.descheduler.protections import Protections
from app.planning.descheduler.strategies.base import Strategy
from app.planning.descheduler.strategies.handle import Handle
from app.planning.descheduler.strategies.registry import SAFE_STRATEGIES, STRATEGIES
from app.planning.descheduler.strategies.utilization import HighUtilization, UtilizationStrategy
from app.planning.options import SafetyOptions
from app.planning.report.builder import Report, placements
from app.planning.report.prices import NodePrices
from app.planning.report.reply import Plan, Summary
from app.planning.simulation.actions import SchedulePending
from app.planning.simulation.assurance import Assurance, conclude
from app.planning.simulation.simulation import Simulation, Step
from app.planning.snapshot.model import Snapshot

_PACKING_ASSUMED = Notice(
    "scoring_assumed",
    "Forecasts assume a scheduler that scores by MostAllocated. A stock one scores by LeastAllocated, and "
    "sends pods back to emptied nodes; set scoring, or safe=true for a plan that holds on both",
    "scoring",
)
_TRY_CONSOLIDATION = Notice(
    "try_consolidation",
    "Compaction frees no node here, as it looks only at nodes below its threshold. "
    "POST /consolidation-plan, or podplan consolidate, considers every node",
)
# With these, a second plan for a generated cluster finds under 2% of the first one's evictions.
_MAX_PASSES = 8
_SETTLED = 200  # a pass that adds no more than one eviction to every 200 so far is the last
# So is one that has tried many moves and kept few. It takes as long as the first, and the next adds less.
_MANY_TRIES, _TRIES_AN_EVICTION = 500, 10


@dataclass(frozen=True, kw_only=True)
class PlanOptions(SafetyOptions):
    policy: dict[str, Any]  # the options that choose the policy, as far as they were given
    safe: bool = False
    forecast: bool = True
    explain: str | None = None


def make_plan(
    snapshot: Snapshot, policy: Policy, options: PlanOptions, now: datetime, prices: NodePrices
) -> Plan:
    compacts, notices = policy.uses(HighUtilization.name), []
    # Compaction is meant for a MostAllocated scheduler, but a safe plan has to hold on a stock one.
    assumes_packing = compacts and not (options.safe or options.scoring)
    options = _under_policy(replace(options, scoring="MostAllocated") if assumes_packing else options, policy)
    simulation = Simulation(
        snapshot, options, now, safe=options.safe, chooses_nodes=compacts and options.safe
    )
    cluster, scheduler = simulation.cluster, simulation.scheduler
    active = cluster.nodes.ready & cluster.nodes.selected(policy.node_selector)
    usage, more = default_usage(cluster, active), dict[str, Any]()
    if options.safe:
        simulation.apply(SchedulePending())
    elif not options.forecast:
        with simulation.trial():
            simulation.apply(SchedulePending())
            more["placements"] = placements(scheduler, scheduler.pending)
    evictor = (SafeEvictor if options.safe else Evictor)(simulation, policy.limits)
    strategies = _strategies(policy, evictor, active, now)
    explainer = Explainer(snapshot.find_pod(options.explain, "explain"), evictor) if options.explain else None
    if not strategies:
        notices.append(Notice("no_strategies", "No chosen profile has a strategy; add one that evicts"))
    if skipped := _too_few_nodes(policy, active):
        notices.append(Notice("too_few_nodes", skipped))

    # The descheduler sees no replacements. To forecast them, its evictions are undone and made again.
    replays = options.forecast and not options.safe
    with simulation.trial() if replays else nullcontext():
        usage = usage if skipped else _first_pass(strategies, explainer) or usage
        assurance = _settle(strategies, evictor) if isinstance(evictor, SafeEvictor) else None
        more["strategies"] = [strategy_row(strategy, skipped) for strategy in strategies]
    if replays:
        simulation.apply_all([SchedulePending(), *evictor.evictions.values()])
        simulation.give_up_emptied()
        notices += [_PACKING_ASSUMED] * (assumes_packing and bool(evictor.evictions))
    elif not options.safe:
        simulation.steps += [Step(each, pod.node) for pod, each in evictor.evictions.items()]
    notices += [_TRY_CONSOLIDATION] * (options.forecast and compacts and not simulation.removed_nodes())
    if explainer:
        protections = Protections(policy.profiles[0].rules, cluster, simulation.budgets, now)
        more["explanation"] = explainer.conclude(strategies, protections, skipped)
    report = Report(simulation, prices, assurance, notices=notices, usage=usage)
    return report.plan(
        Plan, report.summary(Summary, profiles=[each.name for each in policy.profiles]), **more
    )


def _under_policy(options: PlanOptions, policy: Policy) -> PlanOptions:
    """A policy that lifts one of these protections lifts the same rule of a safe plan."""
    lifted = [profile.rules.protections for profile in policy.profiles]
    return replace(
        options,
        evict_pods_with_local_storage=any("PodsWithLocalStorage" not in each for each in lifted),
        move_system_pods=any("SystemCriticalPods" not in each for each in lifted),
    )


def _too_few_nodes(policy: Policy, active: Mask) -> str | None:
    if (count := np.count_nonzero(active)) >= 2:
        return None
    among = " that match the nodeSelector" if policy.node_selector else ""
    return f"Descheduling needs at least two Ready nodes{among}, and the snapshot has {count}"


def _strategies(policy: Policy, evictor: Evictor, active: Mask, now: datetime) -> list[Strategy[Any]]:
    """Every profile's per-pod strategies come first, and then every profile's balancing ones."""
    strategies: list[Strategy[Any]] = []
    protections_of = cache(lambda rules: Protections(rules, evictor.cluster, evictor.simulation.budgets, now))
    for profile in policy.profiles:
        protections = protections_of(profile.rules)
        for name, args in profile.strategies:
            kind = STRATEGIES[name]
            handle = Handle(
                policy, profile, name, kind.for_placement, active, now, args, evictor, protections
            )
            if isinstance(evictor, SafeEvictor) and name in SAFE_STRATEGIES:
                strategies.append(SAFE_STRATEGIES[name](args, handle, evictor))
            else:
                strategies.append(kind(args, handle))
    return sorted(strategies, key=lambda strategy: strategy.balances)


def _first_pass(strategies: list[Strategy[Any]], explainer: Explainer | None) -> NodeUsage | None:
    """Return the usage that the last utilization strategy acted on."""
    usage = None
    for strategy in strategies:
        if explainer:
            explainer.before(strategy)
        strategy.run()
        if isinstance(strategy, UtilizationStrategy):
            usage = strategy.usage
    return usage


def _settle(strategies: list[Strategy[Any]], evictor: SafeEvictor) -> Assurance:
    """Run the strategies again on the cluster as forecast, since one move may open the way for another.

    Then drop what fails under other ties.
    """
    evictor.finish_waves()
    simulation, earlier, tried_earlier = evictor.simulation, 0, 0
    for _ in range(_MAX_PASSES - 1):
        added, tried = len(evictor.evictions) - earlier, simulation.placements - tried_earlier
        if added <= earlier // _SETTLED or tried > max(_MANY_TRIES, added * _TRIES_AN_EVICTION):
            break
        earlier, tried_earlier = len(evictor.evictions), simulation.placements
        evictor.reconsider()
        for strategy in strategies:
            strategy.run()
        evictor.finish_waves()
    simulation.give_up_emptied()
    assurance = conclude(simulation)
    evictor.evictions = {each.pod: each for each, _ in simulation.evictions()}
    for handle in (strategy.handle for strategy in strategies):
        for pod in handle.evicted - evictor.evictions.keys():
            eviction, blocker = simulation.blocked[pod]
            handle.evicted.remove(pod)
            handle.refused[pod] = eviction.reason, blocker
    return assurance
