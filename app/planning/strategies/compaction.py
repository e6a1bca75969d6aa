"""Safe compaction: empty a node whole, or leave it alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from app.planning.cluster.nodes import Mask
from app.planning.eviction.evictor import Move, Proposal
from app.planning.eviction.safe import SafeEvictor
from app.planning.eviction.turn import Turn
from app.planning.report.reply import Refusal
from app.planning.scheduler.forecast import Landing
from app.planning.snapshot.model import Pod

_Failure = tuple[Proposal, Refusal]
_MAX_RELEASES = 3  # other nodes given up to make room for one node's pods


@dataclass
class _Rehearsal:
    emptied: dict[int, list[Landing]] = field(default_factory=dict)
    failed: dict[int, _Failure] = field(default_factory=dict)


class Compaction:
    def __init__(self, turn: Turn, evictor: SafeEvictor, protection: Callable[[Pod], Refusal | None]) -> None:
        self._turn, self._evictor, self._protection = turn, evictor, protection
        self._cluster = turn.cluster
        self._vacant: Mask = ~self._cluster.nodes.everywhere  # nodes on which nothing may land
        self._proposals: dict[int, list[Proposal]] = {}

    def wait_for_other_evictions(self) -> None:
        self._evictor.finish_waves()

    def refills(self, move: Move) -> str | None:
        vacant = move.targets[self._vacant[move.targets]]
        return f"It could land on {self._name(vacant[0])}, which should stay empty" if len(vacant) else None

    def run(self, reasons: dict[int, str]) -> None:
        """Empty as many of these nodes as possible. Cordons are asked for only if they free more."""
        candidates = self._candidates(reasons)
        plain = self._rehearse(candidates, cordon=False)
        self._undo(plain)
        with_cordons, obstacles = self._choose_with_cordons(candidates) if plain.failed else ([], {})
        cordon = len(with_cordons) > len(plain.emptied)
        self._commit(with_cordons if cordon else candidates, cordon=cordon)
        for node in obstacles if cordon else plain.failed:
            self._leave_alone(node, [obstacles.get(node) or plain.failed[node]])

    def _candidates(self, reasons: dict[int, str]) -> list[int]:
        """Return the nodes that hold only evictable pods, those with the fewest first."""
        turn, evictor = self._turn, self._evictor
        refilled = {
            self._cluster.node_of(pod) for pod in evictor.evictions if not pod.template.stays_with_node
        }
        self._proposals = {}
        for node, reason in reasons.items():
            pods = [
                pod for pod in turn.running_on(node) if not (pod.template.stays_with_node or pod.terminating)
            ]
            self._proposals[node] = proposals = [turn.propose(pod, reason) for pod in pods]
            failures = [
                (proposal, refusal)
                for proposal, pod in zip(proposals, pods, strict=True)
                if (
                    refusal := self._protection(pod)
                    or turn.misfit(pod)
                    or evictor.standing_refusal(pod, recovered=True)
                )
            ]
            if failures or node in refilled:
                self._leave_alone(node, failures)
                del self._proposals[node]
            elif not pods:
                self._vacant[node] = True
        return sorted(
            (node for node, pods in self._proposals.items() if pods),
            key=lambda node: len(self._proposals[node]),
        )

    def _choose_with_cordons(self, candidates: list[int]) -> tuple[list[int], dict[int, _Failure]]:
        """Return nodes that can all be emptied if they are cordoned beforehand, and why the others cannot."""
        cordoned = self._cluster.cordoned
        before = cordoned.copy()
        cordoned |= self._vacant
        cordoned[candidates] = True
        trial, waiting = _Rehearsal(), candidates[::-1]
        while waiting:
            self._empty_or_release(waiting.pop(), waiting, before, trial)
        self._undo(trial)
        cordoned[:] = before
        failed = trial.failed
        # Nodes that stay are open from the start, which may change where pods land: check until it holds.
        while True:
            trial = self._rehearse(list(trial.emptied), cordon=True)
            self._undo(trial)
            cordoned[:] = before
            failed |= trial.failed
            if not trial.failed:
                return list(trial.emptied), failed

    def _empty_or_release(self, node: int, waiting: list[int], before: Mask, trial: _Rehearsal) -> None:
        """Empty the node; if its pods find no room, open the fullest of the waiting nodes to them."""
        cordoned, nodes = self._cluster.cordoned, self._cluster.nodes
        released: list[int] = []
        while not self._empty(node, trial):
            proposal, refusal = trial.failed[node]
            template = proposal.pod.template
            usable = nodes.eligible(template) & cordoned & ~before
            spare = next((other for other in waiting if usable[other]), None)
            if refusal.code != "would_pend" or spare is None or len(released) == _MAX_RELEASES:
                cordoned[released], cordoned[node] = True, before[node]
                return
            released.append(spare)
            cordoned[spare] = False
        for other in released:
            waiting.remove(other)
            trial.failed[other] = self._needed(other)

    def _rehearse(self, nodes: list[int], *, cordon: bool) -> _Rehearsal:
        if cordon:
            self._cluster.cordoned |= self._vacant
            self._cluster.cordoned[nodes] = True
        rehearsal = _Rehearsal()
        reached = ~self._cluster.nodes.everywhere
        for node in nodes:
            if reached[node]:
                rehearsal.failed[node] = self._needed(node)
            elif self._empty(node, rehearsal):
                for landing in rehearsal.emptied[node]:
                    reached[landing.targets] = True
        return rehearsal

    def _empty(self, node: int, rehearsal: _Rehearsal) -> bool:
        landings: list[Landing] = []
        for proposal in self._proposals[node]:
            result = self._evictor.rehearse(proposal)
            if isinstance(result, Refusal):
                self._put_back(self._proposals[node][: len(landings)])
                rehearsal.failed[node] = proposal, result
                return False
            landings.append(result)
        rehearsal.emptied[node], self._vacant[node] = landings, True
        rehearsal.failed.pop(node, None)
        return True

    def _put_back(self, proposals: Iterable[Proposal]) -> None:
        for proposal in proposals:
            self._evictor.undo(proposal.pod)

    def _undo(self, rehearsal: _Rehearsal) -> None:
        for node in rehearsal.emptied:
            self._put_back(self._proposals[node])
            self._vacant[node] = False

    def _commit(self, nodes: list[int], *, cordon: bool) -> None:
        before = self._cluster.cordoned.copy()
        rehearsal = self._rehearse(nodes, cordon=cordon)
        if cordon:
            self._evictor.require_cordons(np.flatnonzero(self._cluster.cordoned & ~before).tolist())
        for node, landings in rehearsal.emptied.items():
            for proposal, landing in zip(self._proposals[node], landings, strict=True):
                self._evictor.commit(proposal, landing.forecast)
                self._turn.evicted.add(proposal.pod)

    def _needed(self, node: int) -> _Failure:
        return self._proposals[node][0], Refusal(
            "no_gain", f"{self._name(node)} stays, to take other nodes' pods"
        )

    def _leave_alone(self, node: int, failures: list[_Failure]) -> None:
        own = {proposal.pod: refusal for proposal, refusal in failures}
        cause = f"{failures[0][0].pod.key} stays" if failures else "it takes other nodes' pods"
        shared = Refusal("no_gain", f"{self._name(node)} cannot be emptied: {cause}")
        for proposal in self._proposals[node]:
            self._turn.block(proposal.pod, proposal.reason, own.get(proposal.pod, shared))

    def _name(self, node: int) -> str:
        return self._cluster.snapshot.nodes[node].name
