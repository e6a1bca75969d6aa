"""The sets of pods whose moves might make room: those that free enough of one node, and any small ones."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, combinations, islice

import numpy as np

from app.planning.scheduler.scheduler import Scheduler
from app.planning.simulation.blockers import Blocker
from app.planning.simulation.drain import largest_first
from app.planning.snapshot.model import Pod

_SETS_COMPARED, _SETS_TRIED = 200, 10  # of one size, on one node
_MOST_STEPS = 5_000  # in listing those sets
# Of each size, from any nodes. That is every pair of 25 pods, and all sizes take under a second.
SETS_OF_ANY_PODS, LARGEST_SET = 300, 3


@dataclass
class CrowdedNode:
    node: int
    shortage: dict[str, float]  # of each resource that the Pending pod lacks on the node
    required: list[Pod]  # their presence alone keeps the Pending pod out
    optional: list[Pod]
    blockers: dict[Pod, Blocker] = field(default_factory=dict)
    is_checked: bool = False  # the pods that no other node would take have been left out

    def fewest(self) -> int | None:
        """Return a lower bound on the number of moves, or None if moving every pod would not be enough."""
        if any(pod in self.blockers for pod in self.required):
            return None
        counts = [0]
        for name, short in self.shortage.items():
            sizes = sorted((pod.template.demand.requests.get(name, 0) for pod in self.optional), reverse=True)
            counts.append(bisect_left(list(accumulate(sizes)), short) + 1)
        return len(self.required) + max(counts) if max(counts) <= len(self.optional) else None

    def refuse(self, pod: Pod, blocker: Blocker) -> None:
        self.blockers[pod] = blocker
        if pod in self.optional:
            self.optional.remove(pod)


def smallest_sets(candidate: CrowdedNode, count: int) -> list[list[Pod]]:
    """Return some sets of `count` pods that free enough. The smallest come first, as they fit best."""
    pods = candidate.optional
    sizes = [[pod.template.demand.requests.get(name, 0) for name in candidate.shortage] for pod in pods]
    # The most that one pod from each position onwards can free, by resource.
    largest = [tuple(map(max, zip(*sizes[start:], strict=True))) for start in range(len(pods))]
    steps = iter(range(_MOST_STEPS))

    def extend(start: int, left: int, short: Collection[float]) -> Iterator[list[Pod]]:
        if not left:
            if max(short, default=0) <= 0:
                yield []
            return
        for place in range(start, len(pods) - left + 1):
            if next(steps, None) is None or any(
                left * most < need for most, need in zip(largest[place], short, strict=True)
            ):
                return
            if place == start or pods[place].template is not pods[place - 1].template:  # replicas are alike
                rest = tuple(need - size for need, size in zip(short, sizes[place], strict=True))
                yield from ([pods[place], *more] for more in extend(place + 1, left - 1, rest))

    sets = extend(0, count - len(candidate.required), candidate.shortage.values())
    found = list(islice(sets, _SETS_COMPARED))
    found.sort(key=lambda chosen: [-sum(column) for column in zip(*map(largest_first, chosen), strict=True)])
    return [candidate.required + chosen for chosen in found[:_SETS_TRIED]]


def in_reach(scheduler: Scheduler, pending: Pod, first: Iterable[int]) -> Iterator[Pod]:
    """Yield the pods that its rules count, then those on the `first` nodes and the emptiest for it."""
    cluster, pods = scheduler.cluster, scheduler.cluster.snapshot.pods
    for group in scheduler.filters.groups(pending.template):
        yield from (pods[index] for index in group.members.tolist() if index < len(pods))
    suited = np.flatnonzero(scheduler.filters.unresolvable(pending.template))
    for node in (*first, *suited[np.argsort(-cluster.free["cpu"][suited], kind="stable")].tolist()):
        yield from cluster.residents[node]


def small_sets(pods: list[Pod], most: int) -> Iterator[tuple[Pod, ...]]:
    """Yield single pods, then pairs, and so on. Of one size, the sets of the earliest pods come first."""
    for size in range(1, min(most, LARGEST_SET) + 1):
        sets = (
            (*rest, last) for place, last in enumerate(pods) for rest in combinations(pods[:place], size - 1)
        )
        yield from islice(sets, SETS_OF_ANY_PODS)
