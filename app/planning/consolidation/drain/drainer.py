"""Try to empty a set of nodes: order the evictions, and find out how sure the outcome is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from app.planning.cluster.nodes import Indexes, Mask
from app.planning.consolidation.drain.proof import TieProof, fit_anywhere
from app.planning.consolidation.drain.random_runs import UNSURE, RandomRuns
from app.planning.consolidation.drain.simulation import Run, Simulation, sample_size
from app.planning.consolidation.drain.survival import Survival
from app.planning.eviction.nodes import why_kept
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import Pod, Template

_LOOKAHEAD = 30  # workloads that are asked in search of a pod with one best node
_MOST_ORDERED_PODS = 1000  # with more, ties are too many to avoid


@dataclass
class Drain(Run):
    holds: bool = False
    proved: bool = False
    runs: int = 0  # with random ties


class Drainer:
    def __init__(self, simulation: Simulation, survival: Survival | None) -> None:
        self._simulation, self._survival = simulation, survival
        self._cluster = simulation.cluster
        self._preferences = [survival.shifts_the_risk] if survival else []  # a pod waits while one objects

    def attempt(self, nodes: Mask, pods: Sequence[Pod], *, must_prove: bool) -> Drain:
        """Evict the pods in about this order. The cluster is left as it was."""
        simulation = self._simulation
        with simulation.draining(nodes):
            is_sampled = np.count_nonzero(~self._cluster.cordoned) > sample_size(len(nodes))
            follows_ties = not is_sampled and len(pods) <= _MOST_ORDERED_PODS
            with simulation.checking(*self._preferences):
                drain = Drain(self._move_without_ties(pods).moved if follows_ties else {})
            rest = [pod for pod in pods if pod not in drain.moved]
            with self._cluster.trial():
                forecast = simulation.run(rest)
                drain.moved |= forecast.moved
                drain.refused = forecast.refused
                if drain.refused or not self._can_give_up(nodes):
                    return drain
            drain.proved = (
                TieProof(simulation, rest).holds() if follows_ties else fit_anywhere(simulation, rest)
            )
            if must_prove and not drain.proved:
                drain.refused = dict.fromkeys(self._in_the_way_of_proof(rest), UNSURE)
            elif rest:
                runs = RandomRuns(simulation, rest, is_proved=drain.proved)
                drain.refused, drain.runs = runs.refusals(), runs.count
        drain.holds = not drain.refused
        return drain

    def _in_the_way_of_proof(self, pods: list[Pod]) -> list[Pod]:
        """Return those with rules about other pods, or else the last, which has the least room."""
        simulation = self._simulation
        return [pod for pod in pods if not simulation.needs_only_room(simulation.replacement(pod))] or pods[
            -1:
        ]

    def _can_give_up(self, nodes: Mask) -> bool:
        if any(why_kept(self._simulation.scheduler, node) for node in np.flatnonzero(nodes).tolist()):
            return False
        return self._survival is None or self._survival.holds(nodes)

    def _move_without_ties(self, pods: Sequence[Pod]) -> Run:
        """Move pods for as long as one has a single best node, so that nothing is left to chance.

        A pod for which nodes tie waits until another pod has landed on one of them.
        """
        simulation, run, waiting = self._simulation, Run(), list(pods)
        tied: dict[Template, Indexes] = {}
        is_fresh = True  # no pod has moved since the oldest tie was seen
        while waiting:
            for pod in _first_of_each(waiting, tied):
                result = simulation.move_unless_tied(pod)
                if isinstance(result, np.ndarray):
                    tied[pod.template] = result
                    continue
                if isinstance(result, Refusal):
                    if result.code == "would_pend":
                        return run
                    # Another rule refuses its best node, which may change with any move.
                    tied[pod.template] = np.flatnonzero(~self._cluster.cordoned)
                    continue
                run.moved[pod] = result
                waiting.remove(pod)
                tied = {each: nodes for each, nodes in tied.items() if result.decision.node not in nodes}
                is_fresh = not tied
                break
            else:
                if is_fresh or fit_anywhere(simulation, waiting):
                    break
                tied, is_fresh = {}, True
        return run


def _first_of_each(pods: Sequence[Pod], skipped: dict[Template, Indexes]) -> Iterator[Pod]:
    """Yield a replica of each of the first workloads."""
    seen: set[Template] = set()
    for pod in pods:
        if pod.template not in seen:
            seen.add(pod.template)
            if pod.template not in skipped:
                yield pod
            if len(seen) == _LOOKAHEAD:
                return
