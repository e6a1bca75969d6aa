"""A plan as a shell script. `evict.sh` holds the functions that its steps call."""

import re
import shlex
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import groupby

import click

from app.cli.output.tables import counted
from app.cli.output.terminal import printable, warn
from app.planning.report.reply import Cordon, Eviction, Plan

# These go into URLs, JSON and kubectl's arguments. Every valid Kubernetes name matches.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]*")


def print_script(plan: Plan, drained: Sequence[str]) -> None:
    summary = plan.summary
    cordons = [*(Cordon(node, 1) for node in drained), *summary.cordon]
    notes = [
        f"podplan: {counted(summary.evictions, 'eviction')} in {counted(summary.waves, 'wave')}.",
        *(f"Warning: {notice.message}" for notice in plan.warnings),
    ]
    lines = [
        "#!/bin/sh",
        *map(_comment, notes),
        "#",
        files(__package__).joinpath("evict.sh").read_text(),
        "steps() {",
        *(f"    {line}" for line in _steps(plan.evictions, cordons)),
        "    finish",
        "}",
        "",
        # Nothing runs before this line, so a script that was cut short does nothing.
        '{ read_options "$@"; steps; } </dev/null',
    ]
    click.echo("\n".join(lines).encode())
    if pending := summary.outcomes.get("pending"):
        warn(f"The script leaves {counted(pending, 'pod')} Pending, by the forecast. plan --safe avoids that")
    if summary.downtime:
        warn(f"The script evicts the only replica of {counted(summary.downtime, 'workload')}")
    if drained and (held := summary.blocked_by_code.get("pdb")):
        warn(f"The drain is not complete: budgets hold back {counted(held, 'pod')}. Plan it again afterwards")
    if skips := sum(not _is_addressable(each) for each in plan.evictions):
        warn(
            f"The script skips {counted(skips, 'pod')} without a valid name and metadata.uid in the snapshot"
        )


def _steps(evictions: Sequence[Eviction], cordons: Sequence[Cordon]) -> Iterator[str]:
    by_wave = {wave: list(group) for wave, group in groupby(evictions, key=lambda each: each.wave)}
    for wave in sorted(by_wave.keys() | {each.before_wave for each in cordons}):
        yield _call("begin_wave", str(wave))
        for node in dict.fromkeys(each.node for each in cordons if each.before_wave == wave):
            yield (
                _call("cordon", node) if _NAME.fullmatch(node) else _call("stop", f"{node} is no node's name")
            )
        for eviction in by_wave.get(wave, ()):
            yield _comment(f"{eviction.strategy}: {eviction.reason}")
            yield _evict(eviction)
        yield "end_wave"


def _evict(eviction: Eviction) -> str:
    if not _is_addressable(eviction):
        return _call("skip", f"{eviction.namespace}/{eviction.name}", "it has no valid name and UID")
    forecast = eviction.forecast
    expected = (forecast.outcome, forecast.node or "") if forecast else ("unknown", "")
    return _call("evict", eviction.namespace, eviction.name, eviction.uid or "", *expected)


def _is_addressable(eviction: Eviction) -> bool:
    return all(_NAME.fullmatch(part or "") for part in (eviction.namespace, eviction.name, eviction.uid))


def _call(*words: str) -> str:
    return shlex.join(map(printable, words))


def _comment(text: str) -> str:
    return f"# {printable(text)}"
