"""Strategies propose; the evictor applies the policy's limits, and decides on the wave."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from functools import partial

from msgspec.structs import replace

from app.planning.descheduler.policy import EvictionLimits
from app.planning.simulation.actions import Evict, Move, MoveCheck
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.simulation import Simulation, Step
from app.planning.simulation.waves import Waves
from app.planning.snapshot.model import NOWHERE, Pod

LATER = Cause.NEXT_WAVE()


class Evictor:
    """Evicts as the descheduler does: in one wave, with no thought for the replacements."""

    def __init__(self, simulation: Simulation, limits: EvictionLimits) -> None:
        self.simulation, self.cluster = simulation, simulation.cluster
        self.waves = Waves(simulation)
        self.evictions: dict[Pod, Evict] = {}
        self._limits, self._has_limits = limits, limits != EvictionLimits()
        self._counted: Counter[Hashable] = Counter()

    def attempt(self, task: Callable[[], object]) -> None:
        """Run a piece of a strategy's work. A safe plan may run it again in a later wave."""
        task()

    def evict(self, eviction: Evict) -> Blocker | None:
        pod = eviction.pod
        if blocker := self.simulation.pods.excluded(pod) or self.waves.blocker(pod) or self.limit(pod):
            return blocker
        self.count_towards_limits(pod)
        self.cluster.place(pod, NOWHERE)
        self.waves.add(pod)
        self.evictions[pod] = eviction
        return None

    def limit(self, pod: Pod) -> Blocker | None:
        for cause, name, limit in self._limits_on(pod):
            if self._counted[cause, name] >= limit:
                return cause(limit=limit, name=name)
        return None

    def count_towards_limits(self, pod: Pod) -> None:
        if places := [(cause, name) for cause, name, _ in self._limits_on(pod)]:
            self._counted.update(places)
            self.cluster.on_rollback(partial(self._counted.subtract, places))

    def _limits_on(self, pod: Pod) -> list[tuple[Cause, str, int]]:
        if not self._has_limits:
            return []
        limits = (
            (Cause.TOTAL_LIMIT, "", self._limits.total),
            (Cause.NODE_LIMIT, pod.node_name, self._limits.node),
            (Cause.NAMESPACE_LIMIT, pod.template.namespace, self._limits.namespace),
        )
        return [(cause, name, limit) for cause, name, limit in limits if limit is not None]


class SafeEvictor(Evictor):
    """Tries each eviction in the simulation, and keeps only those that help."""

    def __init__(self, simulation: Simulation, limits: EvictionLimits) -> None:
        super().__init__(simulation, limits)
        self.harms: list[MoveCheck] = []  # each says how a move would create what one strategy removes
        self._waiting: dict[Hashable, deque[Callable[[], object]]] = defaultdict(deque)
        self._waits_for: Hashable | None = None
        self._refused: dict[tuple[Pod, str, MoveCheck | None], Blocker] = {}
        self._refused_alike: dict[Hashable, Blocker] = {}

    def attempt(self, task: Callable[[], object]) -> None:
        if (awaited := self._run(task)) is not None:
            self._waiting[awaited].append(task)

    def _run(self, task: Callable[[], object]) -> Hashable | None:
        self._waits_for = None
        task()
        return self._waits_for

    def finish_waves(self) -> None:
        """Open further waves until nothing waits for one."""
        while self._waiting:
            self.waves.advance()
            queues, self._waiting = self._waiting, defaultdict(deque)
            for awaited, queue in queues.items():
                # Once one task is held up by the same budget again, so is the rest of its queue.
                while queue and (next_awaited := self._run(queue[0])) != awaited:
                    task = queue.popleft()
                    if next_awaited is not None:
                        self._waiting[next_awaited].append(task)
                if queue:
                    queue.extend(self._waiting[awaited])
                    self._waiting[awaited] = queue

    def reconsider(self) -> None:
        """Forget what was refused, so that it is tried against the cluster as it now stands."""
        self._refused.clear()
        self._refused_alike.clear()

    def evict(self, eviction: Evict) -> Blocker | None:
        pod, simulation = eviction.pod, self.simulation
        question = (pod, eviction.strategy, eviction.aim)
        if blocker := self._refused.get(question) or simulation.pods.blocker(pod) or self.limit(pod):
            return blocker
        if (awaited := self.waves.waits_for(pod)) is not None:
            self._waits_for = awaited
            return LATER
        # Replicas on one node get the same answer until something moves, unless each has its own usage.
        is_own = self.cluster.measured or not pod.active
        alike = pod if is_own else id(simulation.replacements.of(pod)), pod.node
        asked = alike, eviction.strategy, eviction.aim
        known = self._refused_alike.get(asked) or self._refused_alike.get(alike)
        if blocker := known or simulation.apply(self.with_harms(eviction)):
            # A replacement that gets no node gets none whichever strategy asks.
            self._refused[question] = self._refused_alike[
                alike if blocker.cause is Cause.PENDS else asked
            ] = blocker
            return blocker
        self.count_towards_limits(pod)
        self.adopt(simulation.steps[-1:])
        return None

    def with_harms(self, eviction: Evict) -> Evict:
        return (
            replace(eviction, aim=partial(self._first_blocker, eviction.aim))
            if eviction.must_move
            else eviction
        )

    def adopt(self, steps: Iterable[Step]) -> None:
        """Take note of steps that the simulation has taken."""
        self._refused_alike.clear()
        for step in steps:
            if not isinstance(action := step.action, Evict):
                continue
            if self.waves.waits_for(action.pod) is not None:
                self.waves.advance()
            self.waves.add(action.pod, surges=bool(step.forecast and step.forecast.surges))
            self.evictions[action.pod] = action

    def _first_blocker(self, aim: MoveCheck | None, move: Move) -> Blocker | None:
        for check in (aim, *self.harms):
            if check and (blocker := check(move)):
                return blocker
        return None
