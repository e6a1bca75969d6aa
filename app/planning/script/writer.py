"""Write the script's steps. `evict.sh` holds the functions that they call."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.resources import files

from app.errors import counted, printable
from app.planning.report.reply import Eviction, Plan

# These go into URLs, JSON and kubectl's arguments. Every valid Kubernetes name matches.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]*")
_NO_OBSTACLE_TO_A_DRAIN = ("daemonset", "static", "terminating")


def write_script(plan: Plan) -> str:
    summary = plan.summary
    notes = [
        f"podplan: {counted(summary.evictions, 'eviction')} in {counted(summary.waves, 'wave')}.",
        *(f"Warning: {each}" for each in [*(notice.message for notice in plan.warnings), *caveats(plan)]),
    ]
    lines = [
        "#!/bin/sh",
        *map(_comment, notes),
        "#",
        files(__package__).joinpath("evict.sh").read_text(),
        "steps() {",
        *(f"    {line}" for line in (*_waves(plan), *_final_checks(plan))),
        "    finish",
        "}",
        "",
        # Nothing runs before this line, so a script that was cut short does nothing.
        '{ read_options "$@"; steps; } </dev/null',
    ]
    return "\n".join(lines) + "\n"


def caveats(plan: Plan) -> Iterator[str]:
    """Yield what an operator should know before running the script."""
    if pending := plan.summary.outcomes.get("pending"):
        yield f"The script leaves {counted(pending, 'pod')} Pending, by the forecast. A safe plan avoids that"
    if downtime := plan.summary.downtime:
        yield f"The script evicts the last ready replica of {counted(downtime, 'workload')}"
    if left := _left_on_drained_nodes(plan).total():
        yield f"The drain leaves {counted(left, 'blocked pod')} in place, so the script will exit with 1"
    if skips := sum(not _is_addressable(each) for each in plan.evictions):
        yield f"The script skips {counted(skips, 'pod')} whose name or metadata.uid is missing or not valid"


def _waves(plan: Plan) -> Iterator[str]:
    steps: dict[int, list[str]] = defaultdict(list)
    uncordons: dict[int, list[str]] = defaultdict(list)
    for cordon in plan.summary.cordon:
        is_temporary = cordon.uncordon_after_wave is not None
        steps[cordon.before_wave].append(
            _on_node("cordon_for_now" if is_temporary else "cordon", cordon.node)
        )
        if cordon.uncordon_after_wave is not None:
            uncordons[cordon.uncordon_after_wave].append(_on_node("uncordon", cordon.node))
    for eviction in plan.evictions:
        steps[eviction.wave] += [_comment(f"{eviction.strategy}: {eviction.reason}"), _evict(eviction)]
    for wave in sorted(steps.keys() | uncordons.keys()):
        yield from (_call("begin_wave", str(wave)), *steps[wave], "end_wave", *uncordons[wave])


def _final_checks(plan: Plan) -> Iterator[str]:
    left = _left_on_drained_nodes(plan)
    for node in dict.fromkeys([*_drained(plan), *plan.summary.nodes_freed]):
        if left[node]:
            yield _call("fall_short", f"{node} is not drained: the plan leaves {counted(left[node], 'pod')}")
        else:
            yield _on_node("expect_empty", node)
    if any(eviction.strategy == "MakeRoom" for eviction in plan.evictions):
        for pod in plan.placements:
            if pod.node and not pod.added and _NAME.fullmatch(pod.namespace) and _NAME.fullmatch(pod.name):
                yield _call("expect_scheduled", pod.namespace, pod.name)


def _drained(plan: Plan) -> list[str]:
    return [cordon.node for cordon in plan.summary.cordon if cordon.drain]


def _left_on_drained_nodes(plan: Plan) -> Counter[str | None]:
    drained = set(_drained(plan))
    return Counter(
        pod.node for pod in plan.blocked if pod.node in drained and pod.code not in _NO_OBSTACLE_TO_A_DRAIN
    )


def _on_node(function: str, node: str) -> str:
    return _call(function, node) if _NAME.fullmatch(node) else _call("stop", f"{node} is no node's name")


def _evict(eviction: Eviction) -> str:
    if not _is_addressable(eviction):
        return _call("skip", f"{eviction.namespace}/{eviction.name}", "it has no valid name and UID")
    forecast = eviction.forecast
    expected = (forecast.outcome, forecast.node or "") if forecast else ("", "")
    return _call("evict", eviction.namespace, eviction.name, eviction.uid or "", *expected)


def _is_addressable(eviction: Eviction) -> bool:
    return all(_NAME.fullmatch(part or "") for part in (eviction.namespace, eviction.name, eviction.uid))


def _call(*words: str) -> str:
    return shlex.join(map(printable, words))


def _comment(text: str) -> str:
    return f"# {printable(text)}"
