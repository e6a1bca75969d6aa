"""What a consolidation plan adds to the tables of a plan."""

from collections import Counter

from msgspec.structs import astuple

from app.cli.output.tables import Page, Styled, numbers, texts
from app.errors import counted
from app.planning.consolidation.reply import (
    ConsolidationNode,
    ConsolidationPlan,
    ConsolidationSummary,
    StaysBecause,
)
from app.planning.report.reply import Plan


def staying(plan: Plan) -> list[tuple[ConsolidationNode, StaysBecause]]:
    nodes = plan.nodes if isinstance(plan, ConsolidationPlan) else []
    return [(node, node.stays_because) for node in nodes if node.stays_because]


def print_stays(page: Page, plan: Plan) -> None:
    columns = texts("Node") + numbers("A month") + texts("Code") + texts("Pod", "Reason", under="Node")
    rows = [
        (node.name, node.monthly_cost, Styled(why.code, "yellow"), why.pod, why.reason)
        for node, why in sorted(staying(plan), key=lambda entry: entry[1].remedy is None)
    ]
    page.table("Nodes that stay", columns, rows)


def print_obstacles(page: Page, plan: Plan) -> None:
    if isinstance(plan, ConsolidationPlan):
        columns = (
            texts("Obstacle") + numbers("Nodes", "Raises the bound by") + texts("Remedy", under="Obstacle")
        )
        rows = [(each.code, each.nodes or None, each.worth_up_to, each.remedy) for each in plan.obstacles]
        page.table("Obstacles", columns, rows)


def print_remedies(page: Page, plan: Plan) -> None:
    if isinstance(plan, ConsolidationPlan):
        columns = texts("Step") + numbers("Saves", "More", "Frees", "Evictions", "Downtime")
        rows = [(each.advice, *astuple(each)[3:]) for each in plan.remedies]
        page.table("To save more, step by step", columns, rows)


def print_trade_offs(page: Page, plan: Plan) -> None:
    if isinstance(plan, ConsolidationPlan):
        columns = numbers("--max-evictions", "Evictions", "Frees", "Adds", "Saves", "% of the saving")
        rows = [(*astuple(each)[:-1], str(each.share_of_saving)) for each in plan.trade_offs]
        page.table("With fewer evictions", columns, rows)


def print_bound(page: Page, summary: ConsolidationSummary) -> None:
    for (kind, zone, like), count in Counter((n.type, n.zone, n.like) for n in summary.add_nodes).items():
        page.line(
            f"Adds first: {counted(count, 'node')} of {kind}{f' in {zone}' if zone else ''}, like {like}"
        )
    if summary.nodes_already_empty:
        page.line(f"Already empty: {len(summary.nodes_already_empty):,} of the freed nodes")
    bound, is_best = summary.monthly_saving_bound, summary.share_of_bound == 100
    if not summary.nodes_freed:
        verdict = "Nothing can be removed" if is_best else "No plan was found that removes a node"
        page.line(Styled(verdict, "bold"), " within these options")
    elif is_best:
        page.line("No plan within these options ", "saves more" if bound else "frees more")
    elif bound:
        page.line(f"That is {summary.share_of_bound}% of {bound.amount}, which no plan can exceed")
