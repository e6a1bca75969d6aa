"""Say what keeps each node, what relaxing that would be worth, and how sure the plan is."""

from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction

import numpy as np

from app.errors import counted
from app.planning.consolidation.drain.drainer import Drain
from app.planning.consolidation.pins import Pin
from app.planning.consolidation.problem import Problem
from app.planning.consolidation.reply import Assurance, ConsolidationObstacle, StaysBecause
from app.planning.consolidation.search import Search
from app.planning.report.reply import Refusal

_MOST_DRAINS = 200  # of staying nodes, to find a more telling reason than no_room
_REMEDIES = {
    "not_selected": "Widen nodeSelector",
    "system_namespace": "Set moveSystemPods, which moves such a pod if it has other replicas",
    "critical": "Give the pod a lower priority or, in a system namespace, set moveSystemPods",
    "no_controller": "Run the pod under a controller, or delete it",
    "local_storage": "Set evictPodsWithLocalStorage, if its local data may be lost",
    "pvc": "Set evictPodsWithPVC",
    "pdb": "Let the budget allow one disruption",
    "opted_out": "Remove the annotation",
    "run_once": "Wait for the pod to finish, or set evictJobs",
    "job_at_risk": "Wait for the Job to finish",
    "last_replica": "Run a second replica, or set allowDowntime",
    "rollout": "Finish or undo the rollout",
    "max_fill": "Raise maxFill",
    "survive": "Leave survive out",
    "max_evictions": "Raise maxEvictions",
}


class Explanation:
    """Make one after the search, and before its plan is committed."""

    def __init__(self, problem: Problem, search: Search) -> None:
        self._problem, self._search = problem, search
        self._arrivals = Counter(each.decision.node for each in search.drain.moved.values())
        self._kept_only_by: dict[str, list[int]] = defaultdict(list)
        for node, pins in enumerate(problem.pins):
            if len({pin.refusal.code for pin in pins}) == 1:
                self._kept_only_by[pins[0].refusal.code].append(node)
        self._worth = {code: worth for code in _REMEDIES if (worth := self._worth_of(code)) is not None}
        but_for_survive = problem.could_join(search.nodes, replace(problem.options, survive=None))
        self._needed_to_survive = but_for_survive & ~problem.could_join(search.nodes, problem.options)
        self.pins = {node: problem.pins[node] for node in np.flatnonzero(~search.nodes).tolist()}
        unpinned = [node for node, pins in self.pins.items() if not pins]
        for number, node in enumerate(unpinned):
            refused = search.drain_alone(node).refused if number < _MOST_DRAINS else {}
            self.pins[node] = [Pin(why, pod) for pod, why in refused.items()] or [Pin(self._why_needed(node))]

    def stays_because(self, node: int) -> StaysBecause | None:
        if node not in self.pins:
            return None
        pins, prices = self.pins[node], self._problem.prices
        (code, reason), pod = pins[0]
        if others := list(dict.fromkeys(pin.refusal.code for pin in pins if pin.refusal.code != code)):
            reason = f"{reason.removesuffix('.')}. The node is also kept by: {', '.join(others)}"
        worth = None
        if self._problem.pins[node] and not others and code in self._worth:
            worth = self._monthly(min(self._worth[code], prices.exact[node]))
        return StaysBecause(code, reason, pod.key if pod else None, _REMEDIES.get(code), worth)

    def obstacles(self) -> list[ConsolidationObstacle]:
        return [
            ConsolidationObstacle(code, len(self._kept_only_by[code]), _REMEDIES[code], self._monthly(worth))
            for code, worth in sorted(self._worth.items(), key=lambda entry: -entry[1])
            if worth or self._kept_only_by[code]
        ]

    def _monthly(self, hourly: Fraction) -> str | None:
        saving = self._problem.prices.monthly(hourly, self._problem.candidates)
        return saving.amount if saving else None

    def _worth_of(self, code: str) -> Fraction | None:
        """Return how much higher the bound is without this obstacle, or None if the cluster has none."""
        problem, options = self._problem, self._problem.options
        relaxed = {
            "max_fill": replace(options, max_fill=100),
            "survive": replace(options, survive=None),
            "max_evictions": replace(options, max_evictions=None),
        }.get(code, options)
        if relaxed == options and not self._kept_only_by[code]:
            return None
        candidates = problem.candidates.copy()
        candidates[self._kept_only_by[code]] = True
        return max(Fraction(0), problem.bound_for(candidates, relaxed) - problem.bound)

    def _why_needed(self, node: int) -> Refusal:
        """Say why a node stays although it could be drained by itself."""
        problem, options, search = self._problem, self._problem.options, self._search
        own = problem.packing.counts.item(node)
        if not problem.prices.exact[node]:
            return Refusal("no_gain", "It costs nothing")
        if options.max_evictions is not None and len(search.drain.moved) + own > options.max_evictions:
            return Refusal(
                "max_evictions", f"Evicting its {counted(own, 'pod')} too would exceed maxEvictions"
            )
        if self._needed_to_survive[node]:
            return Refusal("survive", f"Without it, the loss of a {options.survive} would strand more pods")
        kept = [f"maxFill {options.max_fill}"] * (options.max_fill < 100) + ["survive"] * bool(
            options.survive
        )
        reason = "No plan was found that has enough room without it"
        if kept:
            reason += f", given {' and '.join(kept)}"
        if arrivals := self._arrivals[node]:
            reason = f"It takes {counted(arrivals, 'evicted pod')}. {reason}"
        return Refusal("no_room", reason)


def assurance(drain: Drain) -> Assurance:
    runs = f"{counted(drain.runs, 'simulation')} with random ties"
    if not drain.proved:
        reason = (
            f"There are too many ties to follow. The plan held in {runs}, with room to spare for each pod"
        )
        return Assurance("tried", drain.runs, reason)
    if not drain.runs:
        return Assurance("proved", 0, "Evicted in this order, each pod has one best node")
    reason = (
        "In this order, every evicted pod gets a node that stays, whichever way the scheduler breaks ties"
    )
    return Assurance("proved", drain.runs, f"{reason}. The plan's other rules held in {runs}")
