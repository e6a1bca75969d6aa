"""From a snapshot to a rotation plan."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from app.errors import Notice, counted
from app.planning.cluster.state import Cluster
from app.planning.cluster.workloads import Workload
from app.planning.report.builder import Report, wording
from app.planning.report.gaps import naming, some
from app.planning.report.prices import NodePrices
from app.planning.rotation.options import RotationOptions
from app.planning.rotation.pool import RotatedPool
from app.planning.rotation.reply import RotationPlan, RotationSummary, SkippedNode
from app.planning.rotation.search import RotationSearch
from app.planning.simulation.blockers import Code
from app.planning.snapshot.model import NOWHERE, ZONE, Pod, Snapshot

# For the blockers that have no remedy on other routes, where a node that stays is no failure.
_REMEDIES: dict[Code, str] = {
    "control_plane": "Replace it with your distribution's own tool",
    "local_volume": "Move the data, and delete the volume",
    "not_ready": "Repair the node, or delete it",
    "would_pend": "Add room that suits the pod, or loosen the rule that keeps it out",
}


def rotate(snapshot: Snapshot, options: RotationOptions, now: datetime, prices: NodePrices) -> RotationPlan:
    pool = RotatedPool(snapshot, options, now)
    search, simulation = RotationSearch(pool), pool.simulation
    rotation = search.best(options.max_surge)
    least_surge, most_replaced = search.least_surge()
    simulation.repeat(rotation.steps)

    skipped, lacks_surge = [], set[int]()
    if least_surge > options.max_surge:
        lacks_surge = rotation.skipped.keys() - search.best(least_surge).skipped
    for node, found in sorted((pool.skipped | rotation.skipped).items()):
        for blocker, pod in found:
            row = SkippedNode(snapshot.nodes[node].name, pod.key if pod else None, **wording(blocker))
            if node in lacks_surge:
                row.remedy, row.option = f"Set maxSurge to {least_surge}", "maxSurge"
            row.remedy = row.remedy or _REMEDIES.get(row.code)
            skipped.append(row)
            if pod and pod.node == node and pod not in simulation.blocked:
                simulation.block(pool.eviction(pod, node), blocker)
    names = list(dict.fromkeys(each.node for each in skipped))
    gain = most_replaced - len(simulation.removed_nodes())
    notices = list(_notices(names, least_surge, gain))
    if options.keep_spread:
        notices += _narrowed(simulation.cluster)
    report = Report(simulation, prices, rotation.assurance, notices=notices)
    summary = report.summary(
        RotationSummary,
        nodes_skipped=names,
        moved_twice=rotation.evictions - len({each.pod for each, _ in simulation.evictions()}),
        least_surge=least_surge,
        replaced_with_least_surge=most_replaced,
    )
    return report.plan(RotationPlan, summary, skipped=skipped)


def _notices(skipped: list[str], least_surge: int, gain: int) -> Iterator[Notice]:
    if skipped:
        yield Notice("nodes_skipped", f"The plan does not replace {some(skipped)}")
    if gain > 0:
        message = f"With a maxSurge of {least_surge}, the plan would replace {counted(gain, 'more node')}"
        yield Notice("needs_surge", message, "maxSurge")


def _narrowed(cluster: Cluster) -> Iterator[Notice]:
    """Every selected node has to go, so a rotation cannot keep one for the sake of a workload's spread."""
    replicas: dict[Workload, list[Pod]] = defaultdict(list)
    for pod in cluster.snapshot.pods:
        if pod.serving and pod.node != NOWHERE and pod.is_movable and not pod.template.runs_once:
            replicas[cluster.workloads.of(pod)].append(pod)
    zone, narrowed = cluster.nodes.domains(ZONE).of_place, []
    for workload, pods in replicas.items():
        before, after = [pod.node for pod in pods], [cluster.node_of(pod) for pod in pods]
        if len(set(after)) == 1 < len(set(before)) or len(set(zone[after])) == 1 < len(set(zone[before])):
            narrowed.append(f"{workload.namespace}/{workload.name}")
    if narrowed:
        message = "By the forecast, {} will be left on one node or in one zone"
        yield naming("spread_narrowed", f"{message}; spread them again afterwards", narrowed)
