"""Statements, accounts, costs and pods as tables."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from app.billing.accounts.setting import Account
from app.billing.costs import Costs
from app.billing.focus import timestamp
from app.billing.statements.reply import Statement, StatementPod, StatementSummary
from app.billing.usage.story import PodStory
from app.cli.output.tables import Cell, Page, Styled, numbers, texts
from app.cli.output.terminal import warn
from app.pricing.reply import StandardSize


def print_statement(page: Page, statement: Statement) -> None:
    page.line(
        Styled(f"{statement.account}, {statement.month}", "bold"),
        f" ({statement.time_zone}): {statement.status}{', incomplete' if statement.held else ''}",
    )
    names = texts(statement.label) if statement.label else texts("Namespace", "Spec")
    lines: list[list[Cell]] = [
        [
            *([line.namespace, _spec(line.spec)] if line.spec else [line.label_value or "(none)"]),
            *(line.pods, _hours(line.seconds), line.hourly_price or "varies", _short(line.amount)),
        ]
        for line in statement.lines
    ]
    page.table("Usage", names + numbers("Pods", "Hours", "Hourly", "Amount"), lines)
    adjustments = [
        (
            f"{each.namespace}/{each.name}",
            each.month,
            _short(each.amount),
            each.reason or (each.cause or "corrected").replace("_", " "),
        )
        for each in statement.adjustments
    ]
    page.table("Adjustments", texts("Pod", "Corrects") + numbers("Amount") + texts("Reason"), adjustments)
    if more := statement.adjustment_count - len(statement.adjustments):
        page.line(f"and {more:,} more; podplan statement pods --adjustments lists all")
    page.line()
    page.line(f"Subtotal {_short(statement.subtotal)}, tax {_short(statement.tax)}")
    page.line(Styled(f"Total {statement.total} {statement.currency}", "bold"))
    page.warnings(statement.warnings)


def print_statements(page: Page, statements: Sequence[StatementSummary]) -> None:
    columns = texts("Account", "Status") + numbers("Total") + texts("Currency")
    page.table("", columns, [[each.account, each.status, each.total, each.currency] for each in statements])
    if not statements:
        page.line("No usage has been reported yet.")
    accounts = defaultdict(list)
    for each in statements:
        for notice in each.warnings:
            accounts[notice.message].append(each.account)
    for message, (first, *others) in accounts.items():
        warn(f"{first} and {len(others):,} more: {message}" if others else f"{first}: {message}")


def print_pods(page: Page, pods: Sequence[StatementPod]) -> None:
    rows = [
        (
            f"{pod.namespace}/{pod.name}",
            pod.uid,
            "; ".join(dict.fromkeys(_spec(each.spec) for each in pod.charges)),
            _hours(sum(each.seconds for each in pod.charges)),
            _short(pod.amount),
        )
        for pod in pods
    ]
    page.table("", texts("Pod", "UID", "Spec") + numbers("Hours", "Amount"), rows)
    if not pods:
        page.line("No pod has such charges.")


def print_account(page: Page, account: Account) -> None:
    closed = f"closed through {account.closed_through}" if account.closed_through else "no month closed"
    page.line(Styled(account.account, "bold"), f": {account.currency}, {account.time_zone}, {closed}")
    rows = [
        (timestamp(each.effective_at), each.status, each.catalog, each.plan, each.discount, each.changed_by)
        for each in account.terms
    ]
    page.table("Terms", texts("From", "Status", "Catalog", "Plan", "Discount", "Set by"), rows)
    if not rows:
        page.line("It has no terms, so its pods are priced as they are reported.")
    page.warnings(account.warnings)


def print_costs(page: Page, costs: Costs) -> None:
    groups = costs.rows[0].group if costs.rows else ()
    rows = [
        (f"{row.start:%Y-%m-%d}", *row.group.values(), _short(row.amount), row.currency) for row in costs.rows
    ]
    page.table("", texts("From", *groups) + numbers("Amount") + texts("Currency"), rows)
    if not rows:
        page.line("Nothing was charged in this window.")
    page.warnings(costs.warnings)


def print_story(page: Page, pod: PodStory) -> None:
    page.line(Styled(f"Pod {pod.namespace}/{pod.name}", "bold"), f" of {pod.account}")
    ran = (
        f"From {timestamp(pod.start)} to {timestamp(pod.end or pod.last_seen_at)}" if pod.start else "No run"
    )
    page.line(f"{ran}: {pod.end_evidence}")
    if pod.held:
        page.line(f"Held: {pod.held}")
    if pod.voided:
        page.line(f"Voided by {pod.voided.voided_by}: {pod.voided.reason}")
    sizes = [(timestamp(each.start), _spec(each.spec)) for each in pod.sizes]
    page.table("Sizes", texts("From", "Spec"), sizes)
    charges = [
        (
            each.statement,
            each.corrects,
            _hours(each.seconds),
            each.hourly_price,
            _short(each.amount),
            each.reason,
        )
        for each in pod.charges
    ]
    columns = texts("Statement", "Corrects") + numbers("Hours", "Hourly", "Amount") + texts("Reason")
    page.table("Charges", columns, charges)
    page.line()
    page.line(Styled(f"{_short(pod.amount)} {pod.currency} before tax", "bold"))
    page.warnings(pod.warnings)


def _spec(spec: StandardSize) -> str:
    cards = f"{spec.gpu} GPU, " if spec.gpu else ""
    storage = f", {spec.extra_storage} more storage" if spec.extra_storage else ""
    return f"{cards}{spec.cpu} CPU, {spec.memory}{storage} ({spec.gpu_type or spec.cpu_type})"


def _hours(seconds: int) -> str:
    return f"{Decimal(seconds) / 3600:,.2f}"


def _short(amount: str) -> str:
    """Drop the zeros that end an amount, down to two places."""
    return amount[:-8] + amount[-8:].rstrip("0")
