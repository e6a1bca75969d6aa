"""What the planning commands share: their flags, and the way from files to a printed plan."""

import gc
import os
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import compress
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click
import msgspec

from app.catalogs.model import in_force_at
from app.cli import flags
from app.cli.flags import api_flag, api_list
from app.cli.inputs import prices
from app.cli.inputs.combined import Input, read_input, require_objects
from app.cli.inputs.snapshots import read_snapshot_files
from app.cli.output.formats import print_document, print_warnings
from app.cli.output.plan_csv import print_plan_csv
from app.cli.output.plans import SECTIONS, print_plan_markdown, print_plan_tables
from app.cli.output.terminal import Progress, warn
from app.cli.remote import Remote, typed
from app.cli.request import Request
from app.errors import ProblemError, shown
from app.planning.report.reply import Plan
from app.planning.script import caveats, write_script
from app.settings import Limits, Settings

if TYPE_CHECKING:
    from app.planning.report.prices import UnitRates

_FILE_FLAGS = {"config": "--config", "nodeLoad": "--node-load", "add": "--add", "nodeType": "--node-type"}


def _node_prices(
    context: click.Context, flag: click.Parameter, given: Sequence[str]
) -> dict[str, str] | None:
    found: dict[str, str] = {}
    # A selector has commas of its own, so an argument that holds one is a single price.
    has_selector = [any(part.count("=") > 1 for part in text.split(",")) for text in given]
    types = [text for text, whole in zip(given, has_selector, strict=True) if not whole]
    for pair in (*(flags.split_commas(context, flag, types) or ()), *compress(given, has_selector)):
        name, equals, price = (part.strip() for part in pair.rpartition("="))
        if not (name and equals):
            raise click.BadParameter(f"{shown(pair)} is not TYPE=PRICE; write, say, m5.xlarge=0.192")
        if found.setdefault(name, price) != price:
            raise click.BadParameter(f"{shown(name)} has two prices; keep one")
    return found or None


def show_flag(sections: Collection[str], note: str) -> Callable[[flags.F], flags.F]:
    about = f"Only these of {', '.join(sections)}. {note}"
    return flags.names_flag("--show", sections, metavar="TABLE,...", help=about)


# For the commands that have no profile to lift a protection.
emptying_flags = flags.together(
    api_list("excludedNamespaces", "--excluded-namespaces", metavar="NAME,..."),
    api_flag("moveSystemPods", "--move-system-pods/--no-move-system-pods"),
    api_flag("evictPodsWithPVC", "--evict-pods-with-pvc/--no-evict-pods-with-pvc"),
    api_flag(
        "evictPodsWithLocalStorage", "--evict-pods-with-local-storage/--no-evict-pods-with-local-storage"
    ),
)
safety_flags = flags.together(
    api_flag("allowDowntime", "--allow-downtime/--no-allow-downtime"),
    api_flag("surge", "--surge/--no-surge"),
    api_flag("keepSpread", "--keep-spread/--no-keep-spread"),
    api_flag("evictJobs", "--evict-jobs/--no-evict-jobs"),
    api_flag("evictPodsWithHostPath", "--evict-pods-with-host-path/--no-evict-pods-with-host-path"),
    api_flag("maxUnavailablePerWorkload", "--max-unavailable-per-workload", metavar="N|N%"),
    api_flag("now", "--now", metavar="TIME"),
    api_flag("scoring", "--scoring", metavar="NAME"),
    api_list("nodePrices", "--node-prices", "--node-price", metavar="TYPE=PRICE,...", callback=_node_prices),
    click.option(
        "--node-load",
        metavar="FILE",
        type=flags.READABLE,
        help="Prometheus's reply to an instant query: each node's load, from 0 to 1.",
    ),
    click.option("--catalog", metavar="NAME", help="Price other nodes with this catalog. Not with --server."),
)
shared_flags = flags.together(
    safety_flags,
    show_flag(SECTIONS, "CSV holds one: evictions, by default."),
    flags.common_flags("table", "json", "yaml", "csv", "markdown", "script"),
)


