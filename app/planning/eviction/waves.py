"""Waves: groups of evictions that may be in progress together. Budgets recover between them."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from app.planning.cluster.workloads import Workload, Workloads
from app.planning.eviction.budgets import Budgets
from app.planning.snapshot.model import Pod


class Share(NamedTuple):
    """A number of a workload's pods, or a percentage of them."""

    amount: int
    is_percent: bool

    def of(self, size: int) -> int:
        return max(1, size * self.amount // 100 if self.is_percent else self.amount)


class Waves:
    def __init__(self, budgets: Budgets, workloads: Workloads, max_unavailable: Share) -> None:
        self._budgets = budgets
        self._workloads = workloads
        self._max_unavailable = max_unavailable
        self._taken: Counter[Workload] = Counter()
        self.number = 1

    def blocker(self, pod: Pod) -> Hashable | None:
        """Return the budget or workload that keeps the pod out of this wave, if any."""
        if self._budgets.objection(pod):
            return self._budgets.covering(pod)[0]
        workload = self._workloads.of(pod)
        is_full = self._taken[workload] >= self._max_unavailable.of(self._workloads.size(workload))
        return workload if is_full and not pod.finished else None

    def add(self, pod: Pod) -> None:
        self._budgets.spend(pod)
        self._taken[self._workloads.of(pod)] += not pod.finished

    def advance(self) -> None:
        """Begin the next wave, unless this one is still empty."""
        if self._taken:
            self.number += 1
            self._taken.clear()
            self._budgets.recover()
