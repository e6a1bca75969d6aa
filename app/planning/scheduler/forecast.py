"""What becomes of an evicted pod."""

from typing import NamedTuple

import numpy as np

from app.planning.cluster.nodes import Indexes
from app.planning.report.reply import Forecast
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE, Pod, Template

_NO_NODES: Indexes = np.zeros(0, dtype=np.intp)


class Landing(NamedTuple):
    forecast: Forecast
    node: int = NOWHERE
    targets: Indexes = _NO_NODES  # every node that the scheduler might pick


def replace(scheduler: Scheduler, pod: Pod) -> Forecast:
    """Evict the pod, and put its replacement where it would land."""
    scheduler.cluster.move(pod, NOWHERE)
    landing = land(scheduler, pod)
    scheduler.cluster.move(pod, landing.node)
    return landing.forecast


def land(scheduler: Scheduler, pod: Pod) -> Landing:
    """Forecast for a pod that has been taken off its node."""
    template = pod.template
    if reason := _why_not_recreated(pod):
        return Landing(Forecast("gone", None, reason=reason))
    if template.stays_with_node:
        return _land_at_home(scheduler, pod)
    if reason := _why_not_modelled(template):
        return Landing(Forecast("unknown", None, reason=reason))
    targets = scheduler.best_nodes(template)
    if not len(targets):
        return Landing(Forecast("pending", None, reason=scheduler.why_pending(template)))
    # In a tie, leaving is at least as likely as coming back.
    node = targets.item(1 if targets.item(0) == pod.home and len(targets) > 1 else 0)
    claim = scheduler.cluster.snapshot.unseen_claim(template)
    forecast = Forecast(
        "returns" if node == pod.home else "moves",
        scheduler.cluster.snapshot.nodes[node].name,
        tied_nodes=len(targets) if len(targets) > 1 else None,
        reason=claim
        and f"Assumes that the volume of claim {claim}, which is not in the snapshot, can follow it",
    )
    return Landing(forecast, node, targets)


def _why_not_recreated(pod: Pod) -> str | None:
    if pod.finished:
        return "It has finished, so nothing replaces it"
    if pod.terminating:
        return "It is already terminating, so evicting it starts no replacement"
    if not (pod.template.owners or pod.template.is_static):
        return "It has no controller, so nothing recreates it"
    return None


def _why_not_modelled(template: Template) -> str | None:
    if template.scheduler != "default-scheduler":
        return f"It is placed by {template.scheduler}, which is not modelled"
    return (
        "It has resource claims, whose allocation is not modelled" if template.has_resource_claims else None
    )


def _land_at_home(scheduler: Scheduler, pod: Pod) -> Landing:
    template, nodes = pod.template, scheduler.cluster.nodes
    eligible = nodes.eligible(template)
    if pod.home == NOWHERE or not (template.is_static or eligible[pod.home]):
        return Landing(Forecast("gone", None, reason="It belongs to its node, which no longer accepts it"))
    forecast = Forecast("returns", pod.node_name, reason="It belongs to its node, and is recreated there")
    return Landing(forecast, pod.home, np.array([pod.home]))
