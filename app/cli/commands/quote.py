"""`podplan quote`."""

import os
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import click
import msgspec

from app.cli import flags
from app.cli.flags import api_flag
from app.cli.inputs import prices
from app.cli.inputs.combined import read_input, require_objects
from app.cli.output.formats import print_document, print_warnings
from app.cli.output.quotes import print_quote_csv, print_quote_tables
from app.cli.output.terminal import Progress
from app.cli.remote import Remote, header_value, typed
from app.cli.request import Request
from app.errors import printable
from app.pricing.quote import quoting
from app.pricing.quote.request import read_request
from app.pricing.reply import Quote
from app.settings import Settings

_AMOUNT = re.compile(r"[0-9]+(\.[0-9]+)?")


def _amount(_: click.Context, __: click.Parameter, text: str | None) -> Decimal | None:
    if text is not None and not _AMOUNT.fullmatch(text):
        raise click.BadParameter("write an amount in the catalog's currency, such as 1500 or 99.50")
    return None if text is None else Decimal(text)


@click.command(cls=flags.ApiCommand, schema="app.pricing.quote.options:QuoteOptionsSchema")
@api_flag("catalog", "--catalog", metavar="NAME")
@api_flag("plan", "--plan", metavar="NAME")
@api_flag("durationSeconds", "--duration-seconds", metavar="N")
@api_flag("start", "--start", metavar="TIME")
@api_flag("end", "--end", metavar="TIME")
@api_flag("at", "--at", metavar="TIME")
@api_flag("replicas", "--replicas", metavar="N")
@api_flag("nodes", "--nodes", metavar="N")
@api_flag("runSeconds", "--run-seconds", metavar="N")
@api_flag("reference", "--reference")
@click.option(
    "--baseline", metavar="FILE", multiple=True, type=flags.READABLE, help="Compare with this file or folder."
)
@click.option("--idempotency-key", metavar="KEY", help="Record the quote on the server, once for this key.")
@click.option(
    "--max-monthly", metavar="N", callback=_amount, help="Exit with 1 if the monthly total is above N."
)
@click.option("--explain", is_flag=True, help="Show the steps of each price, and what was not priced.")
@flags.common_flags("table", "json", "yaml", "csv")
def quote(
    output: str, max_monthly: Decimal | None, explain: bool, max_rows: int | None, **given: Any
) -> None:
    """Price the workloads in manifests.

    Each FILE is YAML or JSON, a folder of those, or - for standard input.
    """
    flags.refuse_with_server(given["server"], catalog_file=given["catalog_file"])
    flags.refuse_shared_input(given["files"], "--baseline", given["baseline"])
    if given["idempotency_key"] is not None and not given["server"]:
        raise click.UsageError("Only a server records quotes; with --idempotency-key, give --server")
    with Progress() as progress:
        reply = _reply(given, Settings.from_environment(os.environ), progress)
    result = typed(reply, Quote)
    if output in ("json", "yaml"):
        print_document(reply, output)
    else:
        if output == "csv":
            print_quote_csv(result)
        else:
            print_quote_tables(result, explain, max_rows)
        print_warnings(_warnings(reply))
    if max_monthly is not None and Decimal(result.monthly_total) > max_monthly:
        total = printable(f"{result.monthly_total} {result.currency}")
        raise click.ClickException(f"The monthly total, {total}, is above --max-monthly {max_monthly:f}")


def _warnings(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """A baseline mostly repeats the manifest's warnings."""
    told = {each["message"] for each in reply["warnings"]}
    earlier = (reply.get("baseline") or {}).get("warnings", ())
    return [*reply["warnings"], *(each for each in earlier if each["message"] not in told)]


def _reply(given: dict[str, Any], settings: Settings, progress: Progress) -> Any:
    limits, key = settings.limits, given["idempotency_key"]
    remote = Remote(given["server"], given["token"], progress) if given["server"] else None
    manifest = read_input(given["files"], limits, "max_quote_bytes", progress, envelope="manifest")
    options = flags.given_options(manifest.options)
    request = Request("manifest", require_objects(manifest, "FILE"), options, flags.flag_names())
    if given["baseline"]:
        request.files["baseline"] = read_input(given["baseline"], limits, "max_quote_bytes", progress)
    with request.explaining_faults(limits):
        if remote:
            headers = {} if key is None else {"Idempotency-Key": header_value(key, "--idempotency-key")}
            reply = remote.post("/quote", request.envelope(), headers)
        else:
            progress.step("Pricing")
            asked = read_request(b"".join(request.envelope()), (), limits)
            history = prices.history(asked.options.catalog, given["catalog_file"], settings, progress)
            result = quoting.quote(asked, history, datetime.now(UTC), limits)
            reply = msgspec.json.decode(msgspec.json.encode(result))
    request.localize(reply)
    return reply
