"""Why each strategy did what it did, and one pod's verdict under every protection and strategy."""

from collections import Counter
from typing import Any

from app.planning.eviction.evictor import Evictor
from app.planning.eviction.protections import Protections
from app.planning.report.reply import Explanation, ProtectionVerdict, StrategyRow, StrategyVerdict
from app.planning.snapshot.model import NOWHERE, Pod
from app.planning.strategies.base import Strategy


def strategy_row(strategy: Strategy[Any], skipped: str | None) -> StrategyRow:
    handle = strategy.handle
    codes = Counter(refusal.code for pod, (_, refusal) in handle.refused.items() if pod not in handle.evicted)
    if handle.evicted:
        reason = strategy.summary
    elif codes:
        tally = ", ".join(f"{count} {code}" for code, count in sorted(codes.items()))
        reason = f"Every pod that it wanted is blocked: {tally}"
    else:
        reason = skipped or strategy.why_idle()
    return StrategyRow(handle.profile.name, strategy.name, len(handle.evicted), codes.total(), reason)


class Explainer:
    """Follows one pod through a cycle."""

    def __init__(self, pod: Pod, evictor: Evictor) -> None:
        self._pod, self._evictor = pod, evictor
        self._spared: dict[Strategy[Any], str] = {}
        budgets = evictor.budgets
        names = ", ".join(budget.name for budget in budgets.covering(pod))
        objection = budgets.objection(pod)
        all_clear = (
            f"The budget {names} allows it, before any other eviction" if names else "No budget covers it"
        )
        self._budget = ProtectionVerdict("pdb", objection is not None, objection or all_clear)

    def before(self, strategy: Strategy[Any]) -> None:
        pod = self._pod
        if pod.home == NOWHERE:
            reason = "It is on no node of the snapshot"
        elif not strategy.handle.active[pod.home]:
            reason = f"{pod.node_name} takes no part: it is not Ready, or is outside the nodeSelector"
        elif earlier := self._evictor.evictions.get(pod):
            reason = f"{earlier.proposal.strategy} has already evicted it"
        elif pod.finished and not strategy.sees_finished:
            reason = "It has finished, and this strategy looks only at running pods"
        else:
            reason = strategy.why_spared(pod)
        self._spared[strategy] = reason

    def conclude(
        self, strategies: list[Strategy[Any]], protections: Protections, skipped: str | None
    ) -> Explanation:
        pod = self._pod
        explanation = Explanation(
            pod.template.namespace,
            pod.name,
            pod.node_name or None,
            "not_wanted",
            skipped or "No strategy wants it evicted",
            [*protections.verdicts(pod), self._budget],
            [self._verdict(strategy, skipped) for strategy in strategies],
        )
        if eviction := self._evictor.evictions.get(pod):
            explanation.verdict, explanation.reason = "evicted", eviction.proposal.reason
        elif blocked := self._evictor.blocked.get(pod):
            explanation.verdict, explanation.reason = "blocked", f"{blocked[0].reason}. {blocked[1].reason}"
        return explanation

    def _verdict(self, strategy: Strategy[Any], skipped: str | None) -> StrategyVerdict:
        pod, handle = self._pod, strategy.handle
        names = handle.profile.name, strategy.name
        if pod in handle.evicted:
            return StrategyVerdict(*names, "evicted", self._evictor.evictions[pod].proposal.reason)
        if pod in handle.refused:
            wanted, refusal = handle.refused[pod]
            return StrategyVerdict(*names, "blocked", f"{wanted}. {refusal.reason}")
        return StrategyVerdict(*names, "not_wanted", skipped or self._spared[strategy])
