"""`podplan plan` and `podplan what-if`."""

import gc
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click
import msgspec

from app.catalogs.model import in_force_at
from app.cli import flags
from app.cli.flags import api_flag, api_list
from app.cli.inputs import prices
from app.cli.inputs.combined import read_input, require_objects
from app.cli.output.formats import print_document, print_warnings
from app.cli.output.plans import SECTIONS, print_plan_csv, print_plan_tables
from app.cli.output.script import print_script
from app.cli.output.terminal import Progress
from app.cli.remote import Remote, typed
from app.cli.request import Request
from app.errors import ProblemError, shown, suggestion
from app.planning.report.reply import Plan
from app.settings import Settings

if TYPE_CHECKING:
    from app.planning.report.saving import UnitRates

_PLAN, _WHAT_IF = "/deschedule-plan", "/what-if"
_CUSTOM = "profileCustomizations"


def _node_prices(
    context: click.Context, flag: click.Parameter, given: Sequence[str]
) -> dict[str, str] | None:
    found: dict[str, str] = {}
    for pair in flags.split_commas(context, flag, given) or ():
        name, equals, price = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise click.BadParameter(f"{shown(pair)} is not TYPE=PRICE; write, say, m5.xlarge=0.192")
        if found.setdefault(name, price) != price:
            raise click.BadParameter(f"{shown(name)} has two prices; keep one")
    return found or None


def _sections(context: click.Context, flag: click.Parameter, given: Sequence[str]) -> list[str]:
    names = flags.split_commas(context, flag, given) or []
    for name in names:
        if name not in SECTIONS:
            raise click.BadParameter(f"{shown(name)} is unknown; {suggestion(name, SECTIONS)}")
    return names


_shared_flags = flags.together(
    api_flag("scoring", "--scoring", metavar="NAME"),
    api_list("nodePrices", "--node-prices", "--node-price", metavar="TYPE=PRICE,...", callback=_node_prices),
    click.option("--catalog", metavar="NAME", help="Price other nodes with this catalog. Not with --server."),
    click.option(
        "--show",
        metavar="TABLE,...",
        multiple=True,
        callback=_sections,
        help=f"Only these of {', '.join(SECTIONS)}. CSV holds one: evictions, by default.",
    ),
    flags.common_flags("table", "json", "yaml", "csv", "script"),
)


@click.command(cls=flags.ApiCommand, schema="app.planning.options:PlanOptionsSchema")
@api_list("profiles", "-p", "--profiles", "--profile", metavar="NAME,...")
@click.option(
    "--config", metavar="FILE", type=flags.READABLE, help="A KubeDescheduler or a DeschedulerPolicy instead."
)
@api_flag("safe", "--safe/--no-safe")
@api_flag("forecast", "--forecast/--no-forecast")
@api_flag("explain", "--explain", metavar="NAMESPACE/POD")
@api_flag("now", "--now", metavar="TIME")
@api_flag(f"{_CUSTOM}.podLifetime", "--pod-lifetime", metavar="DURATION")
@api_flag(f"{_CUSTOM}.devLowNodeUtilizationThresholds", "--low-node-utilization-thresholds", metavar="NAME")
@api_flag(f"{_CUSTOM}.devHighNodeUtilizationThresholds", "--high-node-utilization-thresholds", metavar="NAME")
@api_flag(f"{_CUSTOM}.thresholdPriority", "--threshold-priority", metavar="N")
@api_flag(f"{_CUSTOM}.thresholdPriorityClassName", "--threshold-priority-class-name", metavar="NAME")
@api_list(f"{_CUSTOM}.namespaces.included", "--included-namespaces", metavar="NAME,...")
@api_list(f"{_CUSTOM}.namespaces.excluded", "--excluded-namespaces", metavar="NAME,...")
@api_flag("evictionLimits.total", "--max-evictions", metavar="N")
@api_flag("evictionLimits.node", "--max-evictions-per-node", metavar="N")
@api_flag("maxUnavailablePerWorkload", "--max-unavailable-per-workload", metavar="N|N%")
@_shared_flags
def plan(**given: Any) -> None:
    """Recommend evictions for a snapshot of a cluster.

    Each FILE is what kubectl or podplan snapshot prints, a folder of those, - for standard input, or a
    must-gather or a support bundle, as a folder or an archive.
    """
    _run(_PLAN, given)


@click.command("what-if", cls=flags.ApiCommand, schema="app.planning.options:WhatIfOptionsSchema")
@api_list("evict", "--evict", metavar="NAMESPACE/POD,...")
@api_list("drain", "--drain", metavar="NODE,...")
@_shared_flags
def what_if(**given: Any) -> None:
    """Forecast chosen evictions, or a drain.

    Each FILE is as for podplan plan.
    """
    _run(_WHAT_IF, given)


def _run(route: str, given: dict[str, Any]) -> None:
    output, sections = given["output"], given["show"]
    flags.refuse_with_server(given["server"], catalog=given["catalog"], catalog_file=given["catalog_file"])
    if output == "csv" and len(sections) > 1:
        raise click.UsageError("CSV holds one table; give --show one name")
    settings = Settings.from_environment(os.environ)
    with Progress() as progress:
        remote = Remote(given["server"], given["token"], progress) if given["server"] else None
        request = _request(given, settings, progress)
        with request.explaining_faults(settings.limits):
            if remote:
                reply = remote.post(route, request.envelope(), probe="/profiles")
            else:
                reply = _plan_here(route, request, _rates(given, settings, progress), settings, progress)
    result = typed(reply, Plan)
    if output in ("json", "yaml"):
        print_document(reply, output)
        return
    if output == "script":
        print_script(result, drained=request.options.get("drain", ()))
    elif output == "csv":
        print_plan_csv(result, sections[0] if sections else "evictions")
    else:
        print_plan_tables(result, sections, given["max_rows"])
    print_warnings(reply["warnings"])


def _request(given: dict[str, Any], settings: Settings, progress: Progress) -> Request:
    limits = settings.limits
    snapshot = read_input(given["files"], limits, "max_snapshot_bytes", progress, envelope="snapshot")
    options = flags.given_options(snapshot.options)
    request = Request("snapshot", require_objects(snapshot, "FILE"), options, flags.flag_names())
    if file := given.get("config"):
        flags.refuse_shared_input(given["files"], "--config", [file])
        config = read_input([file], limits, "max_quote_bytes", progress)
        request.files["config"] = require_objects(config, "--config")
    return request


def _plan_here(
    route: str, request: Request, rates: "UnitRates | None", settings: Settings, progress: Progress
) -> Any:
    progress.step("Planning")
    from app.planning import requests as planning

    context = planning.PlanContext(request.query(), datetime.now(UTC), settings.limits, rates)
    planner = planning.plan if route == _PLAN else planning.what_if
    gc.disable()  # it would go through millions of live objects again and again
    try:
        return msgspec.json.decode(msgspec.json.encode(planner(request.objects.documents, context)))
    finally:
        gc.enable()


def _rates(given: dict[str, Any], settings: Settings, progress: Progress) -> "UnitRates | None":
    """As on a server, a plan does without prices, unless they were asked for by name."""
    from app.planning.report.rates import unit_rates

    try:
        history = prices.history(given["catalog"], given["catalog_file"], settings, progress)
    except ProblemError as problem:
        if given["catalog"] or given["catalog_file"]:
            raise type(problem)(problem.detail) from None
        progress.warn(f"Freed nodes have no catalog price: {problem}")
        return None
    version = in_force_at(history, datetime.now(UTC))
    return unit_rates(version.catalog) if version else None
