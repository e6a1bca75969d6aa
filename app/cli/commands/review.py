"""`podplan review`."""

import io
import select
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, get_args

import click
import msgspec

from app.cli import flags
from app.cli.flags import api_flag
from app.cli.inputs.combined import Input, read_input
from app.cli.inputs.snapshots import read_cluster, read_snapshot_files
from app.cli.output.formats import print_document
from app.cli.output.markdown import MarkdownPage
from app.cli.output.reviews import SECTIONS, print_review
from app.cli.output.tables import Page
from app.cli.output.terminal import Progress, warn
from app.cli.planning import ask_planner, emptying_flags, safety_flags, show_flag
from app.cli.remote import typed
from app.errors import InvalidInputError, counted
from app.planning.review.reply import LIVE_SNAPSHOT, Review, Severity
from app.settings import Limits

_SEVERITIES = get_args(Severity)
_PIPE_SECONDS = 10  # enough for podplan snapshot on all but large clusters
_CLUSTER_FLAGS = ("context", "kubeconfig", "kubectl")


@click.command(cls=flags.ApiCommand, schema="app.planning.review.options:ReviewOptionsSchema")
@api_flag("workload", "--workload", metavar="NAMESPACE/NAME")
@click.option(
    "--fail-on",
    type=click.Choice(_SEVERITIES),
    help="Exit with 1 if a listed finding has this severity, or a higher one.",
)
@click.option(
    "--baseline",
    metavar="FILE",
    type=flags.READABLE,
    help="An earlier review, from -o json. List only what is new or worse.",
)
@flags.cluster_flags
@show_flag(SECTIONS, "By default, low findings are only counted, and outages are left out.")
@flags.common_flags("table", "json", "yaml", "markdown", needs_files=False)
@emptying_flags
@safety_flags
def review(fail_on: Severity | None, baseline: str | None, **given: Any) -> None:
    """Find what is wrong with a cluster, and what it wastes.

    Without a FILE or piped input, it reads the current context. The options of a safe plan decide the
    saving alone.
    """
    cluster = {name: given[name] for name in _CLUSTER_FLAGS}
    if given["files"] and any(cluster.values()):
        raise click.UsageError("With a FILE no cluster is read; drop --context, --kubeconfig and --kubectl")
    if not (given["files"] or any(cluster.values()) or baseline == "-") and _has_piped_input():
        given["files"] = ("-",)
    flags.refuse_shared_input(given["files"], "--baseline", [baseline or ""])
    read = partial(_read, given["files"], cluster, baseline)
    result = typed(ask_planner("/review", "app.planning.requests:review", given, read), Review)
    _aim_commands(result, given["files"], cluster)
    if given["output"] in ("json", "yaml"):
        print_document(msgspec.to_builtins(result), given["output"])
    else:
        rows, sections = given["max_rows"], given["show"] or ["findings"] * bool(given["workload"])
        page = MarkdownPage(rows) if given["output"] == "markdown" else Page(rows)
        print_review(page, result, sections, rows)
    failing = _SEVERITIES[: _SEVERITIES.index(fail_on) + 1] if fail_on else ()
    if count := sum(result.summary.findings.get(each, 0) for each in failing):
        raise click.ClickException(f"--fail-on {fail_on} found {counted(count, 'finding')}")


def _has_piped_input() -> bool:
    """A snapshot that is piped in must not be taken for the current context. An idle pipe must not hang."""
    stream = sys.stdin and sys.stdin.buffer
    if not isinstance(stream, io.BufferedReader) or stream.isatty():
        return False
    if select.select([stream], [], [], _PIPE_SECONDS)[0]:
        return bool(stream.peek(1))
    warn("Standard input is silent, so the current context is read. To wait for a snapshot, give - as FILE")
    return False


def _read(
    files: Sequence[str], cluster: dict[str, Any], baseline: str | None, limits: Limits, progress: Progress
) -> Input:
    known = {"known": _known(baseline, limits, progress)} if baseline else {}
    if files:
        snapshot = read_snapshot_files(files, "FILE", limits, progress)
    else:
        snapshot = read_cluster(limits, progress, **cluster)
    snapshot.options |= known
    return snapshot


def _known(file: str, limits: Limits, progress: Progress) -> dict[str, Severity]:
    match read_input([file], limits, "max_snapshot_bytes", progress).documents:
        case [{"baseline": msgspec.Raw() as found}]:
            with suppress(msgspec.ValidationError):
                return msgspec.json.decode(found, type=dict[str, Severity])
    raise InvalidInputError.at("--baseline", f"{file} is not a review; save one with podplan review -o json")


def _aim_commands(result: Review, files: Sequence[str], cluster: dict[str, str | None]) -> None:
    """The reply's commands go to the current context. Send them where this review's snapshot came from."""
    given = {name: f" --{name} {shlex.quote(value)}" for name, value in cluster.items() if value}
    target = "".join(given.values())
    kubectl = (
        shlex.quote(cluster["kubectl"] or "kubectl") + given.get("context", "") + given.get("kubeconfig", "")
    )
    findings = (*result.findings, *result.accepted)
    for request in (row.request for rows in (findings, result.outages, result.savings) for row in rows):
        command = request.command.removeprefix(LIVE_SNAPSHOT)
        if files:
            request.command = f"{command} {shlex.join(files)}"
        elif command == request.command:
            request.command = command + target
        else:
            request.command = f"podplan snapshot{target} | {command}"
    for patch in filter(None, (each.fix.patch for each in findings)):
        patch.command = kubectl + patch.command.removeprefix("kubectl")
