"""A review for people to read: a summary first, and then what to do about it."""

from collections.abc import Callable, Sequence

from app.cli.output.plans import monthly
from app.cli.output.tables import Cell, Page, Styled, numbers, texts
from app.errors import counted
from app.planning.review.reply import FindingCode, Review, ReviewFinding

_HEADLINES: dict[FindingCode, str] = {
    "pending": "Has pods that no node takes",
    "lost_with_node": "Stays down if a node is lost",
    "lost_with_zone": "Stays down if a zone is lost",
    "blocks_drain": "Holds up a node upgrade",
    "rollout_stuck": "Its next rollout would hang",
    "under_requested": "Uses far more than it requests",
    "one_node": "Runs on one node",
    "one_zone": "Runs in one zone",
    "autoscaler_has_no_room": "Cannot scale to its maximum",
    "single_replica": "Has one ready replica",
    "over_requested": "Requests far more than it uses",
}
_STYLES = {"high": "red", "medium": "yellow", "low": "dim"}
_VERDICTS = {True: " (simulated: it works)", False: " (simulated: it is not enough)", None: ""}
_NAMED = 2  # so that a row of the summary fits a terminal
_DETAILED = 6  # about two more screens


def print_review(page: Page, review: Review, sections: Sequence[str], max_rows: int | None) -> None:
    _summary(page, review)
    if not sections:
        serious = [each for each in review.findings if each.severity != "low" and not each.implied_by]
        shown = serious[: _DETAILED if max_rows is None else max_rows or None]
        _details(page, "What to fix first", shown)
        if rest := sum(review.summary.findings.values()) - len(shown):
            page.line()
            page.line(Styled(f"--show findings gives the details of {rest:,} more", "dim"))
    for name in sections or ("pools", "savings"):
        SECTIONS[name](page, review)
    if review.left_out:
        page.heading("Left out")
        for each in review.left_out:
            page.line(f"{each.message} ({each.count:,})")
    page.warnings(review.warnings)


def _summary(page: Page, review: Review) -> None:
    summary = review.summary
    zones = f" in {counted(summary.zones, 'zone')}" if summary.zones else ""
    page.title(
        f"Review of {counted(summary.workloads, 'workload')} on {counted(summary.nodes, 'node')}{zones}"
    )
    counts = ", ".join(f"{count:,} {severity}" for severity, count in summary.findings.items() if count)
    what = "new findings" if summary.known or summary.resolved else "findings"
    notes = {"known": summary.known, "resolved": len(summary.resolved), "accepted": summary.accepted}
    others = ", ".join(f"{count:,} {name}" for name, count in notes.items() if count)
    headline = f"{what.capitalize()}: {counts}" if counts else f"No {what}"
    page.line(Styled(headline, "bold"), others and f" (and {others})")
    if (cost := summary.monthly_cost) and (idle := summary.monthly_idle_cost):
        page.line("The nodes cost ", *monthly(cost), f"; {idle.amount} of that is idle")
        if cost.catalog_description:
            page.line(Styled(f"About that catalog: {cost.catalog_description.strip()}", "dim"))
    if freed := summary.nodes_freed:
        saving = summary.monthly_saving
        amount: list[Cell] = [" and saves ", monthly(saving)[0], " a month"] if saving else []
        page.line(f"A safe consolidation frees {counted(len(freed), 'node')}", *amount)
    groups: dict[tuple[str, FindingCode], list[str]] = {}
    for each in review.findings:
        if not each.implied_by:
            groups.setdefault((each.severity, each.code), []).append(each.name)
    rows: list[list[Cell]] = [
        [Styled(severity, _STYLES[severity]), _HEADLINES[code], len(names), _some(names)]
        for (severity, code), names in groups.items()
    ]
    page.table("Summary", texts("Severity", "Problem") + numbers("Count") + texts("Workloads"), rows)


def _some(names: Sequence[str]) -> str | None:
    return ", ".join([*names[:_NAMED], *["..."] * (len(names) > _NAMED)]) or None


def _details(page: Page, title: str, findings: Sequence[ReviewFinding]) -> None:
    for number, each in enumerate(findings):
        if number:
            page.line()
        else:
            page.heading(title)
        name = Styled(f"{each.kind} {each.namespace}/{each.name}", "bold")
        page.line(Styled(each.severity, _STYLES[each.severity]), " ", name, f": {each.code}")
        page.line(each.message, indent=2)
        page.line(f"Fix: {each.fix.advice}{_VERDICTS[each.fix.verified]}", indent=2)
        if each.fix.patch:
            page.command("Patch", each.fix.patch.command)
        page.command("Detail", each.request.command)


def _findings(page: Page, review: Review) -> None:
    _details(page, "Findings", [each for each in review.findings if not each.implied_by])


def _accepted(page: Page, review: Review) -> None:
    rows = [[f"{each.namespace}/{each.name}", each.code, each.message] for each in review.accepted]
    page.table("Accepted", texts("Workload", "Code") + texts("Finding", under="Workload"), rows)


def _outages(page: Page, review: Review) -> None:
    outages = sorted(review.outages, key=lambda each: (each.scope == "node", -len(each.stays_down)))
    rows: list[list[Cell]] = [
        [
            f"{each.scope} {each.name}",
            *(each.pods, "not tried" if each.stranded is None else each.stranded),
            *(len(each.recovers), len(each.unknown) or None, ", ".join(each.stays_down) or None),
        ]
        for each in outages
    ]
    columns = texts("Loss of") + numbers("Pods", "Stranded", "Down a while", "Unknown") + texts("Stay down")
    page.table("Outages", columns, rows)


def _pools(page: Page, review: Review) -> None:
    rows: list[list[Cell]] = [
        [each.name, each.nodes, each.monthly_cost, f"{each.idle_share:.0f}%", each.monthly_idle_cost]
        for each in review.pools
    ]
    page.table("Pools", texts("Pool") + numbers("Nodes", "A month", "Idle", "Idle a month"), rows)


def _savings(page: Page, review: Review) -> None:
    """Each step takes those before it for granted."""
    if not any(each.nodes_freed for each in review.savings):
        return
    rows: list[list[Cell]] = [
        [each.advice or "Consolidate", each.nodes_freed, each.evictions, each.gain, each.monthly_saving]
        for each in review.savings
    ]
    columns = texts("Step") + numbers("Nodes freed", "Evictions", "Adds", "Saves a month")
    page.table("Saving, step by step", columns, rows)
    page.command("Plan", review.savings[0].request.command)


SECTIONS: dict[str, Callable[[Page, Review], None]] = {
    "findings": _findings,
    "accepted": _accepted,
    "outages": _outages,
    "pools": _pools,
    "savings": _savings,
}
