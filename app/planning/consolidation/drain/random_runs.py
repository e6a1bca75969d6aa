"""Repeat some evictions with random ties, and see whether each pod has room to spare."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from app.planning.cluster.nodes import Floats, Mask
from app.planning.consolidation.drain.simulation import Simulation
from app.planning.eviction.actions import Move
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import Pod

UNSURE = Refusal("no_room", "It could find no room, depending on how the scheduler breaks ties")
_FEWEST_RUNS, _MOST_RUNS = 2, 24
_RUNS_WITH_PROOF = 4  # without maxFill, a proof leaves little that a run could find
_PLACEMENTS = 2000  # for all the runs of one drain, unless the fewest take more
# A pod's spare slots have to cover the smaller of two margins.
_DEVIATIONS = 2  # times the square root of the slots that earlier pods used up
_RANGES = 48  # times the range of its slots over the runs, divided by their number


class RandomRuns:
    def __init__(self, simulation: Simulation, pods: Sequence[Pod], *, is_proved: bool) -> None:
        self._simulation, self._pods, self._needs_margin = simulation, pods, not is_proved
        most = _RUNS_WITH_PROOF if is_proved and simulation.max_fill == 100 else _MOST_RUNS
        self.count = min(max(_PLACEMENTS // len(pods), _FEWEST_RUNS), most)
        self._slots: list[list[float]] = []  # by run and pod: how many it had to choose from

    def refusals(self) -> dict[Pod, Refusal]:
        """Return the pods that are refused in the first run that fails, or that are short of slots."""
        at_first = self._slots_at_first() if self._needs_margin else None
        for seed in range(self.count):
            self._slots.append([])
            with self._by_chance(seed), self._simulation.checking(self._count_slots):
                refused = self._simulation.run(self._pods).refused
            if not refused and at_first is not None:
                refused = {
                    self._pods[place]: UNSURE for place in np.flatnonzero(self._short(at_first)).tolist()
                }
            if refused:
                return refused
        return {}

    def _slots_at_first(self) -> Floats:
        simulation = self._simulation
        templates = [simulation.replacement(pod) for pod in self._pods]
        open_to = simulation.scheduler.filters.unresolvable
        slots = {each: simulation.slots(each, open_to(each)) for each in set(templates)}
        return np.array([slots[each] for each in templates])

    def _short(self, at_first: Floats) -> Mask:
        """Return the pods that a less lucky run might strand."""
        fewest, most = np.min(self._slots, axis=0), np.max(self._slots, axis=0)
        by_chance = _DEVIATIONS * np.sqrt((at_first - fewest).clip(0))
        short: Mask = fewest < 1 + np.minimum(by_chance, (most - fewest) * _RANGES / self.count)
        return short

    @contextmanager
    def _by_chance(self, seed: int) -> Iterator[None]:
        scheduler = self._simulation.scheduler
        scheduler.chance = np.random.default_rng(seed)
        with scheduler.cluster.trial():
            yield
        scheduler.chance = None

    def _count_slots(self, move: Move) -> None:
        if self._needs_margin:
            feasible = self._simulation.scheduler.filters.passing(move.template)
            self._slots[-1].append(self._simulation.slots(move.template, feasible))
