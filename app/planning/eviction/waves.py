"""Waves: groups of evictions that may be in progress together. Budgets recover between them."""

from collections import defaultdict
from typing import NamedTuple

from app.planning.cluster.workloads import Tally, Workloads
from app.planning.snapshot.model import Pod


class Share(NamedTuple):
    """A number of a workload's pods, or a percentage of them."""

    amount: int
    is_percent: bool

    def of(self, size: int) -> int:
        return max(1, size * self.amount // 100 if self.is_percent else self.amount)


class Waves:
    """Counts what the current wave takes from each workload."""

    def __init__(self, workloads: Workloads, max_unavailable: Share) -> None:
        self._workloads = workloads
        self._max_unavailable = max_unavailable
        self._taken: dict[Tally, int] = defaultdict(int)
        self.number = 1

    def is_full_for(self, pod: Pod, *, one_per_wave: bool) -> bool:
        tally = self._workloads.tally(pod)
        if pod.finished or not (taken := self._taken.get(tally)):
            return False
        return one_per_wave or taken >= self._max_unavailable.of(tally.size)

    def add(self, pod: Pod) -> None:
        self._taken[self._workloads.tally(pod)] += not pod.finished

    def advance(self) -> None:
        """Begin the next wave, unless this one is still empty."""
        if self._taken:
            self.number += 1
            self._taken.clear()
