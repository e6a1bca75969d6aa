"""What a reply says of measured usage."""

from collections.abc import Iterator

import numpy as np

from app.errors import Notice
from app.planning.cluster.measured import MeasuredUsage
from app.planning.cluster.nodes import Floats, Mask
from app.planning.cluster.state import Cluster
from app.planning.eviction.overload import CEILING, levels
from app.planning.report.gaps import some
from app.planning.report.reply import Plan
from app.planning.snapshot.metrics import METRICS_COMMAND

_TAKES_NO_PART = "A strategy that goes by it leaves those nodes out; the descheduler would evict nothing"


def add_measurements(plan: Plan, cluster: Cluster) -> None:
    """Call this once the pods are where the plan leaves them."""
    if (measured := cluster.measured) is None:
        return
    before = _percentages(cluster, measured.at_start)
    after = _percentages(cluster, {resource: measured.used(resource) for resource in measured.at_start})
    for row in plan.nodes:
        node = cluster.nodes.index[row.name]
        if measured.nodes[node]:
            row.used, row.used_after = before[node], after[node]
        if not np.isnan(load := measured.load.item(node)):
            row.used = (row.used or {}) | {"load": round(load * 100, 1)}
    notices = [*plan.warnings, *_gaps(cluster, measured), *_overloads(plan, cluster, measured)]
    plan.warnings = sorted(notices, key=lambda notice: (notice.code, notice.message))


def _percentages(cluster: Cluster, used: dict[str, Floats]) -> list[dict[str, float]]:
    columns = [cluster.percent_of_allocatable(*each).round(1).tolist() for each in used.items()]
    return [dict(zip(used, row, strict=True)) for row in zip(*columns, strict=True)]


def _gaps(cluster: Cluster, measured: MeasuredUsage) -> Iterator[Notice]:
    snapshot, ready = cluster.snapshot, cluster.nodes.ready
    if measured.has_metrics and (names := _names(cluster, ready & ~measured.nodes)):
        yield Notice("metrics_incomplete", f"NodeMetrics has no usage for {names}. {_TAKES_NO_PART}")
    if snapshot.node_load is not None and (names := _names(cluster, ready & np.isnan(measured.load))):
        yield Notice("metrics_incomplete", f"nodeLoad has no sample for {names}. {_TAKES_NO_PART}")
    if measured.has_metrics and "PodMetrics" not in snapshot.objects:
        finding = "The snapshot has no PodMetrics, so what each pod uses is unknown"
        yield Notice("metrics_incomplete", f"{finding}. Add the output of: {METRICS_COMMAND}")


def _overloads(plan: Plan, cluster: Cluster, measured: MeasuredUsage) -> Iterator[Notice]:
    targets = {
        each.forecast.node for each in plan.evictions if each.forecast and each.forecast.node != each.node
    }
    receives = np.array([node.name in targets for node in cluster.snapshot.nodes])
    for measure, percents in levels(cluster, measured):
        if names := _names(cluster, receives & (percents.round(6) > CEILING)):
            message = f"Replacements land on {names}, where the measured {measure} would be above {CEILING}%"
            yield Notice("would_overload", f"{message}. A safe plan avoids that")


def _names(cluster: Cluster, nodes: Mask) -> str:
    return some(cluster.snapshot.nodes[node].name for node in np.flatnonzero(nodes))
