from typing import Literal

from app.planning.eviction.evictor import Move
from app.planning.eviction.safe import SafeEvictor
from app.planning.eviction.turn import Turn
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import Pod
from app.planning.strategies.base import Strategy
from app.planning.strategies.compaction import Compaction
from app.planning.strategies.utilization import UNWELCOME, Pool, Survey, UtilizationArgs, label


class HighUtilizationArgs(UtilizationArgs, frozen=True):
    eviction_modes: tuple[Literal["OnlyThresholdingResources"], ...] = ()


class HighUtilization(Strategy[HighUtilizationArgs]):
    name = "HighNodeUtilization"
    summary = "Evicts pods from underused nodes, so that the workload runs on fewer nodes"
    arguments = HighUtilizationArgs
    balances = True

    def __init__(self, args: HighUtilizationArgs, turn: Turn) -> None:
        super().__init__(args, turn)
        self.current = self.survey()
        evictor = turn.evictor
        self._compaction = (
            Compaction(turn, evictor, self._refusal) if isinstance(evictor, SafeEvictor) else None
        )

    def survey(self) -> Survey:
        return Survey(
            self.cluster, self.turn.active, self.args.thresholds, {}, inclusive=self.turn.policy.native
        )

    def _pool(self) -> Pool:
        return Pool(self.current, self.turn.active & ~self.current.underused & ~self.cluster.cordoned)

    def _refusal(self, pod: Pod) -> Refusal | None:
        requests = pod.template.demand.requests.keys() - {"pods"}
        if self.args.eviction_modes and requests.isdisjoint(self.args.thresholds):
            mode = Refusal("eviction_mode", "It requests none of the resources that have a threshold")
            return self.turn.protection(pod) or mode
        return self.turn.protection(pod)

    def run(self) -> None:
        if self._compaction:
            self._compaction.wait_for_other_evictions()
        survey = self.current = self.survey()
        if survey.why_no_underused(self.args.number_of_nodes):
            return
        reasons = {
            node: "{} is underused: {}, against {}".format(
                self.cluster.snapshot.nodes[node].name, *survey.peak(node, survey.low)
            )
            for node in survey.by_load(survey.underused, fullest_first=False)
        }
        if self._compaction:
            self._compaction.run(reasons)
            return
        pool = self._pool()
        for node, reason in reasons.items():
            for pod in self.turn.running_on(node):
                if pool.exhausted():
                    return
                if refusal := self._refusal(pod) or (None if pool.welcomes(pod) else UNWELCOME):
                    self.turn.block(pod, reason, refusal)
                elif self.turn.evict(pod, reason):
                    pool.take(pod)

    def harm(self, move: Move) -> str | None:
        return self._compaction.refills(move) if self._compaction else None

    def why_idle(self) -> str:
        survey = self.current
        if reason := survey.why_no_underused(self.args.number_of_nodes):
            return reason
        if not self._compaction and not (self.turn.active & ~survey.underused).any():
            return "Every node is underused, so none is there to take pods; safe=true compacts such a cluster"
        if not self._compaction and (resource := self._pool().exhausted()):
            return f"The other schedulable nodes have no {label(resource)} to spare"
        return "The underused nodes hold no pod to evict"

    def why_spared(self, pod: Pod) -> str:
        survey = self.survey()
        finding = f"{pod.node_name}: {survey.classify(pod.home)[1]}"
        if not survey.underused[pod.home]:
            return finding
        rest = (
            "The pod belongs to its node"
            if pod.template.stays_with_node
            else "The other nodes have no room left"
        )
        return f"{finding}. {survey.why_no_underused(self.args.number_of_nodes) or rest}"
