"""Why each strategy did what it did, and one pod's verdict under every protection and strategy."""

from collections import Counter
from typing import Any

from app.planning.descheduler.evictor import Evictor
from app.planning.descheduler.protections import Protections
from app.planning.descheduler.strategies.base import Strategy
from app.planning.report.reply import PodExplanation, ProtectionVerdict, StrategyResult, StrategyVerdict
from app.planning.snapshot.model import NOWHERE, Pod


def strategy_row(strategy: Strategy[Any], skipped: str | None) -> StrategyResult:
    handle = strategy.handle
    codes = Counter(blocker.code for pod, (_, blocker) in handle.refused.items() if pod not in handle.evicted)
    if handle.evicted:
        reason = strategy.summary
    elif codes:
        tally = ", ".join(f"{count} {code}" for code, count in sorted(codes.items()))
        reason = f"Every pod that it wanted is blocked: {tally}"
    else:
        reason = skipped or strategy.why_idle()
    return StrategyResult(handle.profile.name, strategy.name, len(handle.evicted), codes.total(), reason)


class Explainer:
    """Follows one pod through a cycle."""

    def __init__(self, pod: Pod, evictor: Evictor) -> None:
        self._pod, self._evictor = pod, evictor
        self._spared: dict[Strategy[Any], str] = {}

    def before(self, strategy: Strategy[Any]) -> None:
        pod = self._pod
        if pod.node == NOWHERE:
            reason = "It is on no node of the snapshot"
        elif not strategy.handle.active[pod.node]:
            reason = f"{pod.node_name} takes no part: it is not Ready, or is outside the nodeSelector"
        elif earlier := self._evictor.evictions.get(pod):
            reason = f"{earlier.strategy} has already evicted it"
        elif pod.finished and not strategy.sees_finished:
            reason = "It has finished, and this strategy looks only at running pods"
        else:
            reason = strategy.why_spared(pod)
        self._spared[strategy] = reason

    def conclude(
        self, strategies: list[Strategy[Any]], protections: Protections, skipped: str | None
    ) -> PodExplanation:
        """`protections` are the first profile's; those of the profile that decided take their place."""
        pod = self._pod
        handles = [strategy.handle for strategy in strategies]
        deciding = [each for each in handles if pod in each.evicted] or [
            e for e in handles if pod in e.refused
        ]
        protections = deciding[0].protections if deciding else protections
        explanation = PodExplanation(
            pod.template.namespace,
            pod.name,
            pod.node_name or None,
            "not_wanted",
            skipped or "No strategy wants it evicted",
            [*protections.verdicts(pod), self._budget_verdict(), *self._safety_verdicts()],
            [self._verdict(strategy, skipped) for strategy in strategies],
        )
        if eviction := self._evictor.evictions.get(pod):
            explanation.verdict, explanation.reason = "evicted", eviction.reason
        elif blocked := self._evictor.simulation.blocked.get(pod):
            explanation.verdict, explanation.reason = "blocked", f"{blocked[0].reason}. {blocked[1].reason}"
        return explanation

    def _budget_verdict(self) -> ProtectionVerdict:
        """Judge the pod as the plan did when it came to it, or else as the plan leaves the budgets."""
        pod, simulation = self._pod, self._evictor.simulation
        _, blocker = simulation.blocked.get(pod, (None, None))
        if pod in self._evictor.evictions:
            blocker = None
        elif not (blocker and blocker.code == "pdb"):
            blocker = simulation.budgets.blocker(pod, recovered=simulation.safe)
        names = ", ".join(budget.name for budget in simulation.budgets.covering(pod))
        all_clear = f"The budget {names} allows it" if names else "No budget covers it"
        return ProtectionVerdict("pdb", blocker is not None, blocker.reason if blocker else all_clear)

    def _safety_verdicts(self) -> list[ProtectionVerdict]:
        """Give what a safe plan, or an option, would keep the pod for, whether or not it is wanted."""
        pod, evictor, rules = self._pod, self._evictor, self._evictor.simulation.pods
        if pod in evictor.evictions:
            return []
        blocker = (
            rules.blocker(pod)
            if evictor.simulation.safe
            else rules.excluded(pod) or evictor.waves.blocker(pod)
        )
        return (
            [ProtectionVerdict(blocker.code, True, blocker.reason)]
            if blocker and blocker.code != "pdb"
            else []
        )

    def _verdict(self, strategy: Strategy[Any], skipped: str | None) -> StrategyVerdict:
        pod, handle = self._pod, strategy.handle
        names = handle.profile.name, strategy.name
        if pod in handle.evicted:
            return StrategyVerdict(*names, "evicted", self._evictor.evictions[pod].reason)
        if pod in handle.refused:
            wanted, blocker = handle.refused[pod]
            return StrategyVerdict(*names, "blocked", f"{wanted}. {blocker.reason}")
        return StrategyVerdict(*names, "not_wanted", skipped or self._spared[strategy])
