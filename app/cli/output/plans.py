"""A plan as tables, or as Markdown."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

from app.cli.output import consolidation, rotation
from app.cli.output.markdown import MarkdownPage
from app.cli.output.tables import Cell, Page, Styled, numbers, texts
from app.errors import counted
from app.planning.consolidation.reply import ConsolidationSummary
from app.planning.report.reply import (
    BlockedPod,
    Eviction,
    MonthlySaving,
    Placement,
    Plan,
    PodExplanation,
    PodForecast,
    Summary,
    WorkloadImpact,
)
from app.planning.rotation.reply import RotationSummary

RESOURCES = ("cpu", "memory", "pods")
MEASURES = ("cpu", "memory", "load")
_OUTCOME_STYLES = {
    "moves": "green",
    "returns": "yellow",
    "pending": "red",
    "gone": "dim",
    "unknown": "yellow",
}
_MARKDOWN_SECTIONS = (
    "remedies",
    "trade-offs",
    "obstacles",
    "skipped",
    "order",
    "workloads",
    "evictions",
    "blocked",
    "placements",
)
_CLASS_STYLES = {"underused": "cyan", "overused": "red", "excluded": "dim"}
_IMPACT_STYLES = {"down": "red", "below_budget": "red", "degraded": "yellow"}
_NAMED_NODES = 10
_ASSURANCES = {
    "proved": Styled("Proved to strand no pod", "green"),
    "tried": Styled("Stranded no pod in simulation", "yellow"),
}


def print_plan_tables(plan: Plan, sections: Sequence[str], max_rows: int | None) -> None:
    """The summary comes last, where a terminal leaves it in view."""
    page, summary = Page(max_rows), plan.summary
    page.line(*_title(summary))
    for name in sections or (() if plan.explanation else SECTIONS):
        SECTIONS[name](page, plan)
    if plan.explanation:
        _explanation(page, plan.explanation)
    page.line()
    print_summary(page, summary)


def _title(summary: Summary) -> tuple[Styled, str]:
    kind = {ConsolidationSummary: "Consolidation", RotationSummary: "Rotation"}.get(type(summary), "What-if")
    profiles = ", ".join(summary.profiles) or kind
    size = f"{counted(summary.nodes, 'node')} and {counted(summary.pods, 'pod')}"
    return Styled(profiles + " (safe)" * summary.safe, "bold"), f" on {size}"


def _change(
    before: Mapping[str, float] | None, after: Mapping[str, float] | None, measure: str
) -> str | None:
    shares = (f"{side[measure]:.0f}%" for side in (before, after) if side and measure in side)
    return " → ".join(dict.fromkeys(shares)) or None


def _nodes(page: Page, plan: Plan) -> None:
    rows: list[list[Cell]] = [
        [
            node.name,
            Styled(node.change, "bold")
            if node.change
            else Styled(node.node_class, _CLASS_STYLES.get(node.node_class, "")),
            *(_change(node.before, node.after, resource) for resource in RESOURCES),
            *(_change(node.used, node.used_after, measure) for measure in MEASURES),
        ]
        for node in sorted(plan.nodes, key=lambda node: node.before == node.after)
    ]
    shares = numbers("CPU", "Memory", "Pods", "CPU used", "Memory used", "Load")
    page.table("Nodes: requests before → after", texts("Node") + texts("Class", under="Node") + shares, rows)


def _strategies(page: Page, plan: Plan) -> None:
    columns = texts("Strategy") + numbers("Evicts", "Blocked") + texts("Why none", under="Strategy")
    rows = [
        (each.strategy, each.evicted, each.blocked, None if each.evicted else each.reason)
        for each in plan.strategies
    ]
    page.table("Strategies", columns, rows)


def _blocked(page: Page, plan: Plan) -> None:
    columns = texts("Pod", "Node") + texts("Code", under="Node") + texts("Reason", under="Pod")
    rows = [(_pod(each), each.node, Styled(each.code, "yellow"), each.reason) for each in plan.blocked]
    page.table("Blocked", columns, rows)


def _evictions(page: Page, plan: Plan) -> None:
    details = texts("Forecast", under="Node") + texts("Reason", "Note", under="Pod")
    rows = [
        (each.wave, _pod(each), each.node, _forecast(each.forecast), each.reason, _note(each))
        for each in plan.evictions
    ]
    page.table("Evictions", numbers("Wave") + texts("Pod", "Node") + details, rows)


def _placements(page: Page, plan: Plan) -> None:
    rows = [
        (
            _pod(each),
            Styled(f"→ {each.node}", "green") if each.node else Styled("pending", "red"),
            each.reason,
            Styled(", ".join(each.preempts), "red") if each.preempts else None,
        )
        for each in sorted(plan.placements, key=lambda each: each.node is not None)
    ]
    title = "Pending and added pods" if any(each.added for each in plan.placements) else "Pending pods"
    page.table(title, texts("Pod", "Node") + texts("Reason", "Preempts", under="Pod"), rows)


def _workloads(page: Page, plan: Plan) -> None:
    def impact(row: WorkloadImpact) -> Styled:
        return Styled("stays down" if row.stays_down else row.impact, _IMPACT_STYLES.get(row.impact, ""))

    names = texts("Workload") + texts("Kind", under="Workload")
    rows = [
        (_pod(each), each.kind, each.ready_before, each.ready_at_worst, each.ready_after, impact(each))
        for each in plan.workloads
    ]
    page.table(
        "Workloads: ready pods", names + numbers("Before", "At worst", "After") + texts("Impact"), rows
    )


SECTIONS: dict[str, Callable[[Page, Plan], None]] = {
    "nodes": _nodes,
    "strategies": _strategies,
    "blocked": _blocked,
    "evictions": _evictions,
    "placements": _placements,
    "workloads": _workloads,
    "stays": consolidation.print_stays,
    "obstacles": consolidation.print_obstacles,
    "remedies": consolidation.print_remedies,
    "trade-offs": consolidation.print_trade_offs,
    "order": rotation.print_order,
    "skipped": rotation.print_skipped,
}


def _pod(entry: Eviction | BlockedPod | PodExplanation | Placement | WorkloadImpact) -> str:
    return f"{entry.namespace}/{entry.name}"


def _forecast(forecast: PodForecast | None) -> Styled | None:
    if forecast is None:
        return None
    text = f"→ {forecast.node}" if forecast.outcome == "moves" else forecast.outcome
    return Styled(text, _OUTCOME_STYLES[forecast.outcome])


def _note(eviction: Eviction) -> Styled | None:
    forecast = eviction.forecast
    notes = [
        eviction.downtime and "Downtime: the last ready replica",
        forecast and forecast.preempts and f"Preempts {', '.join(forecast.preempts)}",
        forecast and forecast.reason,
    ]
    text = ". ".join(note for note in notes if isinstance(note, str))
    return Styled(text, "yellow") if text else None


def _explanation(page: Page, pod: PodExplanation) -> None:
    protections = [
        (each.code, Styled("yes", "yellow") if each.applies else "no", each.reason)
        for each in pod.protections
    ]
    page.table("Protections", texts("Protection", "Applies", "Reason"), protections)
    verdicts = [(each.strategy, each.verdict, each.reason) for each in pod.strategies]
    page.table("Verdicts", texts("Strategy", "Verdict") + texts("Reason", under="Strategy"), verdicts)
    page.heading(f"{_pod(pod)}{f' on {pod.node}' if pod.node else ''}: {pod.verdict.replace('_', ' ')}")
    page.line(pod.reason)


def print_summary(page: Page, summary: Summary) -> None:
    headline = f"{counted(summary.evictions, 'eviction')} in {counted(summary.waves, 'wave')}"
    page.line(Styled(headline if summary.evictions else "No evictions", "bold"), _breakdown(summary.outcomes))
    if summary.blocked:
        page.line(f"{counted(summary.blocked, 'pod')} blocked", _breakdown(summary.blocked_by_code))
    if summary.downtime:
        page.line(Styled(f"Downtime for {counted(summary.downtime, 'workload')}", "yellow"))
    for wave in sorted({each.before_wave for each in summary.cordon}):
        nodes = [each.node for each in summary.cordon if each.before_wave == wave]
        page.line(f"Cordon before wave {wave}: {', '.join(nodes)}")
    if temporary := [each.node for each in summary.cordon if each.uncordon_after_wave]:
        page.line(f"Uncordon after the last wave: {', '.join(temporary)}")
    if isinstance(summary, RotationSummary):
        rotation.print_summary(page, summary)
    elif freed := summary.nodes_freed:
        names = ", ".join(freed[:_NAMED_NODES]) + (" and more" if freed[_NAMED_NODES:] else "")
        page.line(f"Frees {counted(len(freed), 'node')}: {names}")
    if summary.monthly_saving and (Decimal(summary.monthly_saving.amount) or not summary.remove_nodes):
        page.line("Saves ", *monthly(summary.monthly_saving))
        if description := summary.monthly_saving.catalog_description:
            page.line(Styled(f"About that catalog: {description.strip()}", "dim"))
    if isinstance(summary, ConsolidationSummary):
        consolidation.print_bound(page, summary)
    if summary.added_monthly_cost:
        page.line("The added nodes cost ", *monthly(summary.added_monthly_cost))
    if summary.evictions and (assurance := summary.assurance):
        page.line(_ASSURANCES[assurance.level], f". {assurance.reason}")
    if summary.findings:
        page.line("Findings: ", Styled(", ".join(summary.findings), "yellow"))


def monthly(saving: MonthlySaving) -> tuple[Styled, str]:
    amount = " ".join(filter(None, (saving.amount, saving.currency)))
    source = "your node prices" if saving.source == "nodePrices" else "the catalog's rates"
    return Styled(amount, "bold"), f" a month, at {source}"


def _breakdown(counts: Mapping[str, int]) -> str:
    return f" ({', '.join(f'{name}: {count:,}' for name, count in counts.items())})" if counts else ""


def print_plan_markdown(plan: Plan, sections: Sequence[str], max_rows: int | None) -> None:
    page = MarkdownPage(max_rows)
    profiles, size = _title(plan.summary)
    page.title(profiles.text + size)
    print_summary(page, plan.summary)
    for name in sections or _MARKDOWN_SECTIONS:
        SECTIONS[name](page, plan)
    if plan.explanation:
        _explanation(page, plan.explanation)
    page.warnings(plan.warnings)
