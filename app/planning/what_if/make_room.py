"""Find the fewest safe moves that let Pending pods run.

For each pod in turn, the search looks for pods to move off one node: first single pods, on any node, then
sets of two, and so on. A set counts only if the whole plan works when it is simulated from the start.
That misses moves that help on other nodes, or that help several pods, so small sets of any pods come last.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from app.errors import Notice
from app.planning.simulation.actions import Cordon, Evict, SchedulePending, Uncordon
from app.planning.simulation.assurance import Assurance, assure
from app.planning.simulation.blockers import Blocker
from app.planning.simulation.drain import largest_first, move_all
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import NOWHERE, Pod
from app.planning.what_if.candidates import (
    LARGEST_SET,
    SETS_OF_ANY_PODS,
    CrowdedNode,
    in_reach,
    small_sets,
    smallest_sets,
)

STRATEGY = "MakeRoom"
# The search is bounded by counts, so that a request always gets the same reply.
_MOST_WORK = 50_000  # for a whole request, in simulated moves or their like
_WORK_OF_LOOKING, _WORK_OF_LISTING = 0.25, 10  # at one node, and its sets of one size
_GAVE_UP = "The search reached its limit first, so a way may exist; name fewer pods"


class RoomMaker:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._scheduler, self._cluster = simulation.scheduler, simulation.cluster
        self._evicted = {each.pod for each, _ in simulation.evictions()}
        self._moves: list[Evict] = []
        self._served: list[Pod] = []
        self._verdicts: dict[Pod, Blocker | None] = {}  # on moving each pod alone
        self._work = 0.0
        self._checks_ties = False

    def run(self, pods: Sequence[Pod]) -> Iterator[Notice]:
        """Add the moves to the plan. Their nodes are cordoned while they go, so that none comes back."""
        blocked = self._simulation.blocked.copy()
        reasons = self._find_moves(pods)
        if self._moves and not self._works(self._moves, self._served, under_any_ties=True):
            # Few plans fail by a tie, and to check each set would take longer than the search.
            self._moves, self._served, self._checks_ties, self._work = [], [], True, 0
            self._simulation.blocked = blocked
            reasons = self._find_moves(pods)
        for pod, reason in reasons.items():
            if reason:
                yield Notice("no_room", f"No safe moves let {pod.key} run. {reason}", "makeRoom")
        if self._moves:
            self._simulate(self._moves)

    def _find_moves(self, pods: Sequence[Pod]) -> dict[Pod, str | None]:
        """Return why each pod that gets no room does not."""
        named, scheduler = set(pods), self._scheduler
        lines: dict[object, list[Pod]] = defaultdict(list)
        for pod in scheduler.queue.waiting():
            lines[_needs(pod)].append(pod)
        reasons = {pod: scheduler.why_not_queued(pod) for pod in pods if pod not in scheduler.queue}
        for line in lines.values():
            reasons |= self._serve_line(line, named)
        if len(scheduler.queue.waiting()) > 1 or any(map(self._has_rules, self._served)):
            self._shorten([pod for pod in self._served if pod in named])
        return reasons

    def _shorten(self, served: list[Pod]) -> None:
        """Drop the moves that later ones have made needless, and then look for a smaller set altogether."""
        for eviction in self._moves:
            rest = [each for each in self._moves if each is not eviction]
            if self._work < _MOST_WORK and self._works(rest, served):
                self._moves = rest
        if len(self._moves) > 1:
            self._moves = self._any_set([], served, len(self._moves) - 1) or self._moves

    def _any_set(self, moves: list[Evict], waiting: list[Pod], most: int) -> list[Evict] | None:
        """Add the fewest moves, from any nodes, with which all these pods run."""
        found = {each.pod: each for each in self._moves}
        for pending in {pod.template: pod for pod in reversed(waiting)}.values():
            helpful = filter(self._may_move, in_reach(self._scheduler, pending, _sources(self._moves)))
            for pod in islice(helpful, max(0, SETS_OF_ANY_PODS - len(found))):
                found.setdefault(pod, _eviction(pod, pending))
        taken = {each.pod for each in moves}
        for pods in small_sets([pod for pod in found if pod not in taken], most):
            more = _by_source(moves + [found[pod] for pod in pods])
            if self._work < _MOST_WORK and self._works(more, waiting):
                return more
        return None

    def _may_move(self, pod: Pod) -> bool:
        is_in_place = self._cluster.node_of(pod) == pod.node != NOWHERE and pod not in self._evicted
        stays = pod.finished or pod.template.stays_with_node
        return is_in_place and not (stays or self._simulation.pods.blocker(pod))

    def _has_rules(self, pod: Pod) -> bool:
        return not self._scheduler.filters.needs_only_room(pod.template)

    def _serve_line(self, line: list[Pod], named: set[Pod]) -> dict[Pod, str]:
        """Of pods with the same needs, the first in the queue takes any room, so all go in order.

        Return why each named pod that gets no room does not.
        """
        last = max((place for place, pod in enumerate(line) if pod in named), default=-1)
        moves, served = self._moves, len(self._served)
        for place, pod in enumerate(line[: last + 1]):
            if reason := self._serve(pod):
                self._moves = moves  # without the room that was made only for pods that were not named
                del self._served[served:]
                if pod not in named:
                    reason = f"It waits behind {pod.key}, which has the same needs. {reason}"
                return {each: reason for each in line[place:] if each in named}
            if pod in named:
                moves, served = self._moves, len(self._served)
        return {}

    def _serve(self, pod: Pod) -> str | None:
        """Extend the moves so that the pod runs too, or say why that cannot be done."""
        if self._work >= _MOST_WORK:
            return _GAVE_UP
        with self._cluster.trial():
            self._simulate(self._moves)
            runs = self._scheduler.node_of(pod) != NOWHERE
            is_served = runs and not self._checks_ties
            suited = self._scheduler.filters.unresolvable(pod.template) & self._cluster.nodes.ready
            nodes = [] if is_served else np.flatnonzero(suited).tolist()
            candidates = [each for node in nodes if (each := self._candidate(pod, node))]
        nearest = min(
            candidates, key=lambda each: each.fewest() or len(self._cluster.pods_on(each.node)), default=None
        )
        waiting = [*self._served, pod]
        is_served = is_served or (runs and self._works(self._moves, waiting)) or self._search(pod, candidates)
        if (
            not is_served
            and self._has_rules(pod)
            and (moves := self._any_set(self._moves, waiting, LARGEST_SET))
        ):
            self._moves, is_served = moves, True
        if is_served:
            self._served.append(pod)
            return None
        if not nearest:
            return "No node would take it, even without the pods that it now runs"
        return _GAVE_UP if self._work >= _MOST_WORK else self._explain(pod, nearest)

    def _candidate(self, pending: Pod, node: int) -> CrowdedNode | None:
        """Work out what stands in the pod's way on a node that will be cordoned while the moves are made."""
        cluster, template = self._cluster, pending.template
        present = cluster.pods_on(node)
        self._work += _WORK_OF_LOOKING
        own = [
            pod
            for pod in present
            if pod.node == node and pod not in self._evicted and not pod.template.stays_with_node
        ]
        with cluster.trial():
            for pod in present:
                if pod.node not in (node, NOWHERE) and cluster.snapshot.pods[pod.index] not in self._evicted:
                    cluster.place(pod, NOWHERE)  # an earlier move, which the cordon would divert
            if (required := self._in_the_way(pending, node, own)) is None:
                return None
            short = {
                name: amount - cluster.free[name].item(node)
                for name, amount in template.demand.requests.items()
                if amount > cluster.free[name].item(node)
            }
        optional = sorted((pod for pod in own if pod not in required), key=largest_first)
        candidate = CrowdedNode(node, short, required, optional)
        return None if candidate.fewest() is None else candidate

    def _in_the_way(self, pending: Pod, node: int, own: list[Pod]) -> list[Pod] | None:
        """Take off the node, and return, the pods that rules such as anti-affinity need to be gone."""
        cluster = self._cluster

        def passes() -> bool:
            return all(passing[node] for _, passing in self._scheduler.filters.between_pods(pending.template))

        if passes():
            return []
        for pod in own:
            cluster.place(pod, NOWHERE)
        if not passes():
            return None
        required = []
        for pod in sorted(own, key=lambda pod: self._simulation.pods.blocker(pod) is None):
            cluster.place(pod, node)
            if not passes():
                cluster.place(pod, NOWHERE)
                required.append(pod)
        return required

    def _search(self, pending: Pod, candidates: list[CrowdedNode]) -> bool:
        queue = [(each.fewest() or 0, each.node, each) for each in candidates]
        heapq.heapify(queue)
        while queue and self._work < _MOST_WORK:
            count, node, candidate = heapq.heappop(queue)
            following: int | None = count + 1
            if not candidate.is_checked:
                self._check(pending, candidate)
                following = candidate.fewest()
            else:
                self._work += _WORK_OF_LISTING
                if any(self._adopt(pending, pods) for pods in smallest_sets(candidate, count)):
                    return True
            if following is not None and following <= len(candidate.required) + len(candidate.optional):
                # A checked node goes before the unchecked ones with the same number of moves.
                heapq.heappush(queue, (following, node - self._cluster.nodes.count * (node >= 0), candidate))
        return False

    def _check(self, pending: Pod, candidate: CrowdedNode) -> None:
        """Leave out the pods that may not move, and then those that no other node would take."""
        candidate.is_checked = True
        for pod in (*candidate.required, *candidate.optional):
            if blocker := self._simulation.pods.blocker(pod):
                candidate.refuse(pod, blocker)
        if candidate.fewest() is None:
            return
        with self._cluster.trial():
            self._cluster.cordon([*_sources(self._moves), candidate.node])
            for pod in (*candidate.required, *candidate.optional):
                if pod not in self._verdicts:
                    self._work += 1
                    with self._cluster.trial():
                        self._verdicts[pod] = self._simulation.apply(_eviction(pod, pending))
                if blocker := self._verdicts[pod]:
                    candidate.refuse(pod, blocker)

    def _adopt(self, pending: Pod, pods: list[Pod]) -> bool:
        moves = _by_source(self._moves + [_eviction(pod, pending) for pod in pods])
        if works := self._works(moves, [*self._served, pending]):
            self._moves = moves
        return works

    def _works(self, moves: list[Evict], waiting: Sequence[Pod], *, under_any_ties: bool = False) -> bool:
        simulation = self._simulation
        first, preempted = len(simulation.steps), len(self._scheduler.preempted)
        with simulation.trial():
            if not self._simulate(moves, waiting) or len(self._scheduler.preempted) > preempted:
                return False
            steps, before = simulation.steps[first:], simulation.placements
        if not (under_any_ties or self._checks_ties):
            return True
        holds = isinstance(assure(simulation, steps), Assurance)
        self._work += simulation.placements - before
        return holds

    def _simulate(self, moves: list[Evict], awaited: Sequence[Pod] = ()) -> bool:
        """Make the moves, and tell whether all could be made, and the awaited pods then run."""
        simulation = self._simulation
        opened = [node for node in _sources(moves) if not self._cluster.cordoned[node]]
        evictions = sorted(moves, key=lambda each: largest_first(each.pod))
        self._work += len(evictions)
        simulation.apply_all(Cordon(node, for_node=node) for node in opened)
        if move_all(simulation, evictions):
            return False
        simulation.apply_all(Uncordon(node, for_node=node) for node in opened)
        return not simulation.apply(SchedulePending(tuple(awaited)))

    def _explain(self, pending: Pod, nearest: CrowdedNode) -> str:
        name = self._cluster.snapshot.nodes[nearest.node].name
        for pod, blocker in nearest.blockers.items():
            self._simulation.block(_eviction(pod, pending), blocker)
        if nearest.fewest() is None:
            return f"It comes nearest to fitting on {name}, where the pods listed as blocked have to stay"
        return (
            f"It comes nearest to fitting on {name}, but the pods that would have to leave do not all fit "
            "elsewhere, or another Pending pod would take the room"
        )


def _sources(moves: list[Evict]) -> list[int]:
    return list(dict.fromkeys(each.pod.node for each in moves))


def _by_source(moves: list[Evict]) -> list[Evict]:
    place = {node: number for number, node in enumerate(_sources(moves))}
    return sorted(moves, key=lambda each: place[each.pod.node])


def _needs(pod: Pod) -> tuple[object, ...]:
    template = pod.template
    return (
        *template.demand.requests.items(),
        template.node_rules,
        template.tolerations,
        template.affinity,
        template.anti_affinity,
        template.spreads,
        template.host_ports,
        template.claims,
        template.ephemeral_claims,
        template.required_features,
    )


def _eviction(pod: Pod, pending: Pod) -> Evict:
    reason = f"Makes room on {pod.node_name} for {pending.key}"
    return Evict(pod, STRATEGY, reason, must_move=True, for_node=pod.node)
