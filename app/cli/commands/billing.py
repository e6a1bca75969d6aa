"""`podplan statement`, `account` and `costs`, and `podplan usage show|void`."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from app.billing.accounts.setting import Account
from app.billing.costs import Costs
from app.billing.statements.reply import Statement, StatementPod, StatementSummary
from app.billing.usage.story import PodStory
from app.cli.database import LocalService
from app.cli.flags import ApiCommand, api_flag, api_list, given_options, output_flag, server_flags, together
from app.cli.output import statements as tables
from app.cli.output.formats import print_document
from app.cli.output.tables import Page
from app.cli.output.terminal import Progress
from app.cli.remote import Remote, route, typed
from app.errors import printable

T = TypeVar("T")

_SCHEMAS = "app.billing.statements.options"
_month = click.argument("month", metavar="YYYY-MM")
_account_and_month = together(click.argument("account"), _month)
_reply_flags = together(output_flag("table", "json", "yaml"), server_flags)


@click.group()
def statement() -> None:
    """Read and close statements, on --server or else in PODPLAN_DATABASE_URL."""


@statement.command("list")
@_month
@_reply_flags
def list_(month: str, **_: object) -> None:
    """List every account's statement for a month."""
    found = _every_page("statements", month=month)
    _print(found, list[StatementSummary], tables.print_statements)


@statement.command(cls=ApiCommand, schema=f"{_SCHEMAS}:StatementOptionsSchema")
@_account_and_month
@api_flag("label", "--label", metavar="KEY")
@_reply_flags
def show(account: str, month: str, **_: object) -> None:
    """Show an account's statement for a month."""
    _print(_ask("GET", "statements", account, month), Statement, tables.print_statement)


@statement.command(cls=ApiCommand, schema=f"{_SCHEMAS}:PodOptionsSchema")
@_account_and_month
@api_flag("namespace", "-n", "--namespace", metavar="NAME")
@api_flag("name", "--name", metavar="TEXT")
@api_flag("warning", "--warning", metavar="CODE")
@api_flag("label", "--label", metavar="KEY")
@api_flag("value", "--value", metavar="TEXT")
@api_flag("adjustments", "--adjustments", is_flag=True)
@_reply_flags
def pods(account: str, month: str, **_: object) -> None:
    """List the pods behind a statement, with their UIDs."""
    found = _every_page("statements", account, month, "pods", **given_options())
    _print(found, list[StatementPod], tables.print_pods)


@statement.command()
@_account_and_month
@_reply_flags
def close(account: str, month: str, **_: object) -> None:
    """Close a month for good, and show its statement."""
    _print(_ask("POST", "statements", account, month, "close"), Statement, tables.print_statement)


@statement.command(cls=ApiCommand, schema=f"{_SCHEMAS}:ExportOptionsSchema")
@_month
@api_flag("account", "--account", metavar="NAME")
@server_flags
def export(month: str, **_: object) -> None:
    """Write a month's statements to standard output, as FOCUS 1.2 CSV."""
    path = route("statements", "export", **given_options({"month": month}))
    sys.stdout.buffer.writelines(_service().download(path))


@click.group()
def account() -> None:
    """Show accounts and set their terms, on --server or else in PODPLAN_DATABASE_URL."""


@account.command("show")
@click.argument("name", metavar="ACCOUNT")
@_reply_flags
def show_account(name: str, **_: object) -> None:
    """Show an account's currency and every change of its terms."""
    _print(_ask("GET", "accounts", name), Account, tables.print_account)


@account.command(cls=ApiCommand, schema="app.billing.accounts.setting:TermsSchema")
@click.argument("name", metavar="ACCOUNT")
@api_flag("effectiveAt", "--effective-at", metavar="TIME")
@api_flag("catalog", "--catalog", metavar="NAME")
@api_flag("plan", "--plan", metavar="NAME")
@api_flag("discount", "--discount", metavar="SHARE")
@_reply_flags
def terms(name: str, **_: object) -> None:
    """Replace an account's terms. What they leave out is as each pod was reported."""
    if not given_options():
        raise click.UsageError(
            "Name the terms, or give only --effective-at to end those that the account has"
        )
    _print(_ask("PUT", "accounts", name, "terms"), Account, tables.print_account)


@click.command(cls=ApiCommand, schema="app.billing.costs:CostOptionsSchema")
@api_flag("account", "--account", metavar="NAME")
@api_flag("from", "--from", "start", metavar="DAY")
@api_flag("to", "--to", "end", metavar="DAY")
@api_flag("step", "--step", metavar="STEP")
@api_list("groupBy", "--group-by", metavar="NAMES")
@output_flag("table", "json", "yaml", "csv")
@server_flags
def costs(output: str, **_: object) -> None:
    """Show where the money went, by day or month and by group."""
    service, given = _service(), given_options()
    given["groupBy"] = ",".join(given.get("groupBy", ()))
    if output == "csv":
        sys.stdout.buffer.writelines(service.download(route("costs", format="csv", **given)))
    else:
        _print(service.call("GET", route("costs", **given)), Costs, tables.print_costs)


@click.command("show")
@click.argument("uid")
@_reply_flags
def show_pod(uid: str, **_: object) -> None:
    """Show when the pod with this UID ran, its sizes, and each charge with its reason."""
    _print(_ask("GET", "usage", uid), PodStory, tables.print_story)


@click.command(cls=ApiCommand, schema="app.billing.usage.options:VoidOptionsSchema")
@click.argument("uid")
@api_flag("reason", "--reason", metavar="TEXT")
@server_flags
def void(uid: str, **_: object) -> None:
    """Take back every charge for the pod with this UID. This cannot be undone."""
    pod = _ask("DELETE", "usage", uid)
    click.echo(
        printable(f"Pod {pod['namespace']}/{pod['name']} of {pod['account']} is void: {pod['reason']}")
    )


def _service() -> Remote | LocalService:
    given = click.get_current_context().params
    return Remote(given["server"], given["token"], Progress()) if given["server"] else LocalService()


def _ask(method: str, *path: str) -> Any:
    """The command's API flags are the query."""
    return _service().call(method, route(*path, **given_options()))


def _every_page(*path: str, **query: object) -> list[Any]:
    """A page holds its items under the last word of its path."""
    service = _service()
    page = service.call("GET", route(*path, **query))
    found: list[Any] = page[path[-1]]
    while page["nextCursor"]:
        page = service.call("GET", route(*path, **query, cursor=page["nextCursor"], limit=1000))
        found += page[path[-1]]
    return found


def _print(reply: Any, kind: type[T], as_tables: Callable[[Page, T], None]) -> None:
    if (output := click.get_current_context().params["output"]) == "table":
        as_tables(Page(max_rows=0), typed(reply, kind))
    else:
        print_document(reply, output)
