"""One table of a plan as CSV."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import fields

from app.cli.output import consolidation, rotation
from app.cli.output.formats import Field, print_csv
from app.cli.output.plans import MEASURES, RESOURCES
from app.planning.report.reply import Eviction, NodeUtilization, Plan

# The tables that are one of the plan's own lists, and the fields of their rows.
_LISTS = {
    "blocked": "namespace name node profile strategy wantedBecause code reason",
    "placements": "namespace name node added preempts reason",
    "workloads": "namespace kind name readyBefore readyAtWorst readyAfter impact staysDown",
    "strategies": "profile strategy evicted blocked reason",
    "obstacles": "code nodes remedy worthUpTo",
    "remedies": "advice monthlySaving gain nodesFreed evictions downtime",
    "trade-offs": "maxEvictions evictions nodesFreed nodesAdded monthlySaving shareOfSaving",
    "skipped": "node code pod reason remedy",
}


def print_plan_csv(plan: Plan, section: str) -> None:
    header, rows = _csv_table(plan, section)
    print_csv(header.split(), rows)


def _csv_table(plan: Plan, section: str) -> tuple[str, Iterable[Sequence[Field]]]:
    if header := _LISTS.get(section):
        return header, _named_fields(getattr(plan, section.replace("-", "_"), ()), header)
    if section == "nodes":
        return _nodes_csv(plan.nodes)
    if section == "order":
        return "wave step node type zone evictions", rotation.order(plan)
    if section == "stays":
        return "name monthlyCost code reason pod remedy worthUpTo", (
            (node.name, node.monthly_cost, why.code, why.reason, why.pod, why.remedy, why.worth_up_to)
            for node, why in consolidation.staying(plan)
        )
    header = "wave namespace name uid node ownerKind ownerName profile strategy reason downtime"
    return f"{header} outcome forecastNode forecastReason", map(_eviction_row, plan.evictions)


def _named_fields(rows: Sequence[Struct], header: str) -> Iterable[Sequence[Field]]:
    attributes = {each.encode_name: each.name for each in fields(rows[0])} if rows else {}
    return ([getattr(row, attributes[name]) for name in header.split()] for row in rows)


def _nodes_csv(nodes: Sequence[NodeUtilization]) -> tuple[str, Iterable[Sequence[Field]]]:
    header = "name class cpuBefore cpuAfter memoryBefore memoryAfter podsBefore podsAfter reason"
    measures = MEASURES if any(node.used for node in nodes) else ()
    rows = (
        (
            node.name,
            node.node_class,
            *(side.get(resource) for resource in RESOURCES for side in (node.before, node.after)),
            node.reason,
            *((node.used or {}).get(measure) for measure in measures),
        )
        for node in nodes
    )
    return header + " cpuUsed memoryUsed load" * bool(measures), rows


def _eviction_row(each: Eviction) -> list[Field]:
    owner = (each.owner.kind, each.owner.name) if each.owner else (None, None)
    forecast = (
        (each.forecast.outcome, each.forecast.node, each.forecast.reason) if each.forecast else (None,) * 3
    )
    pod = (each.namespace, each.name, each.uid, each.node)
    return [each.wave, *pod, *owner, each.profile, each.strategy, each.reason, each.downtime, *forecast]
