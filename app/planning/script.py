"""A plan as a shell script that hands it to `podplan apply`."""

from collections.abc import Iterator

import msgspec

from app.errors import counted, printable
from app.planning.report.reply import Plan

_NO_OBSTACLE_TO_A_DRAIN = ("daemonset", "static", "terminating")


def write_script(plan: Plan) -> str:
    """Each eviction has a line of its own, so that a reader can delete it."""
    summary = plan.summary
    notes = [
        f"podplan: {counted(summary.evictions, 'eviction')} in {counted(summary.waves, 'wave')}.",
        "It takes the flags of podplan apply, such as --context and --dry-run, and does not ask first.",
        *(f"Warning: {each}" for each in [*(notice.message for notice in plan.warnings), *caveats(plan)]),
    ]
    fields = {
        "summary": summary,
        "cluster": plan.cluster,
        "options": plan.options,
        "placements": plan.placements,
    }
    head = _json(fields | {"warnings": [], "blocked": [], "strategies": [], "nodes": []})
    lines = [
        "#!/bin/sh",
        *(f"# {printable(note)}" for note in notes),
        # The shell expands nothing under a quoted marker, and JSON has no line break that could forge one.
        "exec podplan apply - --yes \"$@\" <<'PLAN'",
        f'{head[:-1]},"evictions":[',
        ",\n".join(map(_json, plan.evictions)),
        "]}",
        "PLAN",
    ]
    return "\n".join(lines) + "\n"


def caveats(plan: Plan) -> Iterator[str]:
    """Yield what an operator should know before carrying the plan out."""
    if pending := plan.summary.outcomes.get("pending"):
        yield f"The plan leaves {counted(pending, 'pod')} Pending, by the forecast. A safe plan avoids that"
    if downtime := plan.summary.downtime:
        yield f"The plan evicts the last ready replica of {counted(downtime, 'workload')}"
    drained = {cordon.node for cordon in plan.summary.cordon if cordon.drain}
    if left := sum(pod.node in drained and pod.code not in _NO_OBSTACLE_TO_A_DRAIN for pod in plan.blocked):
        yield f"The drain leaves {counted(left, 'blocked pod')} in place, so carrying it out exits with 1"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
