"""`podplan plan`, `what-if`, `consolidate` and `rotate`."""

import os
from collections.abc import Sequence
from typing import Any, get_args

import click

from app.cli import flags
from app.cli.flags import api_flag, api_list
from app.cli.inputs.node_types import read_node_types
from app.cli.planning import emptying_flags, run_planner, shared_flags
from app.errors import shown
from app.kube.selectors import split_names
from app.planning.consolidation.reply import ConsolidationPlan
from app.planning.report.reply import Finding
from app.planning.rotation.reply import RotationPlan
from app.settings import Settings

_FINDINGS = (*get_args(Finding), "stays_down")
_CUSTOM = "profileCustomizations"


@click.command(cls=flags.ApiCommand, schema="app.planning.policy.choice:PlanOptionsSchema")
@api_list("profiles", "-p", "--profiles", "--profile", metavar="NAME,...")
@click.option(
    "--config", metavar="FILE", type=flags.READABLE, help="A KubeDescheduler or a DeschedulerPolicy instead."
)
@api_flag("safe", "--safe/--no-safe")
@api_flag("forecast", "--forecast/--no-forecast")
@api_flag("explain", "--explain", metavar="NAMESPACE/POD")
@api_flag(f"{_CUSTOM}.podLifetime", "--pod-lifetime", metavar="DURATION")
@api_flag(f"{_CUSTOM}.devLowNodeUtilizationThresholds", "--low-node-utilization-thresholds", metavar="NAME")
@api_flag(f"{_CUSTOM}.devHighNodeUtilizationThresholds", "--high-node-utilization-thresholds", metavar="NAME")
@api_flag(f"{_CUSTOM}.devDeviationThresholds", "--deviation-thresholds", metavar="NAME")
@api_flag(f"{_CUSTOM}.devActualUtilizationProfile", "--actual-utilization-profile", metavar="NAME")
@api_flag(f"{_CUSTOM}.thresholdPriority", "--threshold-priority", metavar="N")
@api_flag(f"{_CUSTOM}.thresholdPriorityClassName", "--threshold-priority-class-name", metavar="NAME")
@api_list(f"{_CUSTOM}.namespaces.included", "--included-namespaces", metavar="NAME,...")
@api_list(f"{_CUSTOM}.namespaces.excluded", "--excluded-namespaces", metavar="NAME,...")
@api_flag("evictionLimits.total", "--max-evictions", metavar="N")
@api_flag("evictionLimits.node", "--max-evictions-per-node", metavar="N")
@shared_flags
def plan(**given: Any) -> None:
    """Recommend evictions for a snapshot of a cluster.

    Each FILE is what kubectl or podplan snapshot prints, a folder of those, - for standard input, or a
    must-gather or a support bundle, as a folder or an archive.
    """
    run_planner("/deschedule-plan", "app.planning.requests:plan", given)


def _nodes(_: click.Context, __: click.Parameter, given: Sequence[str]) -> list[str] | None:
    return [entry for text in given for entry in split_names(text)] or None


def _copies(context: click.Context, flag: click.Parameter, given: Sequence[str]) -> list[Any] | None:
    pairs = (entry.partition(":") for entry in _nodes(context, flag, given) or ())
    return [{"like": like, "count": count if colon else 1} for like, colon, count in pairs] or None


@click.command("what-if", cls=flags.ApiCommand, schema="app.planning.what_if.options:WhatIfOptionsSchema")
@api_list("evict", "--evict", metavar="NAMESPACE/POD,...")
@api_list("drain", "--drain", metavar="NODE,...|SELECTOR", callback=_nodes)
@api_list("fail", "--fail", metavar="NODE,...|SELECTOR", callback=_nodes)
@click.option("--add", metavar="FILE", type=flags.READABLE, help="A manifest whose pods are to be scheduled.")
@api_list("addNodes", "--add-nodes", metavar="NODE:COUNT,...", callback=_copies)
@api_list("makeRoom", "--make-room", metavar="NAMESPACE/POD,...")
@api_flag("safe", "--safe/--no-safe")
@flags.names_flag(
    "--fail-on",
    ("any", *_FINDINGS),
    metavar="FINDING,...",
    help=f"Exit with 1 if the answer has one of {', '.join(_FINDINGS)}; or any.",
)
@emptying_flags
@shared_flags
def what_if(fail_on: Sequence[str], **given: Any) -> None:
    """Forecast a drain, an outage, or new pods and nodes.

    Each FILE is as for podplan plan. The options combine.
    """
    if given["output"] == "script":
        for name in ("fail", "add", "add_nodes"):
            if given[name]:
                raise click.UsageError(
                    f"A script cannot carry out --{name.replace('_', '-')}; choose another -o"
                )
    plan = run_planner("/what-if", "app.planning.requests:what_if", given)
    findings = [*plan.summary.findings, *{"stays_down" for row in plan.workloads if row.stays_down}]
    if found := [each for each in findings if each in fail_on or "any" in fail_on]:
        raise click.ClickException(f"--fail-on found: {', '.join(found)}")


def _least_counts(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, str] | None:
    found: dict[str, str] = {}
    for text in given:
        selector, count = (part.strip() for part in text.rpartition("=")[::2])
        if not (selector and count.isdecimal()):
            raise click.BadParameter(f"{shown(text)} is not SELECTOR=N; write, say, pool=web=3")
        if found.setdefault(selector, count) != count:
            raise click.BadParameter(f"{shown(selector)} has two counts; keep one")
    return found or None


def _types(_: click.Context, __: click.Parameter, file: str | None) -> object:
    return read_node_types(file, Settings.from_environment(os.environ).limits) if file else None


@click.command(cls=flags.ApiCommand, schema="app.planning.consolidation.options:ConsolidationOptionsSchema")
@api_flag("nodeSelector", "-l", "--node-selector", metavar="SELECTOR")
@api_flag("maxFill", "--max-fill", metavar="PERCENT")
@api_flag("survive", "--survive", metavar="node|zone")
@api_flag("maxEvictions", "--max-evictions", metavar="N")
@api_list("minNodes", "--min-nodes", metavar="SELECTOR=N", callback=_least_counts)
@api_flag(
    "nodeTypes",
    "--node-types",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False),
    callback=_types,
    help="The types that may be bought: JSON, YAML, or CSV with name, vCPU, memory and hourly price.",
)
@emptying_flags
@shared_flags
def consolidate(**given: Any) -> None:
    """Choose the nodes whose removal, or replacement by other types, saves the most.

    Each FILE is as for podplan plan. To empty the nodes, give the output of -o json to podplan apply.
    """
    run_planner("/consolidation-plan", "app.planning.requests:consolidation_plan", given, ConsolidationPlan)


@click.command(cls=flags.ApiCommand, schema="app.planning.rotation.options:RotationOptionsSchema")
@api_flag("nodeSelector", "-l", "--node-selector", metavar="SELECTOR")
@api_flag("maxSurge", "--max-surge", metavar="N")
@api_flag("maxUnavailable", "--max-unavailable", metavar="N")
@click.option(
    "--node-type",
    metavar="FILE",
    type=flags.READABLE,
    help="The type of the new nodes, as JSON or YAML with its name and allocatable.",
)
@emptying_flags
@shared_flags
def rotate(**given: Any) -> None:
    """Plan the replacement of a pool's nodes, for an upgrade or onto another type.

    Each FILE is as for podplan plan. podplan apply carries out the plan that -o json prints.
    """
    run_planner("/rotation-plan", "app.planning.requests:rotation_plan", given, RotationPlan)
