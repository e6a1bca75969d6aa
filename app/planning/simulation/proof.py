"""Prove that every evicted pod gets a node, whichever way the scheduler breaks ties."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from app.planning.cluster.nodes import Floats, Indexes
from app.planning.scheduler.scheduler import Decision, TieBreaker, sample_size
from app.planning.simulation.actions import Action, AddNode, Evict, Move, RemoveNode
from app.planning.simulation.blockers import Blocker, Code
from app.planning.simulation.simulation import Simulation, Step
from app.planning.snapshot.model import Template

_MOST_NESTED_TIES = 100  # each takes two frames of Python's stack, which has a thousand
_TILTS = (1, 0.7, 1.4, 0.5, 2, 0.25, 4)  # weights of the first resource against the others, from 1/4 to 4


class _EveryWay(TieBreaker):
    """Counts through the ways in which the ties of one action can fall."""

    def __init__(self, nodes: int) -> None:
        self._sample = sample_size(nodes)
        self._choices: list[int] = []
        self._sizes: list[int] = []
        self.is_complete = True  # it cannot count through samples of nodes, or through ties between victims

    def ways(self) -> Iterator[None]:
        while True:
            self._sizes = []
            yield
            choices = (self._choices + [0] * len(self._sizes))[: len(self._sizes)]
            while choices and choices[-1] + 1 == self._sizes[len(choices) - 1]:
                choices.pop()
            if not choices:
                return
            self._choices = [*choices[:-1], choices[-1] + 1]

    @property
    def has_met_tie(self) -> bool:
        return bool(self._sizes) or not self.is_complete

    def sample(self, feasible: Indexes) -> Indexes:
        self.is_complete &= len(feasible) <= self._sample
        return feasible

    def pick(self, decision: Decision) -> int:
        if decision.victims:
            self.is_complete = False
            return decision.node
        turn = len(self._sizes)
        self._sizes.append(len(decision.nodes))
        return decision.nodes.item(self._choices[turn] if turn < len(self._choices) else 0)


class Proof:
    """Follow each tie in turn, until the pods that are left fit wherever they land."""

    def __init__(
        self, simulation: Simulation, actions: Sequence[Action], placements: int, excused: frozenset[Code]
    ) -> None:
        """It gives up so many `placements` past the first tie. An `excused` blocker is no harm."""
        self._simulation, self._actions, self._left, self._excused = simulation, actions, placements, excused
        self._first_step = len(simulation.steps)
        self._proved: set[Hashable] = set()
        self.first_tie: int | None = None  # the place of the first action that meets one
        self.counterexample: dict[Action, Blocker] = {}

    def holds(self, first: int = 0, depth: int = 0) -> bool:
        """False means that there is a `counterexample`, or else that there are too many ties."""
        simulation = self._simulation
        with simulation.trial():
            for place in range(first, len(self._actions)):
                with simulation.trial() as trial:
                    ties = _EveryWay(simulation.cluster.nodes.count)
                    if not self._take(place, ties):
                        return False
                    if not ties.has_met_tie:
                        trial.keep()
                        continue
                self.first_tie = place if self.first_tie is None else self.first_tie
                return self._holds_every_way(place, depth)
        return True

    def _holds_every_way(self, place: int, depth: int) -> bool:
        simulation, state = self._simulation, (place, self._state())
        if state in self._proved or fit_anywhere(simulation, self._actions[place:]):
            return True
        ties = _EveryWay(simulation.cluster.nodes.count)
        for _ in ties.ways():
            with simulation.trial():
                can_go_on = depth < _MOST_NESTED_TIES and self._take(place, ties) and ties.is_complete
                if not (can_go_on and self.holds(place + 1, depth + 1)):
                    return False
        self._proved.add(state)
        return True

    def _take(self, place: int, ties: _EveryWay) -> bool:
        action = self._actions[place]
        self._left -= self.first_tie is not None and isinstance(action, Evict)
        if self._left < 0:
            return False
        with self._simulation.scheduler.breaking_ties(ties):
            blocker = take(self._simulation, action, self._excused)
        if blocker:
            self.counterexample = {action: blocker._replace(by_chance=self.first_tie is not None)}
        return blocker is None

    def _state(self) -> Hashable:
        """Replicas that have swapped nodes leave the cluster in the same state."""
        cluster, steps = self._simulation.cluster, self._simulation.steps[self._first_step :]
        pods = [step.action.pod for step in steps if isinstance(step.action, Evict)]
        moved = sorted((id(cluster.occupant(pod).template), cluster.node_of(pod)) for pod in pods)
        return len(steps), *moved, cluster.location[self._simulation.scheduler.queue.indexes()].tobytes()


def take(simulation: Simulation, action: Action, excused: frozenset[Code]) -> Blocker | None:
    """Take an action of a finished plan. What it was for is no longer asked, only whether it does harm."""
    blocker = simulation.apply(action, with_aim=False)
    if blocker and blocker.code in excused and isinstance(action, Evict) and action.for_node is None:
        return simulation.apply(Evict(action.pod, action.strategy, action.reason))
    return blocker


def fit_anywhere(simulation: Simulation, actions: Sequence[Action]) -> bool:
    """Tell whether each pod finds room, whichever feasible nodes the pods before it are given.

    This does not depend on scores, so it also holds for a scheduler that samples nodes.
    """
    cluster, scheduler = simulation.cluster, simulation.scheduler
    evictions = [each for each in actions if isinstance(each, Evict) and not each.is_lost]
    removed = [each.node for each in actions if isinstance(each, RemoveNode) and not each.at_once]
    if len(evictions) + len(removed) < len(actions):
        return False
    pods = [each.pod for each in evictions if each.pod.active]
    templates = [simulation.replacements.of(pod).template for pod in pods]
    # A move may let a Pending pod in, by the room that it leaves or by rules about other pods.
    waiting = [pod.template for pod in scheduler.queue.waiting()]
    if waiting and not all(cluster.cordoned[cluster.node_of(pod)] for pod in pods):
        return False
    if not all(map(scheduler.filters.needs_only_room, (*templates, *waiting))):
        return False
    reserves = simulation.reserves
    if reserves and any(reserves.spread_is_open(pod, simulation.leaving) for pod in pods):
        return False
    closed = simulation.leaving.copy()
    closed[removed] = True
    resources = sorted({name for template in set(templates) for name in template.demand.requests})
    sizes = np.array([[each.demand.requests.get(name, 0) for name in resources] for each in templates], float)
    free = np.array([cluster.free[name] for name in resources]).T
    seen: set[Template] = set()
    checked: set[Hashable] = set()
    for place in reversed(range(len(templates))):  # of pods that are alike, the last has the least room
        pod, template, size = pods[place], templates[place], sizes[place]
        if template not in seen:
            seen.add(template)
            suited = np.flatnonzero(scheduler.filters.unresolvable(template))
            move = Move(pod, cluster.node_of(pod), suited, template)
            if closed[suited].any() or simulation.targets.unsuitable(move):
                return False
        if (
            kind := (
                *template.demand.requests.items(),
                template.node_rules,
                template.tolerations,
                template.required_features,
            )
        ) not in checked:
            checked.add(kind)
            spare = (free[scheduler.feasible(template)] - size)[:, size > 0]
            if can_crowd_out(sizes[:place, size > 0], spare):
                return False
    return True


def with_room_in_reserve(simulation: Simulation, steps: Sequence[Step]) -> set[Step]:
    """Return the evictions for which a new node has room even if it has been sent every pod since it came."""
    cluster, scheduler, found = simulation.cluster, simulation.scheduler, set[Step]()
    if not cluster.nodes.are_new.any():
        return found
    waiting = {pod.template for pod in (*scheduler.queue.waiting(), *scheduler.pending)}
    room: dict[int, Counter[str]] = {}
    for step in steps:
        if isinstance(step.action, AddNode):
            node = step.action.node
            with simulation.trial():
                simulation.apply(step.action)
                if not any(scheduler.filters.passing(template)[node] for template in waiting):
                    resources = cluster.snapshot.nodes[node].allocatable
                    room[node] = Counter({name: int(cluster.free[name][node]) for name in resources})
        elif step.forecast and room:
            template = step.forecast.replacement.template
            suited = scheduler.filters.suited(template)
            for node in [node for node in room if suited[node]]:
                room[node].subtract(template.demand.requests)
                if min(room[node].values()) < 0:
                    del room[node]
                else:
                    found.add(step)
    return found


def can_crowd_out(earlier: Floats, spare: Floats) -> bool:
    """Tell whether the earlier pods might take more than is `spare` of some resource on every node.

    Rows are pods in one array and nodes in the other; columns are resources. Only False is certain.
    """
    if len(spare) > len(earlier) or not len(spare):
        return not len(spare)
    largest_first = np.cumsum(-np.sort(-earlier, axis=0), axis=0)
    pods_needed = 1 + np.min(
        [np.searchsorted(sums, room, "right") for sums, room in zip(largest_first.T, spare.T, strict=True)],
        axis=0,
    )
    if pods_needed.sum() > len(earlier):
        return False
    step = np.gcd.reduce(earlier.astype(np.int64), axis=0).clip(1)
    needed = (spare // step + 1) * step
    # Weigh each pod by its largest resource. Closing a node takes at least its smallest need in that weight.
    for tilt in _TILTS:
        scale = needed.sum(axis=0)
        scale[0] *= tilt
        weights = (earlier / scale).max(axis=1)
        to_close = np.maximum((needed / scale).min(axis=1), pods_needed * weights.min())
        if to_close.sum() > weights.sum() * (1 + 1e-9):
            return False
    return True
