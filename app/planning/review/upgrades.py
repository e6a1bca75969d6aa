"""Drain each node in turn, as an upgrade does, and find the workloads that hold it up."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from app.kube import wire
from app.kube.details import DetailedPod
from app.kube.local_data import local_data
from app.planning.cluster.workloads import Workload
from app.planning.review.findings import Advice, Found, Harm, Proposal, object_patch, request, workload_patch
from app.planning.review.reply import SEVERITIES, FindingCode, LeftOut
from app.planning.review.trials import PatchedCluster, next_template
from app.planning.review.workloads import ReviewedWorkload
from app.planning.simulation.actions import Cordon, Evict
from app.planning.simulation.blockers import Blocker, Cause, Code
from app.planning.simulation.drain import drain_in_best_order, forecast_drain, largest_first
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.decoding import decode_as
from app.planning.snapshot.model import Pod
from app.planning.what_if import removals

# As for the loss of nodes. The rules for each pod by itself are always applied.
MOST_DRAINED_PODS = 60_000
# With the first, kubectl drain hangs or a pod is gone for good. With the second, it hangs for now, has to be
# forced, or leaves a pod Pending. Anything else keeps a pod out of podplan's own plans alone.
_HIGH = ("pdb_never", "not_replaced")
_MEDIUM = ("pdb", "would_pend", "would_preempt", "opted_out", "no_controller", "would_return")
_COVERED_BY: dict[Code, tuple[FindingCode, ...]] = {
    "system_namespace": ("one_node", "single_replica"),
    "critical": ("one_node", "single_replica"),
    "no_controller": ("lost_with_node",),
    "would_pend": ("lost_with_node",),
    "pdb": ("pending",),
}
_WAIVER = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"


class Upgrades:
    def __init__(self, simulation: Simulation, patched: PatchedCluster) -> None:
        self._simulation, self._patched = simulation, patched
        self._skipped = self._unknown = 0

    def findings(self, workloads: Sequence[ReviewedWorkload]) -> Iterator[Found]:
        simulation, nodes = self._simulation, self._simulation.cluster.snapshot.nodes
        blocked: dict[Pod, Blocker] = {}
        first = simulation.placements
        for node in sorted({pod.node for each in workloads for pod in _movable(each.placed)}):
            if nodes[node].is_virtual or not nodes[node].ready:  # no upgrade drains these
                continue
            if len(nodes) > 1 and simulation.placements - first < MOST_DRAINED_PODS:
                blocked |= _blocked(simulation, node)
            else:
                self._skipped += 1
                pods = _movable(simulation.cluster.residents[node])
                blocked |= {pod: blocker for pod in pods if (blocker := simulation.pods.blocker(pod))}
        for workload in workloads:
            worst = {pod: self._worst(pod, blocked[pod]) for pod in workload.placed if pod in blocked}
            if staying := {pod: blocker for pod, blocker in worst.items() if blocker}:
                yield self._finding(workload, staying)
            elif worst:
                self._unknown += 1

    def left_out(self) -> Iterator[LeftOut]:
        if self._skipped:
            message = "Nodes whose pods were judged by budgets, opt-outs and storage, but not by room to move"
            yield LeftOut("drains", self._skipped, message)
        if self._unknown:
            yield LeftOut(
                "unknown_moves", self._unknown, "Workloads whose move in a drain cannot be forecast"
            )

    def _worst(self, pod: Pod, first: Blocker) -> Blocker | None:
        """That podplan cannot forecast a move is no fault of the cluster's."""
        ignored = ["not_modelled"]
        if pod.template.runs_once:  # it ends by itself, so that nothing replaces it is no harm
            ignored += ["not_replaced", "no_controller"]
        found = (each for each in (first, *self._simulation.pods.blockers(pod)) if each.code not in ignored)
        return min((removals.lasting(self._simulation, pod, each) for each in found), key=_rank, default=None)

    def _finding(self, workload: ReviewedWorkload, staying: dict[Pod, Blocker]) -> Found:
        pod, blocker = min(staying.items(), key=lambda each: _rank(each[1]))
        return Found(
            workload,
            Harm.BLOCKS_DRAIN if _rank(blocker) < 2 else Harm.LEFT_BY_DRAIN,
            SEVERITIES[_rank(blocker)],
            {"node": pod.node_name, "nodes": len({each.node for each in staying})},
            self._proposal(workload, pod, blocker),
            request("/what-if", {"drain": [pod.node_name], "safe": True, "allowDowntime": True}),
            (pod, blocker),
            _COVERED_BY.get(blocker.code, ()),
        )

    def _proposal(self, workload: ReviewedWorkload, pod: Pod, blocker: Blocker) -> Proposal:
        budgets, remedy = self._simulation.budgets.covering(pod), blocker.cause.remedy
        if blocker.code == "pdb_never" and len(budgets) == 1:
            return self._to_budget(pod, Advice.OPEN_BUDGET, minAvailable=None, maxUnavailable=1)
        if blocker.code == "pdb_never":
            return Proposal(Advice.FOLLOW_REMEDY, {"remedy": "Let only one budget select the pod"})
        if blocker.code == "pdb" and not pod.ready:
            return self._to_budget(pod, Advice.EVICT_UNREADY, unhealthyPodEvictionPolicy="AlwaysAllow")
        if blocker.cause is Cause.BUDGET_SHORT:
            return Proposal(Advice.MAKE_READY)
        if blocker.code == "local_storage":
            data, waived = pod.template.local_data, pod.template.annotations.safe_to_evict_volumes
            volumes = ",".join((*data.empty_dirs, *data.host_paths))
            proposal = Proposal(Advice.WAIVE_VOLUMES, {"volumes": volumes})
            return self._annotating(workload, pod, proposal, _WAIVER, f"{waived},{volumes}".lstrip(","))
        if blocker.cause is Cause.OPTED_OUT:
            key = str(blocker.parameters["annotation"]).partition("=")[0]
            return self._annotating(workload, pod, Proposal(Advice.REMOVE_OPT_OUT, {"annotation": key}), key)
        if blocker.code in ("would_pend", "would_preempt", "would_overload"):
            template = next_template(self._simulation, pod)
            advice = Advice.REPLICATE_DATA if template.claims else Advice.WIDEN
            return self._patched.more_nodes(
                template, partial(_moves, pod), Proposal(advice, {"domain": "node"})
            )
        if blocker.code == "not_replaced":
            return Proposal(Advice.MEND_REPLACEMENT)
        if blocker.code == "no_controller":
            return Proposal(Advice.ADD_CONTROLLER)
        if remedy:
            return Proposal(Advice.FOLLOW_REMEDY, {"remedy": remedy.advice})
        return Proposal(Advice.MOVE_BY_HAND)

    def _to_budget(self, pod: Pod, advice: Advice, **spec: Any) -> Proposal:
        budget = self._simulation.budgets.covering(pod)[0]
        source = budget.source
        identity = source.metadata.namespace, source.metadata.name
        before = self._patched.budgets.get(identity, source).spec
        after = msgspec.convert(msgspec.to_builtins(before) | spec, wire.BudgetSpec)
        self._patched.budgets[identity] = replace(source, spec=after, status=wire.BudgetStatus())
        patch = object_patch(Workload(identity[0], "PodDisruptionBudget", identity[1]), **spec)
        return Proposal(advice, {"budget": budget.name}, patch, lambda: _moves(pod, self._patched.simulation))

    def _annotating(
        self, workload: ReviewedWorkload, pod: Pod, proposal: Proposal, key: str, value: str | None = None
    ) -> Proposal:
        written = msgspec.to_builtins(pod.template.annotations) | {key: value}
        annotations = msgspec.convert(written, wire.Annotations)
        data = local_data(decode_as(DetailedPod, pod.source).spec, annotations)
        self._patched.templates[pod.index] = replace(pod.template, annotations=annotations, local_data=data)
        proposal.patch = workload_patch(workload, template={"metadata": {"annotations": {key: value}}})
        proposal.check = lambda: _moves(pod, self._patched.simulation)
        return proposal


