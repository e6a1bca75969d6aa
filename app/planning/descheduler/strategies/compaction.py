"""Safe compaction: empty a node whole, or leave it alone."""

from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from app.planning.cluster.nodes import Mask
from app.planning.descheduler.evictor import SafeEvictor
from app.planning.descheduler.strategies.base import SafeStrategy
from app.planning.descheduler.strategies.handle import Handle
from app.planning.descheduler.strategies.utilization import HighUtilization, HighUtilizationArgs
from app.planning.simulation.actions import Cordon, Evict, Move, RemoveNode
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.drain import choosiest_first, move_all
from app.planning.simulation.nodes import why_never_freed
from app.planning.snapshot.model import Pod

_Failure = tuple[Pod, Blocker]
# Other nodes that may stay to take one node's pods. Each is a saving given up for a single one.
_MOST_UNCORDONED = 3


@dataclass
class _Result:
    emptied: list[int] = field(default_factory=list)
    failed: dict[int, _Failure] = field(default_factory=dict)


class Compaction(SafeStrategy[HighUtilizationArgs], HighUtilization):
    def __init__(self, args: HighUtilizationArgs, handle: Handle, evictor: SafeEvictor) -> None:
        super().__init__(args, handle, evictor)
        self._simulation = evictor.simulation
        self._vacant: Mask = ~self.cluster.nodes.everywhere  # nodes that were empty already, and stay so
        self._evictions: dict[int, list[Evict]] = {}

    def run(self) -> None:
        self.evictor.finish_waves()  # the other strategies' evictions change which nodes are underused
        super().run()

    def harm(self, move: Move) -> Blocker | None:
        vacant = move.targets[self._vacant[move.targets]]
        return Cause.REFILLS(node=self._name(vacant[0])) if len(vacant) else None

    def _why_no_room(self) -> None:
        """Underused nodes take each other's pods here, so the other nodes' room decides nothing."""

    def _empty_nodes(self, reasons: dict[int, str]) -> None:
        """Empty as many of these nodes as possible. Cordons are asked for only if the plan needs them."""
        candidates = self._candidates(reasons)
        with self.cluster.trial():
            plain = self._empty_each(candidates, cordon=False)
        holds = self._holds_on_either_scheduler(plain.emptied)
        chosen, failed = self._choose_with_cordons(candidates) if plain.failed or not holds else ([], {})
        if len(chosen) > len(plain.emptied) or not holds:
            self._commit(chosen, failed, cordon=bool(chosen))
        else:
            self._commit(candidates, {n: failed.get(n, why) for n, why in plain.failed.items()}, cordon=False)

    def _holds_on_either_scheduler(self, nodes: list[int]) -> bool:
        """Without `scoring`, forecasts are the stock scheduler's; try the moves on one that packs, too."""
        if self._simulation.options.scoring or not nodes:
            return True
        with self.cluster.trial():
            self.cluster.set(self._simulation.scheduler, "scoring", "MostAllocated")
            return not self._empty_each(nodes, cordon=False).failed

    def _candidates(self, reasons: dict[int, str]) -> list[int]:
        """Return the nodes that hold only evictable pods, those with the fewest first."""
        handle, evictor = self.handle, self.evictor
        refilled = {
            self.cluster.node_of(pod) for pod in evictor.evictions if not pod.template.stays_with_node
        }
        self._evictions = {}
        for node, reason in reasons.items():
            pods = [pod for pod in handle.running_on(node) if pod.is_movable]
            self._evictions[node] = [
                evictor.with_harms(replace(handle.propose(pod, reason), for_node=node)) for pod in pods
            ]
            failures = {pod: blocker for pod in pods if (blocker := self._fixed_blocker(pod))}
            if failures or node in refilled:
                self._leave_alone(node, failures)
                del self._evictions[node]
            elif not (pods or self._why_kept(node)):
                self._vacant[node] = True
        sizes = {node: len(pods) for node, pods in self._evictions.items() if pods}
        return sorted(sizes, key=sizes.__getitem__)

    def _fixed_blocker(self, pod: Pod) -> Blocker | None:
        blocker = self._blocker(pod) or self.handle.node_fit(pod) or self._simulation.pods.blocker(pod)
        return blocker or self.evictor.limit(pod) or why_never_freed(self.cluster.snapshot.nodes[pod.node])

    def _why_kept(self, node: int) -> Blocker | None:
        simulation = self._simulation
        assert simulation.reserves
        return simulation.why_kept(node) or simulation.reserves.blocker(
            node, simulation.leaving | self._vacant
        )

    def _choose_with_cordons(self, candidates: list[int]) -> tuple[list[int], dict[int, _Failure]]:
        """Return nodes that can all be emptied if they are cordoned beforehand, and why the others cannot."""
        before, result, waiting = self.cluster.cordoned.copy(), _Result(), candidates[::-1]
        with self.cluster.trial():
            self.cluster.cordon([*candidates, *np.flatnonzero(self._vacant)])
            while waiting:
                self._empty_or_uncordon(waiting.pop(), waiting, before, result)
        failed = result.failed
        # Nodes that stay are open from the start, which may change where pods land: check until it holds.
        while True:
            with self.cluster.trial():
                result = self._empty_each(result.emptied, cordon=True)
            failed |= result.failed
            if not result.failed:
                return result.emptied, failed

    def _empty_or_uncordon(self, node: int, waiting: list[int], before: Mask, result: _Result) -> None:
        """Empty the node; if its pods find no room, open the fullest of the waiting nodes to them."""
        cluster = self.cluster
        opened: list[int] = []
        while not self._empty(node, result):
            pod, blocker = result.failed[node]
            usable = cluster.nodes.eligible(pod.template) & cluster.cordoned & ~before
            spare = next((other for other in waiting if usable[other]), None)
            needs_node = blocker.code in ("would_pend", "keep_spread")
            if not needs_node or spare is None or len(opened) == _MOST_UNCORDONED:
                cluster.cordon(opened)
                cluster.uncordon([] if before[node] else node)
                return
            opened.append(spare)
            cluster.uncordon(spare)
        for other in opened:
            waiting.remove(other)
            result.failed[other] = self._needed(other)

    def _empty_each(self, nodes: list[int], *, cordon: bool) -> _Result:
        if cordon:
            closing = [*nodes, *np.flatnonzero(self._vacant | self._simulation.leaving).tolist()]
            for node in sorted(set(closing) - set(np.flatnonzero(self.cluster.cordoned).tolist())):
                self._simulation.apply(Cordon(node, for_node=None if self._vacant[node] else node))
        result = _Result()
        for node in nodes:
            if any(pod.node != node and pod.node_name for pod in self.cluster.pods_on(node)):
                result.failed[node] = self._needed(node)
            else:
                self._empty(node, result)
        return result

    def _empty(self, node: int, result: _Result) -> bool:
        simulation, evictions = self._simulation, self._evictions[node]
        with simulation.trial() as trial:
            for each in evictions:
                if blocker := self.evictor.limit(each.pod):
                    result.failed[node] = each.pod, blocker
                    return False
                self.evictor.count_towards_limits(each.pod)
            blocked = move_all(simulation, choosiest_first(simulation, evictions))
            if not blocked and (blocker := self._why_kept(node)):
                blocked = {evictions[0].pod: blocker}
            if blocked:
                result.failed[node] = next(iter(blocked.items()))
                return False
            simulation.apply(RemoveNode(node, for_node=node))
            trial.keep()
        result.emptied.append(node)
        result.failed.pop(node, None)
        return True

    def _commit(self, nodes: list[int], failed: dict[int, _Failure], *, cordon: bool) -> None:
        first = len(self._simulation.steps)
        result = self._empty_each(nodes, cordon=cordon)
        if cordon:
            self.evictor.waves.advance()
        self.evictor.adopt(self._simulation.steps[first:])
        self.handle.evicted.update(each.pod for node in result.emptied for each in self._evictions[node])
        for node, (pod, blocker) in failed.items():
            self._leave_alone(node, {pod: blocker})

    def _needed(self, node: int) -> _Failure:
        return self._evictions[node][0].pod, Cause.TAKES_PODS(node=self._name(node))

    def _leave_alone(self, node: int, failures: dict[Pod, Blocker]) -> None:
        name, first = self._name(node), next(iter(failures), None)
        shared = Cause.NOT_EMPTY(node=name, pod=first.key) if first else Cause.TAKES_PODS(node=name)
        for each in self._evictions[node]:
            self.handle.block(each.pod, each.reason, failures.get(each.pod, shared))

    def _name(self, node: int) -> str:
        return self.cluster.snapshot.nodes[node].name
