"""Taking pods off their nodes: chosen evictions, drains, and the loss of nodes."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from app.errors import Notice
from app.kube.taints import Taint, untolerated
from app.planning.cluster.state import Cluster
from app.planning.report.gaps import naming
from app.planning.simulation.actions import Evict, SchedulePending
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.drain import drain_in_best_order
from app.planning.simulation.pods import belongs_to_node
from app.planning.simulation.simulation import Simulation
from app.planning.simulation.waves import Waves
from app.planning.snapshot.model import NOWHERE, Pod

EVICT, DRAIN, FAIL = "Evict", "Drain", "Fail"
_EVICTING_TAINT = Taint("node.kubernetes.io/unreachable", "NoExecute")


def lost_pods(cluster: Cluster, nodes: Sequence[int]) -> list[Pod]:
    return [pod for node in nodes for pod in cluster.residents[node] if pod.active]


def replace_lost_pods(simulation: Simulation, lost: Sequence[Pod]) -> None:
    """Their nodes have failed already. The replacements queue by priority."""
    queue = sorted(lost, key=lambda pod: -(pod.template.priority or 0))
    simulation.apply_all(Evict(pod, FAIL, f"{pod.node_name} is lost", is_lost=True) for pod in queue)
    # One may have waited only for a later one. Finding those takes a pass over the whole plan.
    if any(simulation.cluster.node_of(pod) == NOWHERE and not pod.template.stays_with_node for pod in lost):
        simulation.apply(SchedulePending())


def outage_warnings(simulation: Simulation, nodes: Sequence[int], lost: Sequence[Pod]) -> Iterator[Notice]:
    if stuck := [pod.key for pod in lost if _waits_for_its_node(simulation, pod)]:
        yield naming(
            "needs_node_deletion",
            "Nothing replaces {} until the lost node is deleted, as a cloud provider does, or is "
            "tainted node.kubernetes.io/out-of-service. The forecasts assume that it is",
            stuck,
        )
    if loses_control_plane(simulation.cluster, nodes):
        yield Notice(
            "control_plane_lost",
            "No majority of the etcd or control plane nodes is left. Without etcd, no pod is replaced or "
            "scheduled until they are back. The forecasts assume that the control plane still works",
        )


def loses_control_plane(cluster: Cluster, lost: Sequence[int]) -> bool:
    """etcd needs a majority of its members. Where it has nodes of its own, one API server is enough."""
    if not any(cluster.snapshot.nodes[place].is_control_plane for place in lost):
        return False
    nodes = {place: node for place, node in enumerate(cluster.snapshot.nodes) if not node.like}
    left = {place for place, node in nodes.items() if node.ready} - set(lost)
    servers = {place for place, node in nodes.items() if node.runs_api_server}
    members = {place for place, node in nodes.items() if node.runs_etcd} or servers
    has_quorum = members.isdisjoint(lost) or 2 * len(members & left) > len(members)
    return not (has_quorum and (servers.isdisjoint(lost) or servers & left))


def _waits_for_its_node(simulation: Simulation, pod: Pod) -> bool:
    """A StatefulSet waits for its pod to be confirmed gone, and some pods tolerate a lost node for ever."""
    if pod.template.stays_with_node or not pod.template.owners:
        return False
    endless = tuple(each for each in simulation.replacements.of(pod).spec.tolerations if each.seconds is None)
    return pod.template.owned_by("StatefulSet") or not untolerated([_EVICTING_TAINT], endless)


def evict_at_once(simulation: Simulation, evictions: Sequence[Evict]) -> Iterator[Notice]:
    """It is one wave: replacements take up room, but are not yet ready, so budgets do not recover."""
    waves, drained = Waves(simulation), []
    for lost, _ in simulation.evictions():
        waves.add(lost.pod)
    for each in evictions:
        pod = each.pod
        stays = belongs_to_node(pod) if each.strategy == DRAIN else None
        if blocker := stays or simulation.pods.excluded(pod) or waves.blocker(pod):
            simulation.block(each, blocker)
            continue
        waves.add(pod)
        simulation.apply(each)
        if each.strategy == DRAIN and not pod.finished:
            drained.append(pod)
    simulation.apply(SchedulePending())
    if bare := [pod.key for pod in drained if not pod.template.owners]:
        yield naming("drain_needs_force", "Nothing recreates {}; kubectl drain asks for --force", bare)
    if local := [pod.key for pod in drained if pod.template.has_local_storage]:
        message = "Local data stays behind or is lost for {}"
        yield naming(
            "drain_loses_data",
            f"{message}; for emptyDir, kubectl drain asks for --delete-emptydir-data",
            local,
        )


def evict_safely(simulation: Simulation, evictions: Sequence[Evict]) -> None:
    # A pod that has finished or is terminating holds no drain up.
    wanted = [
        replace(each, must_move=each.strategy == DRAIN)
        for each in evictions
        if each.strategy == EVICT or each.pod.active
    ]
    pods = (each.pod for each in wanted)
    staying = {pod: Cause.TERMINATING() if pod.terminating else belongs_to_node(pod) for pod in pods}
    result = drain_in_best_order(simulation, [each for each in wanted if not staying[each.pod]])
    simulation.repeat(result.steps)
    for each in wanted:
        if blocker := staying[each.pod] or result.blocked.get(each.pod):
            simulation.block(each, lasting(simulation, each.pod, blocker))


def lasting(simulation: Simulation, pod: Pod, blocker: Blocker) -> Blocker:
    """Tell a budget that will never allow the eviction from one that does not allow it now."""
    is_never = blocker.code == "pdb" and simulation.budgets.never_allows(pod)
    return Cause.BUDGET_NEVER(detail=blocker.reason) if is_never else blocker