def _rank(blocker: Blocker) -> int:
    return 0 if blocker.code in _HIGH else 1 if blocker.code in _MEDIUM else 2


def _movable(pods: Sequence[Pod]) -> list[Pod]:
    return [pod for pod in pods if pod.is_movable]


def _blocked(simulation: Simulation, node: int, *, searches: bool = True) -> dict[Pod, Blocker]:
    """Most nodes drain in the first order tried. Only the others are worth the search for a better one."""
    pods = [pod for pod in simulation.cluster.residents[node] if simulation.cluster.node_of(pod) == node]
    evictions = [
        Evict(pod, removals.DRAIN, "", must_move=True) for pod in sorted(_movable(pods), key=largest_first)
    ]
    with simulation.trial():
        simulation.apply(Cordon(node, drains=True))
        with simulation.trial():
            blocked = forecast_drain(simulation, evictions, ()).blocked
        doubtful = [
            each for each in evictions if each.pod in blocked and not simulation.pods.blocker(each.pod)
        ]
        # A pod that cannot even go first stays in any order, unless it has to follow another.
        if searches and any(each.pod.template.affinity or _goes_first(simulation, each) for each in doubtful):
            return drain_in_best_order(simulation, evictions).blocked
        return blocked


def _goes_first(simulation: Simulation, eviction: Evict) -> bool:
    with simulation.trial():
        return not simulation.apply(eviction)


def _moves(pod: Pod, simulation: Simulation) -> bool:
    return simulation.cluster.snapshot.pods[pod.index] not in _blocked(simulation, pod.node, searches=False)
