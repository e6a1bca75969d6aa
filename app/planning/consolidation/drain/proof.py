"""Prove that every evicted pod gets a node, whichever way the scheduler breaks ties."""

from collections.abc import Hashable, Sequence

import numpy as np

from app.planning.cluster.nodes import Floats
from app.planning.consolidation.drain.simulation import Simulation
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import Pod, Template

_MOST_PLACEMENTS = 200  # for one proof; this also bounds how deep it recurses
_TILTS = (1, 0.7, 1.4, 0.5, 2, 0.25, 4)  # weights of the first resource against the others


class TieProof:
    """Follow each tie in turn, until the pods that are left fit wherever they land."""

    def __init__(self, simulation: Simulation, pods: Sequence[Pod]) -> None:
        self._simulation, self._pods = simulation, pods
        self._last_placement = simulation.placements + _MOST_PLACEMENTS
        self._proved: set[Hashable] = set()

    def holds(self, first: int = 0) -> bool:
        """False means that the pods from `first` on can be stranded, or that there are too many ties."""
        simulation = self._simulation
        with simulation.cluster.trial():
            for place, pod in enumerate(self._pods[first:], first):
                if simulation.placements > self._last_placement:
                    return False
                result = simulation.move_unless_tied(pod)
                if isinstance(result, np.ndarray):
                    return self._holds_on_each(place, result.tolist())
                if isinstance(result, Refusal):
                    return False
        return True

    def _holds_on_each(self, place: int, tied: list[int]) -> bool:
        simulation, state = self._simulation, self._state(place)
        if state in self._proved or fit_anywhere(simulation, self._pods[place:]):
            return True
        for node in tied:
            with simulation.cluster.trial():
                if isinstance(simulation.move(self._pods[place], node), Refusal) or not self.holds(place + 1):
                    return False
        self._proved.add(state)
        return True

    def _state(self, place: int) -> Hashable:
        """Replicas that have swapped nodes leave the cluster in the same state."""
        simulation = self._simulation
        placed = (
            (id(simulation.replacement(pod)), simulation.cluster.node_of(pod)) for pod in self._pods[:place]
        )
        return tuple(sorted(placed))


def fit_anywhere(simulation: Simulation, pods: Sequence[Pod]) -> bool:
    """Tell whether each pod finds room, whichever feasible nodes the pods before it are given.

    This does not depend on scores, so it also holds for a scheduler that samples nodes.
    """
    cluster, scheduler = simulation.cluster, simulation.scheduler
    templates = [simulation.replacement(pod) for pod in pods]
    # A Pending pod with rules about other pods may be let in by a move, and take room.
    waiting = (pod.template for pod in scheduler.queue.waiting())
    if not all(map(simulation.needs_only_room, (*templates, *waiting))):
        return False
    resources = sorted({name for template in set(templates) for name in template.demand.requests})
    sizes = np.array([[each.demand.requests.get(name, 0) for name in resources] for each in templates], float)
    free = np.array([cluster.free[name] for name in resources]).T
    checked: set[Hashable] = set()
    for place in reversed(range(len(templates))):  # of pods that are alike, the last has the least room
        template, size = templates[place], sizes[place]
        if (kind := _kind(template)) in checked:
            continue
        checked.add(kind)
        feasible, requested = scheduler.feasible(template), size > 0
        spare = (free[feasible] - size)[:, requested]
        if cluster.cordoned[feasible].any() or can_crowd_out(sizes[:place, requested], spare):
            return False
    return True


def _kind(template: Template) -> Hashable:
    return *template.demand.requests.items(), template.node_rules, template.tolerations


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
