"""Warnings about the evictions of a plan that may do harm."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from app.errors import Notice
from app.planning.report.gaps import naming
from app.planning.report.reply import Eviction
from app.planning.simulation.actions import Evict
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.forecast import blocker_of
from app.planning.simulation.simulation import Simulation, Step

# Each warning's code, with its message and the option that avoids it.
WARNINGS = {
    "opted_out": ("An annotation on the pod or its node asks not to disrupt {}", "safe"),
    "evict_annotation": (
        'The evict annotation is "false" on {}, but the descheduler reads any value as permission, and '
        "lifts the pod's protections; remove the annotation",
        "safe",
    ),
    "run_once": ("Jobs and other run-once pods lose their work when they are evicted: {}", "safe"),
    "last_replica": ("Evicting {} causes downtime: no other replica is ready", "allowDowntime"),
    "job_at_risk": ("Evicting {} may fail a Job for good", "safe"),
    "not_replaced": ("No replacement would be created for {}; each forecast says why", "safe"),
    "rollout": ("A rollout or a newer revision decides what replaces {}", "safe"),
    "would_pend": ("The replacement of {} would stay Pending", "safe"),
    "not_modelled": ("The forecast for {} rests on something that is not modelled, and says what", "safe"),
    "preemption": ("The scheduler would preempt {}, whatever their budgets allow", "safe"),
}


def hazards(simulation: Simulation, step: Step, downtime: bool) -> dict[str, Blocker]:
    """Return what a safe plan would have blocked the eviction for, by the code of its warning."""
    action, forecast, found = step.action, step.forecast, {}
    if not isinstance(action, Evict) or not action.pod.active:
        return {}
    if not action.is_lost and (blocker := simulation.pods.opt_out(action.pod)):
        found["evict_annotation" if blocker.cause is Cause.EVICT_IS_FALSE else "opted_out"] = blocker
    if action.pod.template.runs_once:
        found["run_once"] = Cause.RUNS_ONCE()
    if downtime:
        found["last_replica"] = Cause.LAST_REPLICA()
    if forecast and (obstacle := forecast.obstacle or simulation.replacements.of(action.pod).risk):
        found[obstacle.code] = blocker_of(obstacle)
    if forecast and forecast.victims:
        found["preemption"] = Cause.PREEMPTS(pods=", ".join(victim.key for victim in forecast.victims))
    return found


def hazard_warnings(
    simulation: Simulation, evictions: Iterable[Eviction], *, advises: bool
) -> Iterator[Notice]:
    pods: dict[str, list[str]] = defaultdict(list)
    for eviction in evictions:
        for code in eviction.hazards:
            pods[code].append(f"{eviction.namespace}/{eviction.name}")
    pods["preemption"] = [victim.key for victim, _ in simulation.scheduler.preempted]
    for code, keys in pods.items():
        message, option = WARNINGS[code]
        if keys:
            yield naming(code, message, keys, option if advises else None)
