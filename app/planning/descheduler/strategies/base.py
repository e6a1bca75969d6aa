"""What every strategy provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property, partial
from typing import ClassVar, Generic, TypeVar

from app.planning.descheduler.evictor import SafeEvictor
from app.planning.descheduler.policy import EvictionLimits, StrategyArgs
from app.planning.descheduler.strategies.handle import Handle
from app.planning.simulation.actions import Move
from app.planning.simulation.blockers import Blocker
from app.planning.snapshot.model import Pod

A = TypeVar("A", bound=StrategyArgs)


class Strategy(ABC, Generic[A]):
    name: ClassVar[str]
    summary: ClassVar[str]
    arguments: ClassVar[type[StrategyArgs]]
    balances: ClassVar[bool] = False  # runs after the per-pod strategies of every profile
    for_placement: ClassVar[bool] = True
    sees_finished: ClassVar[bool] = False

    def __init__(self, args: A, handle: Handle) -> None:
        self.args = args
        self.handle = handle
        self.cluster = handle.cluster

    @abstractmethod
    def run(self) -> None:
        """Ask for evictions. It may be called again, on the cluster as it then stands."""

    @abstractmethod
    def why_idle(self) -> str:
        """Say why the run wanted no pod."""

    @abstractmethod
    def why_spared(self, pod: Pod) -> str:
        """Say why a run that began now would not want this pod."""

    def evict(self, pod: Pod, reason: str) -> Blocker | None:
        return self.handle.evict(pod, reason)


class PodStrategy(Strategy[A]):
    """A strategy that judges pods one at a time."""

    @abstractmethod
    def candidates(self) -> Iterable[Pod]:
        """Return every pod of the snapshot that may break the rule, wherever other pods go."""

    @abstractmethod
    def violation(self, pod: Pod) -> str | None: ...

    def run(self) -> None:
        for pod in self.violators():
            self.handle.attempt(partial(self._consider, pod))

    def violators(self) -> list[Pod]:
        return self.in_order(
            [pod for pod in self._candidates if self.handle.sees(pod) and self.violation(pod)]
        )

    @cached_property
    def _candidates(self) -> list[Pod]:
        return [pod for pod in self.candidates() if self.sees_finished or not pod.finished]

    def urgency(self, pod: Pod) -> tuple[int, ...]:
        return pod.expendability()

    def in_order(self, pods: list[Pod]) -> list[Pod]:
        pods.sort(key=lambda pod: (self.urgency(pod), pod.node, pod.name, pod.index))
        if self.handle.policy.native and self.handle.policy.limits != EvictionLimits():
            # The descheduler finishes one node before the next, which shows once a limit cuts it short.
            ranks = {node: rank for rank, node in enumerate(dict.fromkeys(pod.node for pod in pods))}
            pods.sort(key=lambda pod: ranks[pod.node])
        return pods

    def _consider(self, pod: Pod) -> None:
        if self.handle.sees(pod) and (reason := self.violation(pod)):
            self.evict(pod, reason)


class SafeStrategy(Strategy[A]):
    """What a safe plan does differently from the descheduler, for a strategy that places pods."""

    def __init__(self, args: A, handle: Handle, evictor: SafeEvictor) -> None:
        super().__init__(args, handle)
        self.evictor = evictor
        evictor.harms.append(self.harm)

    @abstractmethod
    def harm(self, move: Move) -> Blocker | None:
        """Say how any strategy's move would create what this strategy removes."""
