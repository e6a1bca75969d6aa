"""Taking pods off their nodes: chosen evictions, drains, and the loss of nodes."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from app.errors import Notice
from app.kube.taints import Taint, untolerated
from app.planning.cluster.state import Cluster
from app.planning.eviction.actions import LATER, Evict, Proposal
from app.planning.eviction.evictor import Evictor
from app.planning.eviction.forecast import landing
from app.planning.eviction.nodes import is_control_plane
from app.planning.eviction.protections import Protections
from app.planning.eviction.safe import SafeEvictor
from app.planning.report.gaps import some
from app.planning.report.reply import Refusal
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE, Pod
from app.planning.what_if.followers import find_group

EVICT, DRAIN, FAIL = "Evict", "Drain", "Fail"
_STATIC = Refusal("static", "A drain leaves static and mirror pods in place")
_DAEMON = Refusal("daemonset", "A drain leaves DaemonSet pods in place")
_EVICTING_TAINT = Taint("node.kubernetes.io/unreachable", "NoExecute")


def lose_nodes(evictor: Evictor, scheduler: Scheduler, nodes: Sequence[int]) -> Iterator[Notice]:
    """All their pods go before the first is replaced, and the replacements queue by priority."""
    cluster = scheduler.cluster
    lost = [pod for node in nodes for pod in cluster.residents[node] if not (pod.finished or pod.terminating)]
    lost.sort(key=lambda pod: -(pod.template.priority or 0))
    for pod in lost:
        evictor.record(Evict(Proposal(pod, None, FAIL, f"{pod.node_name} is lost")))
    for pod in lost:
        evictor.forecast(scheduler, pod)
    _retry_pending(evictor, scheduler)
    for pod in lost:
        if cluster.node_of(pod) == NOWHERE:
            evictor.budgets.lose(pod)
    if stuck := [pod.key for pod in lost if _waits_for_its_node(evictor, pod)]:
        yield Notice(
            "needs_node_deletion",
            f"Nothing replaces {some(stuck)} until the lost node is deleted, as a cloud provider does, or is "
            "tainted node.kubernetes.io/out-of-service. The forecasts assume that it is",
        )
    if _loses_control_plane(cluster, nodes):
        yield Notice(
            "control_plane_lost",
            "No majority of the control plane nodes is left. If etcd runs on them, no pod is replaced or "
            "scheduled until they are back. The forecasts assume that the control plane still works",
        )


def _loses_control_plane(cluster: Cluster, lost: Sequence[int]) -> bool:
    members = {place: node for place, node in enumerate(cluster.snapshot.nodes) if is_control_plane(node)}
    left = [place for place, node in members.items() if node.ready and not cluster.failed[place]]
    return not members.keys().isdisjoint(lost) and 2 * len(left) <= len(members)


def _waits_for_its_node(evictor: Evictor, pod: Pod) -> bool:
    """A StatefulSet waits for its pod to be confirmed gone, and some pods tolerate a lost node for ever."""
    if pod.template.stays_with_node or not pod.template.owners:
        return False
    lasting = tuple(each for each in evictor.replacements.of(pod).spec.tolerations if each.seconds is None)
    return pod.template.owned_by("StatefulSet") or not untolerated([_EVICTING_TAINT], lasting)


def evict_at_once(evictor: Evictor, scheduler: Scheduler, proposals: Sequence[Proposal]) -> Iterator[Notice]:
    """It is one wave: replacements take up room, but are not yet ready, so budgets do not recover."""
    drained = []
    for proposal in proposals:
        if proposal.pod in evictor.evictions:
            continue
        if refusal := _left_by_drain(proposal) or evictor.evict(proposal):
            evictor.block(proposal, refusal)
            continue
        evictor.forecast(scheduler, proposal.pod)
        if proposal.strategy == DRAIN and not proposal.pod.finished:
            drained.append(proposal.pod)
    _retry_pending(evictor, scheduler)
    if bare := [pod.key for pod in drained if not pod.template.owners]:
        yield Notice("drain_needs_force", f"Nothing recreates {some(bare)}; kubectl drain asks for --force")
    if local := [pod.key for pod in drained if pod.template.has_local_storage]:
        message = f"Local data stays behind or is lost for {some(local)}"
        yield Notice(
            "drain_loses_data", f"{message}; for emptyDir, kubectl drain asks for --delete-emptydir-data"
        )


def _retry_pending(evictor: Evictor, scheduler: Scheduler) -> None:
    """A replacement may have waited only for a later one, as its affinity or spread can make it do."""
    cluster, has_landed = scheduler.cluster, True
    while has_landed:
        has_landed, unplaced = False, set()
        for pod, action in evictor.evictions.items():
            if not _is_unscheduled(evictor, action) or (new := cluster.occupant(pod)).template in unplaced:
                continue
            decision = scheduler.choose(new)
            if decision.node == NOWHERE:
                unplaced.add(new.template)
                continue
            replacement = evictor.replacements.of(pod)
            action.forecast = landing(cluster, pod, decision, replacement.notes)
            action.hazard = replacement.risk.code if replacement.risk else None
            scheduler.bind(new, decision)
            has_landed = True


def _is_unscheduled(evictor: Evictor, action: Evict) -> bool:
    """Tell whether its replacement exists and is the scheduler's to place, but has found no node."""
    if not action.forecast or action.forecast.outcome != "pending":
        return False
    replacement = evictor.replacements.of(action.proposal.pod)
    return not (replacement.obstacle or replacement.spec.node_name or replacement.template.stays_with_node)


