"""`podplan token create|list|revoke`."""

import time
from datetime import datetime
from typing import Any

import click

from app.billing.usage.options import NAME, NAME_RULE
from app.cli.database import open_catalogs
from app.cli.flags import output_flag
from app.cli.output.formats import print_document
from app.cli.output.tables import print_table
from app.errors import InvalidInputError, shown, suggestion
from app.store.tokens import MAX_STALE_SECONDS, SCOPES, create_token, list_tokens, revoke_token


@click.group()
def token() -> None:
    """Manage the bearer tokens in PODPLAN_DATABASE_URL."""


@token.command()
@click.argument("name", required=False)
@click.option(
    "--scope",
    "--scopes",
    "scopes",
    multiple=True,
    help=f"What it may do: {', '.join(SCOPES)}. Repeat the option, or use commas.",
)
@click.option(
    "--account", metavar="NAME", help="It sees this account alone. Its scope is then finance by default."
)
def create(name: str | None, scopes: tuple[str, ...], account: str | None) -> None:
    """Print a new token for the caller NAME.

    Tokens with the same NAME share their recorded quotes, so a token can be replaced.
    """
    if account is not None and not NAME.match(account):
        raise InvalidInputError.at("--account", f"{shown(account)} is no account; {NAME_RULE}")
    if not (name := name or account) or not (scopes or account):
        raise click.UsageError("Name the caller and give --scope, or give --account")
    wanted = [scope.strip() for given in scopes or ["finance"] for scope in given.split(",")]
    for scope in wanted:
        if scope not in SCOPES:
            raise InvalidInputError.at("--scope", f"{shown(scope)} is unknown; {suggestion(scope, SCOPES)}")
    created, secret = create_token(open_catalogs().database, name, wanted, account)
    _wait_for_workers()
    click.echo(secret)
    click.echo(f"Token {created.id} for {name}. Keep it now: it cannot be shown again.", err=True)


@token.command("list")
@output_flag("table", "json")
def list_(output: str) -> None:
    """List the tokens, without their secrets."""
    rows: list[dict[str, Any]] = [
        {
            "id": each.id,
            "caller": each.caller,
            "scopes": each.scopes.split(),
            "createdAt": _time(each.created_at),
            "revokedAt": _time(each.revoked_at),
            "account": each.account,
        }
        for each in list_tokens(open_catalogs().database)
    ]
    if output == "json":
        print_document(rows, output)
        return
    if not rows:
        click.echo("There are no tokens.")
    cells = ({**row, "scopes": ",".join(row["scopes"])}.values() for row in rows)
    print_table(["ID", "Caller", "Scopes", "Created", "Revoked", "Account"], cells)


@token.command()
@click.argument("token_id", metavar="ID", type=click.IntRange(1, 2**31 - 1))
def revoke(token_id: int) -> None:
    """Revoke the token with this ID."""
    revoked = revoke_token(open_catalogs().database, token_id)
    _wait_for_workers()
    click.echo(f"Token {token_id} for {revoked.caller} is revoked.")


def _wait_for_workers() -> None:
    """Wait until the workers' caches expire, so that the change is in force when the command ends."""
    time.sleep(MAX_STALE_SECONDS)


def _time(moment: datetime | None) -> str | None:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}" if moment else None
