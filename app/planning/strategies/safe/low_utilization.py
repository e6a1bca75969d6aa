from app.planning.eviction.actions import Move
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import Pod
from app.planning.strategies.balance.low_utilization import LowUtilization, LowUtilizationArgs
from app.planning.strategies.balance.utilization import Pool, label, percent
from app.planning.strategies.safe.base import SafeStrategy


class SafeLowUtilization(SafeStrategy[LowUtilizationArgs], LowUtilization):
    counts_earlier_moves = True

    def evict(self, pod: Pod, reason: str) -> Refusal | None:
        return self.handle.evict(pod, reason, self._overloads_target)

    def _obstacle(self, pod: Pod, pool: Pool) -> Refusal | None:
        if refusal := super()._obstacle(pod, pool):
            return refusal
        excesses, amounts = self._excesses(pod.home), self.usage.meter.of_pod(pod)
        if amounts and not any(amounts.get(resource) for resource in excesses):
            verb = "uses" if self.args.metrics_utilization.is_set else "requests"
            reason = f"It {verb} no {label(excesses[0])}, so its node would be no less overused"
            return Refusal("no_gain", reason)
        return None

    def _overloads_target(self, move: Move, *, only_newly: bool = False) -> str | None:
        meter, targets = self.usage.meter, move.targets
        amounts = meter.of_replacement(move.pod)
        for resource, threshold in self.usage.high.items():
            spare = (self.usage.ceilings[resource] - meter.used(resource))[targets]
            over = spare < amounts.get(resource, 0)
            if only_newly:
                over &= spare >= 0
            if over.any():
                name = self.cluster.snapshot.nodes[targets[over.argmax()]].name
                level = f"{percent(threshold)} of {meter.adjective}{label(resource)}"
                return f"It would overload {name}, taking it above {level}"
        return None

    def harm(self, move: Move) -> str | None:
        # A full node is an imbalance only while another one is underused.
        objection = self._overloads_target(move, only_newly=True)
        return objection if objection and self.measure().underused.any() else None
