"""Is there room for the pods that wait, for each Deployment's next rollout, and for autoscalers?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from app.planning.review.findings import Advice, Found, Harm, Proposal, object_patch, request, workload_patch
from app.planning.review.reply import LeftOut
from app.planning.review.trials import (
    PatchedCluster,
    RolledOut,
    add_replica,
    declared,
    new_replica,
    next_template,
    refusal,
    roll_out,
)
from app.planning.review.workloads import ReviewedWorkload
from app.planning.simulation.blockers import Cause, Parameter
from app.planning.simulation.forecast import why_no_forecast
from app.planning.simulation.reserves import next_revision
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import NOWHERE, Pod, ReplicaRange, Template

# As for the loss of nodes. A maxReplicas in the millions is one way to write "no limit".
MOST_NEW_REPLICAS = 60_000
_MOST_OF_ONE_WORKLOAD = 2_000


class Room:
    def __init__(self, simulation: Simulation, patched: PatchedCluster) -> None:
        self._simulation, self._scheduler, self._patched = simulation, simulation.scheduler, patched
        self._snapshot = simulation.cluster.snapshot
        self._untried: dict[str, int] = {"rollouts": 0, "autoscalers": 0}
        self._rolled_out = 0  # new pods, of all Deployments

    def findings(self, workloads: Sequence[ReviewedWorkload]) -> Iterator[Found]:
        yield from filter(None, map(self._pending, workloads))
        for found in (*filter(None, map(self._rollout, workloads)), *self._autoscalers(workloads)):
            found.covered_by = ("pending",)
            yield found

    def left_out(self) -> Iterator[LeftOut]:
        messages = {
            "rollouts": "Deployments that are not in the snapshot, or whose new pods cannot all be forecast",
            "autoscalers": "Autoscalers whose new pods cannot be forecast, or are too many to try",
        }
        return (LeftOut(code, count, messages[code]) for code, count in self._untried.items() if count)

    def _pending(self, workload: ReviewedWorkload) -> Found | None:
        """A gated pod waits on purpose. Where the forecast is unknown, the scheduler's own word counts."""
        scheduler = self._scheduler
        pods = [
            pod
            for pod in workload.pods
            if not (pod.node_name or pod.template.gated)
            and scheduler.node_of(pod) == NOWHERE
            and (not scheduler.not_modelled(pod.template) or _is_refused(pod))
        ]
        if not pods:
            return None
        pod, template = pods[0], pods[0].template
        reason = scheduler.why_not_queued(pod) or scheduler.choose(pod).reason or "It is preempted"
        return Found(
            workload,
            Harm.NO_NODE,
            "medium" if workload.replicas or template.runs_once else "high",
            {"pods": len(pods)},
            self._patched.more_nodes(template, partial(_all_run, pods), Proposal(Advice.MAKE_FIT)),
            request("/what-if", {"makeRoom": [pod.key]}),
            (pod, Cause.PENDS(detail=reason)),
        )

    def _example(self, workload: ReviewedWorkload, check: str) -> Pod | None:
        """Return a pod that the workload's new ones would be like."""
        simulation, pod = self._simulation, workload.placed[0] if workload.placed else workload.pods[0]
        if why_no_forecast(self._scheduler, simulation.replacements, pod) or pod.node == NOWHERE:
            self._untried[check] += pod.node != NOWHERE
            return None
        return pod

    def _rollout(self, workload: ReviewedWorkload) -> Found | None:
        simulation, deployment = self._simulation, self._snapshot.controllers.get(workload.identity)
        if workload.identity.kind != "Deployment":
            return None
        self._untried["rollouts"] += deployment is None
        if not (deployment and (pod := self._example(workload, "rollouts"))):
            return None
        if simulation.replacements.of(pod).spec.node_name:  # the scheduler has no say
            return None
        template, pods = next_revision(next_template(simulation, pod)), workload.placed
        unavailable, count = deployment.max_unavailable, min(deployment.replicas, len(pods))
        started, blocker = self._try_rollout(pod, pods, template, unavailable, count)
        if not blocker:
            return None

        def finishes(cluster: Simulation, unavailable: int = unavailable) -> bool:
            return not roll_out(cluster, pods, template, unavailable, count).blocker

        stop_one_first = Proposal(
            Advice.ALLOW_UNAVAILABLE if deployment.replicas > 1 else Advice.ALLOW_DOWNTIME,
            patch=workload_patch(workload, strategy={"rollingUpdate": {"maxUnavailable": 1}}),
            check=partial(finishes, simulation, 1),
        )
        parameters: dict[str, Parameter] = {}
        if roll_out(simulation, pods, template, len(pods), count=1).blocker:
            harm, proposal = Harm.NO_ROOM_AT_ALL, Proposal(Advice.MAKE_FIT)
        elif not (started or unavailable):
            harm, proposal = Harm.NO_SURGE_ROOM, stop_one_first
        else:
            harm, parameters = Harm.NO_ROOM_TO_FINISH, {"started": len(started), "replicas": count}
            add_nodes = self._patched.more_nodes(template, finishes, Proposal(Advice.MAKE_FIT))
            proposal = add_nodes if unavailable else replace(stop_one_first, otherwise=add_nodes)
        return Found(workload, harm, "medium", parameters, proposal, evidence=(pod, blocker))

    def _try_rollout(
        self, example: Pod, pods: Sequence[Pod], template: Template, unavailable: int, count: int
    ) -> RolledOut:
        simulation, filters = self._simulation, self._scheduler.filters
        has_quota = self._snapshot.objects.all("ResourceQuota", template.namespace)
        if (
            has_quota
            and not unavailable
            and (blocker := refusal(simulation, new_replica(simulation, example)))
        ):
            return RolledOut([], blocker)
        # Most rollouts would fit even if no old pod stopped, which is far quicker to see.
        slots = simulation.targets.slots(template, self._scheduler.feasible(template))
        if slots >= count and filters.needs_only_room(template):
            return RolledOut([])
        if self._rolled_out >= MOST_NEW_REPLICAS and count > 1:
            self._untried["rollouts"] += 1
            count = 1
        self._rolled_out += count
        return roll_out(simulation, pods, template, unavailable, count)

    def _autoscalers(self, workloads: Sequence[ReviewedWorkload]) -> Iterator[Found]:
        """Each is tried by itself: that all peak at once is not known."""
        first = self._simulation.placements
        for workload in workloads:
            scaling = self._snapshot.autoscalers.get(workload.identity)
            if not scaling or workload.pods[0].template.restart_group:
                continue
            if self._simulation.placements - first >= MOST_NEW_REPLICAS:
                self._untried["autoscalers"] += 1
            elif (pod := self._example(workload, "autoscalers")) and (
                found := self._scale(workload, pod, scaling)
            ):
                yield found

    def _scale(self, workload: ReviewedWorkload, pod: Pod, scaling: ReplicaRange) -> Found | None:
        simulation = self._simulation
        running = reachable = sum(self._scheduler.node_of(each) != NOWHERE for each in workload.pods)
        example, wanted = new_replica(simulation, pod), scaling.most - running
        with simulation.trial():
            for new in declared(simulation, example, min(wanted, _MOST_OF_ONE_WORKLOAD)):
                if not add_replica(simulation, example, new):
                    break
                reachable += 1
            else:
                self._untried["autoscalers"] += wanted > _MOST_OF_ONE_WORKLOAD
                return None
            blocker = refusal(simulation, example) or Cause.PENDS(
                detail=self._scheduler.why_not_queued(new) or self._scheduler.choose(new).reason or ""
            )
        parameters: dict[str, Parameter] = {"autoscaler": scaling.autoscaler, "reachable": reachable}
        target = workload.identity._replace(kind="HorizontalPodAutoscaler", name=scaling.autoscaler)
        proposal = Proposal(Advice.MAKE_FIT)
        if reachable >= scaling.least:
            patch = object_patch(target, maxReplicas=reachable)
            # The trial above has placed just so many.
            proposal = Proposal(Advice.LOWER_MAX_REPLICAS, parameters, patch, lambda: True)
        return Found(
            workload,
            Harm.NO_ROOM_TO_SCALE,
            "medium" if reachable == running else "low",
            parameters | {"maxReplicas": scaling.most, "replicas": running},
            proposal,
            evidence=(pod, blocker),
        )


def _is_refused(pod: Pod) -> bool:
    return any(each.reason == "Unschedulable" for each in pod.status().conditions)


def _all_run(pods: Sequence[Pod], simulation: Simulation) -> bool:
    return all(simulation.scheduler.node_of(pod) != NOWHERE for pod in pods)
