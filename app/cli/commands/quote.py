"""`podplan quote` and `podplan normalize`."""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from app.cli import flags
from app.cli.cost_checks import CostChecks, amount, amount_or_share
from app.cli.flags import api_flag
from app.cli.inputs import prices
from app.cli.inputs.combined import Input, read_input, require_objects
from app.cli.output.formats import print_document, print_warnings
from app.cli.output.quotes import print_quote_csv, print_quote_markdown, print_quote_tables
from app.cli.output.terminal import Progress
from app.cli.remote import Remote, header_value, typed
from app.cli.request import Request
from app.errors import Fault, InvalidInputError, ProblemError, printable
from app.intake.rewriting import patched_yaml
from app.pricing.manifest.kinds.registry import RENDER_FIRST
from app.pricing.manifest.kinds.rules import load_rules
from app.pricing.quote import quoting
from app.pricing.quote.request import read_request
from app.pricing.reply import Quote
from app.settings import Limits, Settings

# A quote's other warnings are about its total. These say that a pod was passed over, or may be sized wrongly.
_SIZING_WARNINGS = {
    *("not_patched", "containers_not_priced", "list_cut_short", "likely_slip", "less_than_asked"),
    *("annotation_below_request", "gpus_left_out", "annotation_misplaced", "foreign_annotation"),
}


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
@api_flag("strict", "--strict", is_flag=True)
@api_flag("patches", "--patches", is_flag=True, help="With -o json or yaml, give each item its JSON Patch.")
@click.option(
    "--max-monthly", metavar="N", callback=amount, help="Exit with 1 if the monthly total is above N."
)
@click.option(
    "--max-high-monthly", metavar="N", callback=amount, help="The same, with every autoscaler at its most."
)
@click.option(
    "--max-increase",
    metavar="N|N%",
    callback=amount_or_share,
    help="Exit with 1 if the monthly total is more than this above the baseline's.",
)
@click.option("--explain", is_flag=True, help="Show the steps of each price, and what was skipped.")
@flags.common_flags("table", "json", "yaml", "csv", "markdown")
def quote(output: str, explain: bool, max_rows: int | None, **given: Any) -> None:
    """Price the workloads in manifests.

    Each FILE is YAML or JSON, a folder of those, or - for standard input. Each --max limit also fails
    if the total leaves out something that runs pods.
    """
    flags.refuse_with_server(given["server"], catalog_file=given["catalog_file"])
    flags.refuse_shared_input(given["files"], "--baseline", given["baseline"])
    if given["idempotency_key"] is not None and not given["server"]:
        raise click.UsageError("Only a server records quotes; with --idempotency-key, give --server")
    if given["patches"] and output not in ("json", "yaml"):
        raise click.UsageError("Only -o json and -o yaml show patches; to apply them, use podplan normalize")
    settings = Settings.from_environment(os.environ)
    with Progress() as progress:
        request = _request(given, settings.limits, progress)
        reply = _ask_for_quote(request, given, settings, progress)
    request.localize(reply)
    result = typed(reply, Quote)
    checks = CostChecks(given["max_monthly"], given["max_high_monthly"], given["max_increase"])
    failures = list(checks.failures(result))
    if output in ("json", "yaml"):
        print_document(reply, output)
    elif output == "markdown":
        print_quote_markdown(result, failures, explain, max_rows)
    else:
        if output == "csv":
            print_quote_csv(result)
        else:
            print_quote_tables(result, explain, max_rows)
        print_warnings(_warnings(reply))
    if failures:
        raise click.ClickException(printable(". ".join(failures)))


@click.command(cls=flags.ApiCommand, schema="app.pricing.quote.options:QuoteOptionsSchema")
@api_flag("catalog", "--catalog", metavar="NAME")
@api_flag("at", "--at", metavar="TIME")
@flags.input_flags
@flags.server_flags
def normalize(**given: Any) -> None:
    """Print manifests as YAML, with each pod's standard spec written into its sizing annotations.

    Each FILE is YAML or JSON, a folder of those, or - for standard input, which is the default. Every object
    is kept, so it works as a Helm post-renderer. A warning names each workload that could not be patched.
    """
    flags.refuse_with_server(given["server"], catalog_file=given["catalog_file"])
    settings = Settings.from_environment(os.environ)
    with Progress() as progress:
        manifest = _read_manifests(given["files"], settings.limits, progress, envelope="manifest")
        if not manifest.documents:
            return
        # Beside a baseline, a manifest may have nothing to price. The number of nodes bears on no spec.
        options = {"nodes": 1} | manifest.options | {"patches": True, "baseline": []}
        request = Request("manifest", manifest, flags.given_options(options), flags.flag_names())
        reply = _ask_for_quote(request, given, settings, progress)
    warnings = [each for each in reply["warnings"] if each["code"] in _SIZING_WARNINGS]
    request.localize(warnings)
    print_warnings(warnings)
    click.echo(patched_yaml(json.loads(b"".join(manifest.json())), reply["items"]), nl=False)


def _warnings(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """A baseline mostly repeats the manifest's warnings."""
    told = {each["message"] for each in reply["warnings"]}
    earlier = (reply.get("baseline") or {}).get("warnings", ())
    return [*reply["warnings"], *(each for each in earlier if each["message"] not in told)]


def _ask_for_quote(request: Request, given: dict[str, Any], settings: Settings, progress: Progress) -> Any:
    """`given` are the command's parameters. The reply's paths are those of the combined input."""
    limits, key = settings.limits, given.get("idempotency_key")
    if given["server"]:
        headers = {} if key is None else {"Idempotency-Key": header_value(key, "--idempotency-key")}
        remote = Remote(given["server"], given["token"], progress)
        with request.explaining_faults(limits):
            reply = remote.post("/quote", request.upload(remote.names_read("quote"), limits), headers)
    else:
        progress.step("Pricing")
        # These two files are read first, so that their faults are not taken for the manifest's.
        load_rules(settings.kind_rules)
        file = given["catalog_file"]
        from_file = file and prices.history(request.options.get("catalog"), file, settings, progress)
        with request.explaining_faults(limits):
            asked = read_request(b"".join(request.envelope()), (), limits, settings.kind_rules)
            history = from_file or prices.history(asked.options.catalog, None, settings, progress)
            result = quoting.quote(asked, history, datetime.now(UTC), limits)
        reply = msgspec.json.decode(msgspec.json.encode(result))
    return reply


def _request(given: dict[str, Any], limits: Limits, progress: Progress) -> Request:
    manifest = _read_manifests(given["files"], limits, progress, envelope="manifest")
    request = Request("manifest", manifest, flags.given_options(manifest.options), flags.flag_names())
    if not given["baseline"]:
        require_objects(manifest, "FILE")
        return request
    try:
        request.files["baseline"] = _read_manifests(given["baseline"], limits, progress)
    except ProblemError as problem:
        faults = problem.faults or [Fault("", problem.detail)]
        raise problem.of([replace(each, path=f"baseline {each.path}".strip()) for each in faults]) from None
    return request


def _read_manifests(files: Sequence[str], limits: Limits, progress: Progress, envelope: str = "") -> Input:
    for folder in filter(Path.is_dir, map(Path, files)):
        if found := next(folder.rglob("kustomization.y*ml"), None):
            raise InvalidInputError.at(str(found), f"{RENDER_FIRST} {found.parent} | podplan quote -")
    return read_input(files, limits, "max_quote_bytes", progress, envelope)