def run_planner(route: str, planner: str, given: dict[str, Any], reply_type: type[Plan] = Plan) -> Plan:
    if given["output"] == "csv" and len(given["show"]) > 1:
        raise click.UsageError("CSV holds one table; give --show one name")
    reply = ask_planner(route, planner, given, partial(read_snapshot_files, given["files"], "FILE"))
    plan = typed(reply, reply_type)
    _print(reply, plan, given)
    return plan


def ask_planner(
    route: str, planner: str, given: dict[str, Any], read: Callable[[Limits, Progress], Input]
) -> Any:
    """`planner` is the `module:function` behind the route. It is imported only to plan without a server."""
    flags.refuse_with_server(given["server"], catalog=given["catalog"], catalog_file=given["catalog_file"])
    settings = Settings.from_environment(os.environ)
    with Progress() as progress:
        remote = Remote(given["server"], given["token"], progress) if given["server"] else None
        request = _request(given, read(settings.limits, progress), settings.limits, progress)
        with request.explaining_faults(settings.limits):
            if remote:
                return remote.post(route, request.upload(remote.names_read("plan"), settings.limits))
            return _plan_here(planner, request, _rates(given, settings, progress), settings, progress)


def _print(reply: Any, plan: Plan, given: dict[str, Any]) -> None:
    output, sections = given["output"], given["show"]
    if output in ("json", "yaml"):
        print_document(reply, output)
    elif output == "markdown":
        print_plan_markdown(plan, sections, given["max_rows"])
    elif output == "script":
        # It is written here even with --server, so that a server never supplies code to run.
        click.echo(write_script(plan).encode(), nl=False)
        for caveat in caveats(plan):
            warn(caveat)
    elif output == "csv":
        print_plan_csv(plan, sections[0] if sections else "evictions")
    else:
        print_plan_tables(plan, sections, given["max_rows"])
    if output in ("script", "csv", "table"):  # the others hold the warnings
        print_warnings(reply["warnings"])


def _request(given: dict[str, Any], snapshot: Input, limits: Limits, progress: Progress) -> Request:
    read_so_far, names = list(given["files"]), flags.flag_names() | _FILE_FLAGS
    request = Request("snapshot", snapshot, flags.given_options(snapshot.options), names)
    for option, flag in _FILE_FLAGS.items():
        if file := given.get(flag.removeprefix("--").replace("-", "_")):
            flags.refuse_shared_input(read_so_far, flag, [file])
            read_so_far.append(file)
            content = read_input([file], limits, "max_quote_bytes", progress)
            request.files[option] = require_objects(content, flag)
    return request


def _plan_here(
    planner: str, request: Request, rates: "UnitRates | None", settings: Settings, progress: Progress
) -> Any:
    progress.step("Planning")
    from app.planning.requests import PlanContext

    context = PlanContext(request.query(), datetime.now(UTC), settings.limits, rates, settings.kind_rules)
    make_plan = resolve_name(planner)
    gc.disable()  # it would go through millions of live objects again and again
    try:
        return msgspec.json.decode(msgspec.json.encode(make_plan(request.objects.documents, context)))
    finally:
        gc.enable()


def _rates(given: dict[str, Any], settings: Settings, progress: Progress) -> "UnitRates | None":
    """As on a server, a plan does without prices, unless they were asked for by name."""
    from app.planning.report.prices import unit_rates

    try:
        history = prices.history(given["catalog"], given["catalog_file"], settings, progress)
    except ProblemError as problem:
        if given["catalog"] or given["catalog_file"]:
            raise type(problem)(problem.detail) from None
        progress.warn(f"Freed nodes have no catalog price: {problem}")
        return None
    version = in_force_at(history, datetime.now(UTC))
    return unit_rates(version.catalog) if version else None
