"""Try to empty a set of nodes: order the evictions, and find out how sure the outcome is."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.consolidation.drain.proof import TieProof, fit_anywhere
from app.planning.consolidation.drain.simulation import Run, Simulation, sample_size
from app.planning.consolidation.drain.survival import Survival
from app.planning.eviction.actions import Move
from app.planning.eviction.nodes import why_kept
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import Pod, Template

_LOOKAHEAD = 30  # workloads that are asked in search of a pod with one best node
_FEWEST_RUNS, _MOST_RUNS = 2, 24
_RUN_PLACEMENTS = 2000  # for all the random runs of one drain, unless the fewest take more
_DEVIATIONS = 2  # spare slots, in square roots of the slots that were used up
_RANGES = 48  # or in the range that the runs show, divided by their number
_UNSURE = Refusal("no_room", "It could find no room, depending on how the scheduler breaks ties")


@dataclass
class Drain(Run):
    holds: bool = False
    proved: bool = False
    runs: int = 0  # with random ties


class Drainer:
    def __init__(self, simulation: Simulation, survival: Survival | None) -> None:
        self._simulation, self._survival = simulation, survival
        self._cluster = simulation.cluster

    def scores_every_node(self, nodes: Mask) -> bool:
        """Tell whether so few nodes stay that the stock scheduler does not sample them."""
        return bool(np.count_nonzero(~(nodes | self._cluster.cordoned)) <= sample_size(len(nodes)))

    def attempt(self, nodes: Mask, pods: Sequence[Pod], *, must_prove: bool) -> Drain:
        """Evict the pods in about this order. The cluster is left as it was."""
        simulation, is_exact = self._simulation, self.scores_every_node(nodes)
        with simulation.draining(nodes):
            drain = Drain(self._move_without_ties(pods).moved if is_exact else {})
            rest = [pod for pod in pods if pod not in drain.moved]
            with self._cluster.trial():
                forecast = simulation.run(rest)
                drain.moved |= forecast.moved
                drain.refused = forecast.refused
                if drain.refused or not self._can_give_up(nodes):
                    return drain
            drain.proved = TieProof(simulation, rest).holds() if is_exact else fit_anywhere(simulation, rest)
            if must_prove and not drain.proved:
                with_rules = [
                    pod for pod in rest if not simulation.needs_only_room(simulation.replacement(pod))
                ]
                drain.refused = dict.fromkeys(with_rules or rest[-1:], _UNSURE)
            elif rest:
                self._run_at_random(rest, drain)
        drain.holds = not drain.refused
        return drain

    def _can_give_up(self, nodes: Mask) -> bool:
        if any(why_kept(self._simulation.scheduler, node) for node in np.flatnonzero(nodes).tolist()):
            return False
        return self._survival is None or self._survival.objection(nodes) is None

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

    def _run_at_random(self, pods: Sequence[Pod], drain: Drain) -> None:
        """Repeat the evictions with random ties. Without a proof, each pod also needs slots to spare."""
        simulation = self._simulation
        # With a proof and no maxFill, little is left that a run could find.
        most = _FEWEST_RUNS if drain.proved and simulation.max_fill == 100 else _MOST_RUNS
        count = min(max(_RUN_PLACEMENTS // len(pods), _FEWEST_RUNS), most)
        at_first = None if drain.proved else self._slots_at_first(pods)
        seen: list[list[float]] = []
        for seed in range(count):
            with self._by_chance(seed), self._counting_slots(not drain.proved) as slots:
                drain.refused = simulation.run(pods).refused
            if not drain.refused and at_first is not None:
                seen.append(slots)
                short = _too_few_slots(np.array(seen), at_first, count)
                drain.refused = {pods[place]: _UNSURE for place in np.flatnonzero(short).tolist()}
            if drain.refused:
                return
        drain.runs = count

    def _slots_at_first(self, pods: Sequence[Pod]) -> Floats:
        simulation = self._simulation
        templates = [simulation.replacement(pod) for pod in pods]
        open_to = simulation.scheduler.filters.unresolvable
        slots = {each: simulation.slots(each, open_to(each)) for each in set(templates)}
        return np.array([slots[each] for each in templates])

    @contextmanager
    def _by_chance(self, seed: int) -> Iterator[None]:
        scheduler = self._simulation.scheduler
        scheduler.chance = np.random.default_rng(seed)
        with self._cluster.trial():
            yield
        scheduler.chance = None

    @contextmanager
    def _counting_slots(self, is_wanted: bool) -> Iterator[list[float]]:
        """Note how many slots each evicted pod has to choose from."""
        simulation, slots = self._simulation, []

        def count(move: Move) -> None:
            if is_wanted:
                slots.append(
                    simulation.slots(move.template, simulation.scheduler.filters.passing(move.template))
                )

        simulation.evictor.checks.append(count)
        yield slots
        simulation.evictor.checks.remove(count)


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


def _too_few_slots(seen: Floats, at_first: Floats, runs: int) -> Mask:
    """Return the pods that a less lucky run might strand. `seen` has a row of slots for each run so far."""
    fewest = seen.min(axis=0)
    by_chance = _DEVIATIONS * np.sqrt((at_first - fewest).clip(0))
    by_range = (seen.max(axis=0) - fewest) * _RANGES / runs
    short: Mask = fewest < 1 + np.minimum(by_chance, by_range)
    return short
