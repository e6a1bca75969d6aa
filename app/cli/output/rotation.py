"""What a rotation plan adds to the tables of a plan."""

from collections import Counter

from app.cli.output.tables import Cell, Page, Styled, numbers, texts
from app.errors import counted
from app.planning.report.reply import Plan
from app.planning.rotation.reply import RotationPlan, RotationSummary


def order(plan: Plan) -> list[tuple[int, str, str, str | None, str | None, int | None]]:
    """Return each node that comes or goes: its wave, what happens, its name, type, zone and evictions."""
    if not plan.summary.remove_nodes:
        return []
    nodes, evictions = {node.name: node for node in plan.nodes}, Counter(each.node for each in plan.evictions)
    changes = [(each.before_wave, "add", each.name) for each in plan.summary.add_nodes]
    changes += [(each.after_wave, "remove", each.node) for each in plan.summary.remove_nodes]
    return [
        (wave, change, name, nodes[name].instance_type, nodes[name].zone, evictions.get(name))
        for wave, change, name in sorted(changes, key=lambda each: each[:2])
    ]


def print_order(page: Page, plan: Plan) -> None:
    columns = (
        texts("When", "Step", "Node") + texts("Type", under="Node") + texts("Zone") + numbers("Evictions")
    )
    rows: list[list[Cell]] = [
        [f"{'before' if change == 'add' else 'after'} wave {wave}", change, *rest]
        for wave, change, *rest in order(plan)
    ]
    page.table("Order of nodes", columns, rows)


def print_skipped(page: Page, plan: Plan) -> None:
    skipped = plan.skipped if isinstance(plan, RotationPlan) else []
    rows = [(each.node, Styled(each.code, "yellow"), each.pod, each.reason, each.remedy) for each in skipped]
    page.table("Skipped nodes", texts("Node", "Code") + texts("Pod", "Reason", "Remedy", under="Node"), rows)


def print_summary(page: Page, summary: RotationSummary) -> None:
    replaced, added = counted(len(summary.nodes_freed), "node"), len(summary.add_nodes)
    page.line(Styled(f"Replaces {replaced}", "bold"), f" with {added:,} new" * bool(added))
    if summary.nodes_skipped:
        page.line(Styled(f"Skips {counted(len(summary.nodes_skipped), 'node')}", "yellow"))
    if summary.moved_twice:
        page.line(f"Second moves, for lack of room: {summary.moved_twice:,}")
    if most := summary.replaced_with_least_surge:
        page.line(f"A maxSurge of {summary.least_surge:,} is enough for {counted(most, 'node')}")
