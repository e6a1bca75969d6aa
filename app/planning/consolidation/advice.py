"""What more could be saved, and at what price in evictions.

Obstacles hide one another, so remedies are granted one after another, the gentlest first, and each is valued
with all those before it. The bound says which are worth a plan, and the plan says what they save.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from app.errors import InvalidInputError
from app.planning.consolidation.options import ConsolidationOptions, ConsolidationOptionsSchema
from app.planning.consolidation.problem import Question
from app.planning.consolidation.purchases import Searches
from app.planning.consolidation.reply import ConsolidationObstacle, RemedyStep, TradeOff
from app.planning.consolidation.search import Search
from app.planning.simulation.blockers import Cause, Remedy
from app.planning.simulation.waves import in_waves

# The value that lifts each option, the gentlest first. None leaves it out.
_LIFTED: dict[str, Any] = {
    "surge": True,
    "maxEvictions": None,
    "evictPodsWithPVC": True,
    "evictJobs": True,
    "moveSystemPods": True,
    "nodeSelector": None,
    "excludedNamespaces": [],
    "minNodes": None,
    "maxFill": 100,
    "evictPodsWithLocalStorage": True,
    "evictPodsWithHostPath": True,
    "survive": None,
    "keepSpread": False,
    "allowDowntime": True,
}
_ATTRIBUTES = {field.data_key or name: name for name, field in ConsolidationOptionsSchema().fields.items()}
_LIMITS = (
    Cause.OVERFILLS,
    Cause.NEEDED_TO_SURVIVE,
    Cause.TOO_MANY_EVICTIONS,
    Cause.TOO_FEW_NODES,
    Cause.ONE_DOMAIN,
)
# A full search takes under a second up to the first size, and a quick one about five at the second.
_FULL_SEARCH_PODS, MOST_ADVISED_PODS = 150, 10_000
_SHARES_OF_EVICTIONS = (0.1, 0.25, 0.5)
_FEW_EVICTIONS = 10  # a plan this short needs no shorter one


class Advisor:
    """Make one before the plan is taken."""

    def __init__(self, question: Question, searches: Searches) -> None:
        self._question, self._problem, self._plan = question, searches.bounding, searches.ranked[0]
        stays = self._problem.stays
        self._needs = [frozenset(stay.blocker.cause.remedy for stay in each) for each in stays]
        causes = (*(stay.blocker.cause for each in stays for stay in each), *_LIMITS)
        self._codes = {
            cause.remedy: cause.code
            for cause, _ in reversed(Counter((*causes, *self._plan.refusals)).most_common())
            if cause.remedy and not self._is_set(cause.remedy.option)
        }
        self._worth: dict[Remedy, Fraction] = {}
        self._pods = len(self._problem.packing.pods)
        self._has_plans = self._pods <= MOST_ADVISED_PODS
        self.remedies = list(self._steps())
        self.trade_offs = list(self._trade_offs()) if self._has_plans else []

    def obstacles(self) -> list[ConsolidationObstacle]:
        found = []
        for remedy, worth in sorted(self._worth.items(), key=lambda entry: -entry[1]):
            nodes = [node for node, needs in enumerate(self._needs) if needs == {remedy}]
            if nodes or worth:
                amount = self._monthly(worth) if self._problem.is_priced[nodes].all() else None
                found.append(ConsolidationObstacle(self._codes[remedy], len(nodes), remedy.advice, amount))
        return found

    def worth_of_node(self, node: int) -> str | None:
        """Return the most that its remedy adds, if one is all that the node needs."""
        problem = self._problem
        if node >= len(self._question.snapshot.nodes) or len(self._needs[node]) != 1:
            return None
        (remedy,) = self._needs[node]
        if not (remedy and remedy in self._worth and problem.is_priced[node]):
            return None
        return self._monthly(min(self._worth[remedy], problem.hourly[node]))

    def _steps(self) -> Iterator[RemedyStep]:
        """Value each remedy. Yield a step wherever the options so far give a better plan."""
        granted: list[Remedy] = []
        waiting: list[Remedy] = []  # these gain nothing yet, but may with a later one
        reported, bound, plan = 0, self._problem.bound, self._plan
        for remedy in sorted(self._codes, key=_harshness):
            raised = self._bound([*granted, *waiting, remedy])
            if is_raised := raised > bound:
                needed = waiting.copy()
                for each in waiting:
                    rest = [other for other in needed if other != each]
                    needed = rest if self._bound([*granted, *rest, remedy]) >= raised else needed
                waiting = [each for each in waiting if each not in needed]
                granted += [*needed, remedy]
                self._worth |= dict.fromkeys([*needed, remedy], raised - bound)
                bound = raised
            else:
                self._worth[remedy] = Fraction(0)
                waiting.append(remedy)
            # The bound does not know every rule that has refused a drain.
            has_refused = any(cause.remedy == remedy for cause in plan.refusals)
            if not (self._has_plans and remedy.option and (is_raised or has_refused)):
                continue
            tried = granted if is_raised else [*granted, remedy]
            better = self._search(_lift(self._question.options, _options(tried)))
            if better and better.saving > plan.saving:
                yield self._step(tried[reported:], plan, better)
                if not is_raised:
                    self._worth[waiting.pop()] = better.saving - plan.saving
                granted, reported, plan = tried, len(tried), better

    def _step(self, remedies: list[Remedy], before: Search, after: Search) -> RemedyStep:
        options, saving = _options(remedies), self._monthly(after.saving)
        advice = ", and ".join(map(_advice, options))
        after.take()
        return RemedyStep(
            options,
            advice[:1].upper() + advice[1:],
            list(dict.fromkeys(self._codes[each] for each in remedies)),
            saving,
            self._monthly(after.saving - before.saving),
            _freed(after),
            len(after.drain.moved),
            sum(downtime for _, _, downtime in in_waves(after.problem.simulation)),
        )

    def _trade_offs(self) -> Iterator[TradeOff]:
        evictions, least = len(self._plan.drain.moved), Fraction(0)
        for part in _SHARES_OF_EVICTIONS if evictions >= _FEW_EVICTIONS else ():
            most = round(evictions * part)
            plan = self._search(replace(self._question.options, max_evictions=most))
            if plan and plan.saving > least:
                least, bought = plan.saving, int(np.count_nonzero(plan.problem.for_sale & ~plan.nodes))
                figures = len(plan.drain.moved), _freed(plan), bought, self._monthly(plan.saving)
                yield TradeOff(most, *figures, share(plan.saving, self._plan.saving))

    def _search(self, options: ConsolidationOptions) -> Search | None:
        is_quick = self._pods > _FULL_SEARCH_PODS or bool(options.node_types or options.survive)
        try:
            return Searches(self._question._replace(options=options), is_quick=is_quick).ranked[0]
        except InvalidInputError:  # a node that may now go has no price
            return None

    def _bound(self, remedies: Collection[Remedy]) -> Fraction:
        allowed = set(remedies)
        candidates = np.array([needs <= allowed for needs in self._needs], dtype=bool)
        return self._problem.bound_for(candidates, _options(remedies))

    def _is_set(self, option: str | None) -> bool:
        options = self._question.options
        return option is not None and _lift(options, {option: _LIFTED[option]}) == options

    def _monthly(self, hourly: Fraction) -> str | None:
        return self._problem.prices.monthly(hourly).amount if self._problem.is_priced.any() else None


def share(part: Fraction, whole: Fraction) -> float:
    """Return a percentage, rounded down."""
    return math.floor(part / whole * 1000) / 10


def _harshness(remedy: Remedy) -> tuple[int, str]:
    """A change to the cluster comes after every option."""
    return list(_LIFTED).index(remedy.option) if remedy.option else len(_LIFTED), remedy.advice


def _options(remedies: Collection[Remedy]) -> dict[str, Any]:
    return {each.option: _LIFTED[each.option] for each in remedies if each.option}


def _lift(options: ConsolidationOptions, lifted: dict[str, Any]) -> ConsolidationOptions:
    defaults, values = ConsolidationOptions(), {_ATTRIBUTES[name]: value for name, value in lifted.items()}
    return replace(
        options, **{name: getattr(defaults, name) if each is None else each for name, each in values.items()}
    )


def _advice(option: str) -> str:
    match value := _LIFTED[option]:
        case True:
            return f"set {option}"
        case None:
            return f"leave {option} out"
    return f"set {option} to {str(value).lower()}"


def _freed(plan: Search) -> int:
    return int(np.count_nonzero(plan.nodes & ~plan.problem.for_sale))
