import math

from app.planning.cluster.nodes import Indexes
from app.planning.eviction.actions import Move
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import Pod
from app.planning.strategies.balance.low_utilization import LowUtilization, LowUtilizationArgs
from app.planning.strategies.balance.utilization import Pool, label, percent
from app.planning.strategies.safe.base import SafeStrategy


class SafeLowUtilization(SafeStrategy[LowUtilizationArgs], LowUtilization):
    counts_earlier_moves = True
    _cleared: Move | None = None  # its own moves meet a stricter test than `harm`, just before it

    def evict(self, pod: Pod, reason: str) -> Refusal | None:
        return self.handle.evict(pod, reason, self._overloads_target)

    def _obstacle(self, pod: Pod, pool: Pool, excesses: list[str]) -> Refusal | None:
        if refusal := super()._obstacle(pod, pool, excesses):
            return refusal
        amounts = self.usage.meter.of_pod(pod)
        if amounts and not any(amounts.get(resource) for resource in excesses):
            verb = "uses" if self.args.metrics_utilization.is_set else "requests"
            reason = f"It {verb} no {label(excesses[0])}, so its node would be no less overused"
            return Refusal("no_gain", reason)
        return None

    def _overloads_target(self, move: Move, *, only_newly: bool = False) -> str | None:
        meter, amounts = self.usage.meter, self.usage.meter.of_replacement(move.pod)
        for resource, threshold in self.usage.high.items():
            node = self._first_overloaded(move.targets, resource, amounts.get(resource, 0), only_newly)
            if node is not None:
                level = f"{percent(threshold)} of {meter.adjective}{label(resource)}"
                return f"It would overload {self.cluster.snapshot.nodes[node].name}, taking it above {level}"
        self._cleared = move
        return None

    def _first_overloaded(self, nodes: Indexes, resource: str, amount: float, only_newly: bool) -> int | None:
        meter, ceilings = self.usage.meter, self.usage.ceilings[resource]
        least = 0 if only_newly else -math.inf
        if len(nodes) == 1:  # the usual case, in which arrays only cost time
            node: int = nodes.item()
            return node if least <= ceilings.item(node) - meter.used_on(resource, node) < amount else None
        spare = ceilings.take(nodes) - meter.used(resource, nodes)
        if spare.item(spare.argmin()) >= amount:
            return None
        over = nodes[(least <= spare) & (spare < amount)]
        return over.item(0) if len(over) else None

    def harm(self, move: Move) -> str | None:
        # A full node is an imbalance only while another one is underused.
        objection = None if move is self._cleared else self._overloads_target(move, only_newly=True)
        return objection if objection and self.measure().underused.any() else None
