"""`podplan apply`."""

import os
import shlex
import shutil
from typing import Any

import click
import msgspec

from app.cli.flags import READABLE, cluster_flags
from app.cli.inputs.combined import in_file, read_input
from app.cli.output.plans import SECTIONS, print_summary
from app.cli.output.tables import Page
from app.cli.output.terminal import Progress, interrupted_by_sigterm, warn
from app.errors import InvalidInputError, ProblemError, printable
from app.intake.objects import decode
from app.planning.report.reply import Plan
from app.planning.script import caveats
from app.settings import Limits, Settings


def _program(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    try:
        if given is None or shutil.which(shlex.split(given)[0]):
            return given
    except (ValueError, IndexError):
        pass
    raise click.BadParameter("it names no program that can be run")


@click.command()
@click.argument("file", metavar="PLAN", type=READABLE)
@click.option("-y", "--yes", is_flag=True, help="Do not ask before acting.")
@click.option(
    "--dry-run", is_flag=True, help="Judge every step, here and by the API server, and change nothing."
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.IntRange(1),
    default=600,
    show_default=True,
    help="For each wait.",
)
@click.option("--force", is_flag=True, help="Let a plain drain evict pods that have no controller.")
@click.option("--delete-emptydir-data", is_flag=True, help="Let a plain drain evict pods with an emptyDir.")
@click.option(
    "--add-node",
    metavar="PROGRAM",
    callback=_program,
    help="Run for each new node, with PODPLAN_NODE_LIKE, PODPLAN_NODE_TYPE and PODPLAN_NODE_ZONE.",
)
@click.option(
    "--remove-node",
    metavar="PROGRAM",
    callback=_program,
    help="Run for each emptied node, with PODPLAN_NODE.",
)
@cluster_flags
def apply(file: str, yes: bool, dry_run: bool, timeout: int, **given: Any) -> None:
    """Carry out a plan that was saved with -o json or -o yaml.

    Each eviction is first judged again, against the cluster as it then is. Where it would now do harm, this
    stops and exits with 1. Run it again to resume.
    """
    from app.cli.apply import checks
    from app.cli.apply.judge import DryRunJudge, Judge
    from app.cli.apply.nodes import Nodes
    from app.cli.apply.pods import list_pods
    from app.cli.apply.session import ApplySession, StopError
    from app.cli.apply.steps import PlanRun
    from app.cli.cluster.client import ClusterClient

    if file == "-" and not (yes or dry_run):
        raise click.UsageError(
            "Standard input holds the plan, so it cannot answer; give --yes, or name a file"
        )
    limits = Settings.from_environment(os.environ).limits
    checks.check_plan(plan := _read_plan(file, limits))
    if not (plan.evictions or plan.summary.cordon or plan.summary.nodes_freed):
        click.echo("The plan has nothing to do.")
        return
    client = ClusterClient(given["context"], given["kubeconfig"], given["kubectl"])
    uids = {each.uid for each in plan.evictions}
    planned_pods = [each for each in list_pods(client) if each.metadata.uid in uids]
    try:
        checks.check_cluster(client, plan, planned_pods)
        _show(plan, given["remove_node"])
        checks.check_consent(plan, planned_pods, given["force"], given["delete_emptydir_data"])
    except StopError as error:
        raise click.ClickException(printable(f"Nothing has changed. {error}")) from None
    if not (yes or dry_run):
        click.confirm(printable(f"Carry this out on {client.server}?"), abort=True)
    session = ApplySession(client, plan, timeout, dry_run)
    nodes = Nodes(session, given["add_node"], given["remove_node"])
    judge = (DryRunJudge if dry_run else Judge)(session, limits)
    with interrupted_by_sigterm():
        if failure := PlanRun(session, nodes, judge).carry_out():
            raise click.ClickException(failure)


def _read_plan(file: str, limits: Limits) -> Plan:
    with Progress() as progress:
        given = read_input([file], limits, "max_snapshot_bytes", progress)
    try:
        if len(given.documents) != 1 or "evictions" not in given.documents[0]:
            raise InvalidInputError("it is not a plan; save one with podplan plan -o json")
        return decode(msgspec.json.Decoder(Plan), given.raw(), "")
    except ProblemError as problem:
        raise in_file(problem, "standard input" if file == "-" else file) from None


def _show(plan: Plan, remove_program: str | None) -> None:
    from app.cli.apply.nodes import described

    page = Page(max_rows=0)  # whoever agrees to a plan has to see all of it
    SECTIONS["evictions"](page, plan)
    page.line()
    print_summary(page, plan.summary)
    for new in plan.summary.add_nodes:
        page.line(f"Add before wave {new.before_wave}: {described(new)}")
    if remove_program and plan.summary.nodes_freed:
        page.line(f"Remove with {remove_program}: {', '.join(plan.summary.nodes_freed)}")
    for message in (*(each.message for each in plan.warnings), *caveats(plan)):
        warn(message)
