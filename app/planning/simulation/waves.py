"""Waves: groups of evictions that may be in progress together. Budgets recover between them."""

from collections import defaultdict
from collections.abc import Hashable

from app.planning.cluster.workloads import Tally
from app.planning.simulation.actions import Evict, RemoveNode, SchedulePending, Uncordon
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.simulation import Simulation, Step
from app.planning.snapshot.model import Pod


class Waves:
    """Counts what the current wave takes from each workload and each budget. A plain plan has one wave."""

    def __init__(self, simulation: Simulation) -> None:
        self._workloads, self._budgets = simulation.cluster.workloads, simulation.budgets
        self._replacements, self._options = simulation.replacements, simulation.options
        self._pods = simulation.pods
        self._taken: dict[Tally, int] = defaultdict(int)
        self._taken_ready: dict[Tally, int] = defaultdict(int)
        self.number = 1
        self.removes_nodes = False

    def is_last_replica(self, pod: Pod, *, is_lost: bool = False) -> bool:
        """A pod that `is_lost` goes before any other is down."""
        replicas = self._workloads if is_lost else self._pods
        return replicas.is_last_ready(pod, self._taken_ready.get(self._workloads.tally(pod), 0))

    def blocker(self, pod: Pod) -> Blocker | None:
        """Say why the pod cannot go before the wave's replacements are ready."""
        if not self._options.allow_downtime and self.is_last_replica(pod):
            return Cause.LAST_REPLICA()
        return self._budgets.blocker(pod)

    def waits_for(self, pod: Pod) -> Hashable | None:
        """Return the budget or workload for which a safe plan puts the pod off to a later wave, if any."""
        if self._budgets.blocker(pod) and not self._budgets.blocker(pod, recovered=True):
            return self._budgets.covering(pod)[0]
        tally = self._workloads.tally(pod)
        if pod.finished or not (taken := self._taken.get(tally)):
            return None
        is_full = taken >= self._options.max_unavailable.of(tally.size)
        is_last = not self._options.allow_downtime and self.is_last_replica(pod)
        return tally if is_full or is_last or self._replacements.of(pod).one_per_wave else None

    def add(self, pod: Pod, *, surges: bool = False) -> None:
        self.count(pod)
        if not surges:
            self._budgets.spend(pod)

    def count(self, pod: Pod, *, is_lost: bool = False) -> None:
        tally = self._workloads.tally(pod)
        self._taken[tally] += not pod.finished
        self._taken_ready[tally] += pod.serving if is_lost else self._pods.serves(pod)

    def advance(self) -> None:
        """Begin the next wave, unless this one is still empty."""
        self.number += bool(self._taken) or self.removes_nodes
        self.removes_nodes = False
        self._taken.clear()
        self._taken_ready.clear()
        self._budgets.recover()


def in_waves(simulation: Simulation) -> list[tuple[Step, int, bool]]:
    """Return each step with its wave, and whether it takes a workload's last ready replica.

    A node is uncordoned or removed after its wave. Any other change to a node comes before its wave.
    """
    waves, numbered = Waves(simulation), []
    is_over = simulation.safe  # the next eviction has to wait until the cluster has recovered
    for step in simulation.steps:
        action, downtime = step.action, False
        if isinstance(action, Evict):
            surges = bool(step.forecast and step.forecast.surges)
            if not simulation.safe or action.is_lost:
                downtime, is_over = waves.is_last_replica(action.pod, is_lost=action.is_lost), True
                waves.count(action.pod, is_lost=action.is_lost)
            else:
                if is_over or waves.waits_for(action.pod) is not None:
                    waves.advance()
                downtime, is_over = waves.is_last_replica(action.pod) and not surges, False
                waves.add(action.pod, surges=surges)
        elif isinstance(action, Uncordon | RemoveNode):
            waves.removes_nodes |= isinstance(action, RemoveNode) and action.at_once
            is_over |= isinstance(action, Uncordon) or action.at_once
        elif simulation.safe and not isinstance(action, SchedulePending):
            waves.advance()
        numbered.append((step, waves.number, downtime))
    return numbered
