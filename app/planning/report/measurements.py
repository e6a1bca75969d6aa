"""What a reply says of measured usage."""

from collections.abc import Iterator, Mapping

import numpy as np

from app.errors import Notice
from app.planning.cluster.measured import LOAD_CEILING, Measurements, levels
from app.planning.cluster.nodes import Floats, Mask
from app.planning.cluster.state import Cluster
from app.planning.report.gaps import some
from app.planning.snapshot.metrics import METRICS_COMMAND

_TAKES_NO_PART = "A strategy that goes by it leaves those nodes out; the descheduler would evict nothing"


def measured_rows(cluster: Cluster) -> list[tuple[dict[str, float] | None, dict[str, float] | None]]:
    """Return each node's usage before and after the plan."""
    if (measured := cluster.measured) is None:
        return [(None, None)] * cluster.nodes.count
    percent = cluster.nodes.percent_of_allocatable
    before = percent_rows({name: percent(name, used) for name, used in measured.at_start.items()})
    after = percent_rows({name: percent(name, measured.used(name)) for name in measured.at_start})
    rows = []
    for node, load in enumerate(measured.load.tolist()):
        used = (before[node] if measured.nodes[node] else {}) | (
            {} if np.isnan(load) else {"load": round(load * 100, 1)}
        )
        rows.append((used or None, after[node] if measured.nodes[node] else None))
    return rows


def measurement_warnings(cluster: Cluster, targets: list[int]) -> Iterator[Notice]:
    """`targets` are the nodes that pods move to."""
    if (measured := cluster.measured) is None:
        return
    yield from _gaps(cluster, measured)
    receives = np.isin(np.arange(cluster.nodes.count), targets)
    for measure, percents in levels(cluster.nodes, measured):
        if names := _names(cluster, receives & (percents.round(6) > LOAD_CEILING)):
            message = (
                f"Replacements land on {names}, where the measured {measure} would be above {LOAD_CEILING}%"
            )
            yield Notice("would_overload", f"{message}. A safe plan avoids that")


def percent_rows(by_resource: Mapping[str, Floats]) -> list[dict[str, float]]:
    columns = [percents.round(1).tolist() for percents in by_resource.values()]
    return [dict(zip(by_resource, row, strict=True)) for row in zip(*columns, strict=True)]


def _gaps(cluster: Cluster, measured: Measurements) -> Iterator[Notice]:
    snapshot, ready = cluster.snapshot, cluster.nodes.ready & ~cluster.nodes.are_new
    if measured.has_metrics and (names := _names(cluster, ready & ~measured.nodes)):
        yield Notice("metrics_incomplete", f"NodeMetrics has no usage for {names}. {_TAKES_NO_PART}")
    if snapshot.node_load is not None and (names := _names(cluster, ready & np.isnan(measured.load))):
        yield Notice("metrics_incomplete", f"nodeLoad has no sample for {names}. {_TAKES_NO_PART}")
    if measured.has_metrics and "PodMetrics" not in snapshot.objects:
        finding = "The snapshot has no PodMetrics, so what each pod uses is unknown"
        yield Notice("metrics_incomplete", f"{finding}. Add the output of: {METRICS_COMMAND}")


def _names(cluster: Cluster, nodes: Mask) -> str:
    return some(cluster.snapshot.nodes[node].name for node in np.flatnonzero(nodes))
