"""What becomes of the pods that have no node."""

from collections.abc import Iterable

from app.planning.report.reply import Placement
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE, Pod, Template


def placements(scheduler: Scheduler, pods: Iterable[Pod]) -> list[Placement]:
    """Call it once the plan's last pod has been placed."""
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
