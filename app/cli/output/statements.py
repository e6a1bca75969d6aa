"""Statements as tables."""

from collections.abc import Sequence
from decimal import Decimal

import msgspec

from app.billing.statements.reply import Statement, StatementPod, StatementSummary
from app.cli.output.formats import print_warnings
from app.cli.output.tables import Column, Page, Styled
from app.pricing.reply import StandardSize


def print_statement(statement: Statement) -> None:
    page = Page(max_rows=0)
    page.line(
        Styled(f"{statement.account}, {statement.month}", "bold"),
        f" ({statement.time_zone}): {statement.status}",
    )
    names = [Column(statement.label)] if statement.label else [Column("Namespace"), Column("Spec")]
    page.table(
        "Usage",
        [*names, *_numbers("Pods", "Hours", "Hourly", "Amount")],
        [
            [
                *([line.namespace, _spec(line.spec)] if line.spec else [line.label_value or "(none)"]),
                *(line.pods, _hours(line.seconds), line.hourly_price or "varies", _short(line.amount)),
            ]
            for line in statement.lines
        ],
    )
    page.table(
        "Adjustments",
        [Column("Pod"), Column("Corrects"), *_numbers("Amount"), Column("Reason")],
        [
            [f"{each.namespace}/{each.name}", each.month, _short(each.amount), each.reason or "reported late"]
            for each in statement.adjustments
        ],
    )
    if more := statement.adjustment_count - len(statement.adjustments):
        page.line(f"and {more:,} more; podplan statement pods --adjustments lists all")
    page.line()
    page.line(f"Subtotal {_short(statement.subtotal)}, tax {_short(statement.tax)}")
    page.line(Styled(f"Total {statement.total} {statement.currency}", "bold"))
    print_warnings(msgspec.to_builtins(statement.warnings))


def print_statements(statements: Sequence[StatementSummary]) -> None:
    page = Page(max_rows=0)
    columns = [Column("Account"), Column("Status"), *_numbers("Total"), Column("Currency")]
    page.table("", columns, [[each.account, each.status, each.total, each.currency] for each in statements])
    if not statements:
        page.line("No usage has been reported yet.")
    print_warnings(msgspec.to_builtins([notice for each in statements for notice in each.warnings]))


def print_pods(pods: Sequence[StatementPod]) -> None:
    page = Page(max_rows=0)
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
    page.table("", [Column("Pod"), Column("UID"), Column("Spec"), *_numbers("Hours", "Amount")], rows)
    if not pods:
        page.line("No pod has such charges.")


def _numbers(*headers: str) -> list[Column]:
    return [Column(header, is_number=True) for header in headers]


def _spec(spec: StandardSize) -> str:
    cards = f"{spec.gpu} GPU, " if spec.gpu else ""
    return f"{cards}{spec.cpu} CPU, {spec.memory} ({spec.gpu_type or spec.cpu_type})"


def _hours(seconds: int) -> str:
    return f"{Decimal(seconds) / 3600:,.2f}"


def _short(amount: str) -> str:
    """Drop the zeros that end an amount, down to two places."""
    return amount[:-8] + amount[-8:].rstrip("0")
