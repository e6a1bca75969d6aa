"""`podplan statement list|show|pods|close|export`."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from app.billing.statements.reply import Statement, StatementPod, StatementSummary
from app.cli.flags import ApiCommand, api_flag, given_options, server_flags, together
from app.cli.output import statements as tables
from app.cli.output.formats import print_document
from app.cli.remote import typed
from app.cli.statement_sources import open_statements

T = TypeVar("T")

_SCHEMAS = "app.billing.statements.options"
_month = click.argument("month", metavar="YYYY-MM")
_account_and_month = together(click.argument("account"), _month)
_output = click.option(
    "-o", "--output", type=click.Choice(["table", "json", "yaml"]), default="table", show_default=True
)


@click.group()
def statement() -> None:
    """Read and close statements, on --server or else in PODPLAN_DATABASE_URL."""


@statement.command("list")
@_month
@_output
@server_flags
def list_(month: str, output: str, server: str | None, token: str | None) -> None:
    """List every account's statement for a month."""
    source = open_statements(server, token)
    found = _every_page(lambda page: source.list_statements({"month": month, **page}), "statements")
    _print(found, list[StatementSummary], output, tables.print_statements)


@statement.command(cls=ApiCommand, schema=f"{_SCHEMAS}:StatementOptionsSchema")
@_account_and_month
@api_flag("label", "--label", metavar="KEY")
@_output
@server_flags
def show(account: str, month: str, output: str, server: str | None, token: str | None, **_: object) -> None:
    """Show an account's statement for a month."""
    found = open_statements(server, token).read(account, month, given_options({}))
    _print(found, Statement, output, tables.print_statement)


@statement.command(cls=ApiCommand, schema=f"{_SCHEMAS}:PodOptionsSchema")
@_account_and_month
@api_flag("namespace", "-n", "--namespace", metavar="NAME")
@api_flag("label", "--label", metavar="KEY")
@api_flag("value", "--value", metavar="TEXT")
@api_flag("adjustments", "--adjustments", is_flag=True)
@_output
@server_flags
def pods(account: str, month: str, output: str, server: str | None, token: str | None, **_: object) -> None:
    """List the pods behind a statement, with their UIDs."""
    source, chosen = open_statements(server, token), given_options({})
    found = _every_page(lambda page: source.list_pods(account, month, chosen | page), "pods")
    _print(found, list[StatementPod], output, tables.print_pods)


@statement.command()
@_account_and_month
@_output
@server_flags
def close(account: str, month: str, output: str, server: str | None, token: str | None) -> None:
    """Close a month for good, and show its statement."""
    _print(open_statements(server, token).close(account, month), Statement, output, tables.print_statement)


@statement.command(cls=ApiCommand, schema=f"{_SCHEMAS}:ExportOptionsSchema")
@_month
@api_flag("account", "--account", metavar="NAME")
@server_flags
def export(month: str, server: str | None, token: str | None, **_: object) -> None:
    """Write a month's statements to standard output, as FOCUS 1.2 CSV."""
    sys.stdout.buffer.writelines(open_statements(server, token).export(given_options({"month": month})))


def _every_page(read: Callable[[dict[str, Any]], Any], key: str) -> list[Any]:
    page = read({})
    found: list[Any] = page[key]
    while page["nextCursor"]:
        page = read({"cursor": page["nextCursor"], "limit": 1000})
        found += page[key]
    return found


def _print(reply: Any, kind: type[T], output: str, as_table: Callable[[T], None]) -> None:
    if output == "table":
        as_table(typed(reply, kind))
    else:
        print_document(reply, output)