def evict_safely(evictor: SafeEvictor, protections: Protections, proposals: Sequence[Proposal]) -> None:
    """Go on for as long as pods move: one move may open the way for another."""
    chosen = [each for each in proposals if each.strategy == EVICT]
    # A pod that has finished or is terminating holds no drain up. Large pods go first, while there is room.
    drained = [
        replace(each, must_move=True)
        for each in sorted(proposals, key=lambda each: largest_first(each.pod))
        if each.strategy == DRAIN and not (each.pod.finished or each.pod.terminating)
    ]
    evicted = None
    while evicted != len(evictor.evictions):
        evicted = len(evictor.evictions)
        evictor.reconsider()
        for proposal in chosen + drained:
            evictor.attempt(partial(_ask, evictor, protections, proposal))
        evictor.finish_waves()
        if evicted == len(evictor.evictions):
            _evict_a_group(evictor, protections, drained)


def _evict_a_group(evictor: SafeEvictor, protections: Protections, drained: Sequence[Proposal]) -> None:
    staying = [
        each
        for each in drained
        if not (each.pod in evictor.evictions or _left_by_drain(each) or protections.refusal(each.pod))
    ]
    checks, evictor.checks = evictor.checks, []
    evictor.reconsider()
    for proposal in find_group(evictor, staying):
        evictor.attempt(partial(_ask, evictor, protections, proposal))
        evictor.finish_waves()
    evictor.checks = checks


def largest_first(pod: Pod) -> tuple[int, ...]:
    """Sort key: pods that need devices, then by CPU and memory."""
    demand = pod.template.demand
    devices = sum(amount for name, amount in demand.requests.items() if "/" in name)
    return -devices, -demand.load[0], -demand.load[1]


def _ask(evictor: SafeEvictor, protections: Protections, proposal: Proposal) -> None:
    pod = proposal.pod
    if pod in evictor.evictions:
        return
    refusal = _left_by_drain(proposal) or protections.refusal(pod) or evictor.evict(proposal)
    if refusal and refusal is not LATER:
        if refusal.code == "pdb" and evictor.budgets.never_allows(pod):
            refusal = Refusal("pdb_never", f"{refusal.reason}. Waiting will not change that")
        elif refusal.code == "system_namespace":
            refusal = refusal._replace(
                reason=f"{refusal.reason}, unless they are replicated and moveSystemPods is set"
            )
        evictor.block(proposal, refusal)


def _left_by_drain(proposal: Proposal) -> Refusal | None:
    template = proposal.pod.template
    if proposal.strategy != DRAIN or not template.stays_with_node:
        return None
    return _STATIC if template.is_static else _DAEMON
