"""Find the fewest safe moves that let Pending pods run.

For each pod in turn, the search looks for pods to move off one node: first single pods, on any node, then
sets of two, and so on. A set counts only if the whole plan works when it is simulated from the start.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from app.errors import Notice
from app.planning.eviction.actions import Proposal
from app.planning.eviction.protections import Protections
from app.planning.eviction.safe import SafeEvictor
from app.planning.report.reply import Forecast, Refusal
from app.planning.snapshot.model import NOWHERE, Pod
from app.planning.what_if.removals import largest_first

STRATEGY = "MakeRoom"
# The search is bounded by counts, so that a request always gets the same reply.
_MOST_TRIED_MOVES = 20_000  # for each Pending pod
_SETS_COMPARED, _SETS_TRIED = 200, 10  # of one size, on one node
_MOST_STEPS = 20_000  # in listing those sets

_Moves = dict[int, list[Proposal]]  # by the node that they leave
_Amounts = tuple[float, ...]  # of each resource that the Pending pod lacks on a node


@dataclass
class _Candidate:
    node: int
    resources: list[str]
    shortage: _Amounts
    required: list[Pod]  # their presence alone keeps the Pending pod out
    optional: list[Pod]
    refusals: dict[Pod, Refusal] = field(default_factory=dict)
    is_checked: bool = False  # the pods that no other node would take have been left out

    def sizes(self) -> list[_Amounts]:
        return [
            tuple(pod.template.demand.requests.get(name, 0) for name in self.resources)
            for pod in self.optional
        ]

    def fewest(self) -> int | None:
        """Return a lower bound on the number of moves, or None if moving every pod would not be enough."""
        if any(pod in self.refusals for pod in self.required):
            return None
        counts = [0]
        for name, short in zip(self.resources, self.shortage, strict=True):
            freed = np.cumsum(
                sorted((pod.template.demand.requests.get(name, 0) for pod in self.optional), reverse=True),
                dtype=float,
            )
            counts.append(int(np.searchsorted(freed, short)) + 1)
        return len(self.required) + max(counts) if max(counts) <= len(self.optional) else None

    def refuse(self, pod: Pod, refusal: Refusal) -> None:
        self.refusals[pod] = refusal
        if pod in self.optional:
            self.optional.remove(pod)


class RoomMaker:
    def __init__(self, evictor: SafeEvictor, protections: Protections) -> None:
        self._evictor, self._protections = evictor, protections
        self._scheduler, self._cluster = evictor.scheduler, evictor.cluster
        self._moves: _Moves = {}
        self._served: list[Pod] = []
        self._tried = 0

    def run(self, pods: Sequence[Pod]) -> Iterator[Notice]:
        """Add the moves to the plan. Their nodes are cordoned while they go, so that none comes back."""
        for pod in pods:
            if self._scheduler.node_of(pod) == NOWHERE and (reason := self._serve(pod)):
                yield Notice("no_room", f"No safe moves let {pod.key} run. {reason}", "makeRoom")
        if self._moves:
            forecasts = self._simulate(self._moves)
            assert isinstance(forecasts, dict)  # the search has made these very moves
            self._evictor.require_cordons(list(self._moves))
            for proposal, forecast in forecasts.items():
                self._evictor.commit(proposal, forecast)

    def _serve(self, pod: Pod) -> str | None:
        """Extend the moves so that the pod runs too, or say why that cannot be done."""
        if reason := self._scheduler.why_not_queued(pod):
            return reason
        with self._cluster.trial():
            self._simulate(self._moves)
            if self._scheduler.node_of(pod) != NOWHERE:
                self._served.append(pod)
                return None
            nodes = np.flatnonzero(
                self._scheduler.filters.unresolvable(pod.template) & self._cluster.nodes.ready
            )
            candidates = [each for node in nodes.tolist() if (each := self._candidate(pod, node))]
        if not candidates:
            return "No node would take it, even without the pods that it now runs"
        nearest = min(candidates, key=lambda each: each.fewest() or len(self._cluster.pods_on(each.node)))
        self._tried = 0
        if self._search(pod, candidates):
            self._served.append(pod)
            return None
        if self._tried >= _MOST_TRIED_MOVES:
            return f"The search gave up after trying {_MOST_TRIED_MOVES:,} moves"
        return self._explain(pod, nearest)

    def _candidate(self, pending: Pod, node: int) -> _Candidate | None:
        """Work out what stands in the pod's way on a node that will be cordoned while the moves are made."""
        cluster, filters, template = self._cluster, self._scheduler.filters, pending.template
        present = cluster.pods_on(node)
        own = [
            pod
            for pod in present
            if pod.home == node and pod not in self._evictor.evictions and not pod.template.stays_with_node
        ]
        with cluster.trial():
            for pod in present:
                if (
                    pod.home not in (node, NOWHERE)
                    and cluster.snapshot.pods[pod.index] not in self._evictor.evictions
                ):
                    cluster.place(
                        pod, NOWHERE
                    )  # an earlier move of this search, which the cordon would divert
            required = []
            if not all(passing[node] for _, passing in filters.between_pods(template)):
                if (found := self._in_the_way(pending, node, own)) is None:
                    return None
                required = found
            short = {
                name: amount - cluster.free[name].item(node)
                for name, amount in template.demand.requests.items()
                if amount > cluster.free[name].item(node)
            }
        optional = sorted((pod for pod in own if pod not in required), key=largest_first)
        candidate = _Candidate(node, list(short), tuple(short.values()), required, optional)
        return None if candidate.fewest() is None else candidate

    def _in_the_way(self, pending: Pod, node: int, own: list[Pod]) -> list[Pod] | None:
        """Take off the node, and return, the pods that rules such as anti-affinity need to be gone."""
        cluster = self._cluster

        def passes() -> bool:
            return all(passing[node] for _, passing in self._scheduler.filters.between_pods(pending.template))

        for pod in own:
            cluster.place(pod, NOWHERE)
        if not passes():
            return None
        required = []
        for pod in sorted(own, key=lambda pod: self._why_fixed(pod) is None):
            cluster.place(pod, node)
            if not passes():
                cluster.place(pod, NOWHERE)
                required.append(pod)
        return required

    def _search(self, pending: Pod, candidates: list[_Candidate]) -> bool:
        queue = [(each.fewest() or 0, each.node, each) for each in candidates]
        heapq.heapify(queue)
        while queue and self._tried < _MOST_TRIED_MOVES:
            count, node, candidate = heapq.heappop(queue)
            following: int | None = count + 1
            if not candidate.is_checked:
                self._check(pending, candidate)
                following = candidate.fewest()
            elif any(self._adopt(pending, candidate, pods) for pods in _sets(candidate, count)):
                return True
            if following is not None and following <= len(candidate.required) + len(candidate.optional):
                # A checked node goes before the unchecked ones with the same number of moves.
                heapq.heappush(queue, (following, node - self._cluster.nodes.count * (node >= 0), candidate))
        return False

    def _check(self, pending: Pod, candidate: _Candidate) -> None:
        candidate.is_checked = True
        with self._cluster.trial():
            self._cluster.cordon([*self._moves, candidate.node])
            for pod in (*candidate.required, *candidate.optional):
                self._tried += 1
                result = self._why_fixed(pod) or self._evictor.assess(_proposal(pod, pending))
                if isinstance(result, Refusal):
                    candidate.refuse(pod, result)

    def _adopt(self, pending: Pod, candidate: _Candidate, pods: list[Pod]) -> bool:
        cluster, node = self._cluster, candidate.node
        moves = self._moves | {node: [*self._moves.get(node, ()), *(_proposal(pod, pending) for pod in pods)]}
        with cluster.trial():
            preempted = len(self._scheduler.preempted)
            works = isinstance(self._simulate(moves), dict) and len(self._scheduler.preempted) == preempted
            works = works and all(self._scheduler.node_of(pod) != NOWHERE for pod in (*self._served, pending))
        if works:
            self._moves = moves
        return works

    def _simulate(self, moves: _Moves) -> dict[Proposal, Forecast] | Refusal:
        cluster, forecasts = self._cluster, {}
        opened = [node for node in moves if not cluster.cordoned[node]]
        cluster.cordon(opened)
        proposals = [proposal for each in moves.values() for proposal in each]
        for proposal in sorted(proposals, key=lambda each: largest_first(each.pod)):
            self._tried += 1
            result = self._evictor.try_move(proposal)
            if isinstance(result, Refusal):
                return result
            forecasts[proposal] = result.forecast
        cluster.uncordon(opened)
        self._scheduler.run_queue()
        return forecasts

    def _why_fixed(self, pod: Pod) -> Refusal | None:
        return self._protections.refusal(pod) or self._evictor.fixed_refusal(pod)

    def _explain(self, pending: Pod, nearest: _Candidate) -> str:
        name = self._cluster.snapshot.nodes[nearest.node].name
        for pod, refusal in nearest.refusals.items():
            self._evictor.block(_proposal(pod, pending), refusal)
        if nearest.fewest() is None:
            return f"It comes nearest to fitting on {name}, where the pods listed as blocked have to stay"
        return (
            f"It comes nearest to fitting on {name}, but the pods that would have to leave do not all fit "
            "elsewhere, or another Pending pod would take the room"
        )


def _proposal(pod: Pod, pending: Pod) -> Proposal:
    return Proposal(pod, None, STRATEGY, f"Makes room on {pod.node_name} for {pending.key}", must_move=True)


def _sets(candidate: _Candidate, count: int) -> list[list[Pod]]:
    """Return some sets of `count` pods that free enough. The smallest come first, as they fit best."""
    pods, sizes = candidate.optional, candidate.sizes()
    # The most that one pod from each position onwards can free, by resource.
    largest = [tuple(map(max, zip(*sizes[start:], strict=True))) for start in range(len(pods))]
    steps = iter(range(_MOST_STEPS))

    def extend(start: int, left: int, short: _Amounts) -> Iterator[list[Pod]]:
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

    found = list(islice(extend(0, count - len(candidate.required), candidate.shortage), _SETS_COMPARED))
    found.sort(key=lambda chosen: [-sum(column) for column in zip(*map(largest_first, chosen), strict=True)])
    return [candidate.required + chosen for chosen in found[:_SETS_TRIED]]
