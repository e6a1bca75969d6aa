from functools import partial

from app.planning.eviction.evictor import Move
from app.planning.eviction.turn import Turn
from app.planning.policy.model import Args
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import Pod
from app.planning.snapshot.wire import Count
from app.planning.strategies.base import Strategy
from app.planning.strategies.utilization import (
    UNWELCOME,
    Pool,
    Survey,
    Thresholds,
    UtilizationArgs,
    label,
    percent,
)


class NodeLimit(Args, frozen=True):
    node: Count | None = None


class LowUtilizationArgs(UtilizationArgs, frozen=True):
    target_thresholds: Thresholds
    use_deviation_thresholds: bool = False
    eviction_limits: NodeLimit = NodeLimit()

    def __post_init__(self) -> None:
        if self.thresholds.keys() != self.target_thresholds.keys():
            raise ValueError("thresholds and targetThresholds have to name the same resources")
        for resource, low in self.thresholds.items():
            if low > self.target_thresholds[resource] and not self.use_deviation_thresholds:
                raise ValueError(f"thresholds.{resource} is above targetThresholds.{resource}; swap them")


class LowUtilization(Strategy[LowUtilizationArgs]):
    name = "LowNodeUtilization"
    summary = "Evicts pods from overused nodes while underused nodes have room for them"
    arguments = LowUtilizationArgs
    balances = True

    def __init__(self, args: LowUtilizationArgs, turn: Turn) -> None:
        super().__init__(args, turn)
        self.current = self.survey()

    def survey(self) -> Survey:
        low, high, active = self.args.thresholds, self.args.target_thresholds, self.turn.active
        if self.args.use_deviation_thresholds and active.any():
            mean = {resource: float(self.cluster.percent_used(resource)[active].mean()) for resource in low}
            low = {resource: max(0.0, mean[resource] - low[resource]) for resource in low}
            high = {resource: min(100.0, mean[resource] + high[resource]) for resource in high}
        return Survey(self.cluster, active, low, high, inclusive=self.turn.policy.native)

    def run(self) -> None:
        survey = self.current = self.survey()
        if survey.why_no_underused(self.args.number_of_nodes):
            return
        pool = Pool(survey, survey.underused)
        for node in survey.by_load(survey.overused, fullest_first=True):
            self.turn.evictor.attempt(partial(self._relieve, node, pool))

    def _excesses(self, node: int) -> list[str]:
        used = self.cluster.used_on
        return [
            name for name, ceiling in self.current.ceilings.items() if used(node, name) > ceiling.item(node)
        ]

    def _relieve(self, node: int, pool: Pool) -> None:
        turn, limit = self.turn, self.args.eviction_limits.node
        if pool.exhausted() or not (excesses := self._excesses(node)):
            return
        reason = self._overload(node, excesses[0])
        for pod in turn.running_on(node):
            if refusal := turn.protection(pod) or self._obstacle(pod, pool, excesses, limit):
                turn.block(pod, reason, refusal)
            elif turn.evict(pod, reason, self._overloads_target):
                pool.take(pod)
                if pool.exhausted() or not (excesses := self._excesses(node)):
                    return
                reason = self._overload(node, excesses[0])

    def _obstacle(self, pod: Pod, pool: Pool, excesses: list[str], limit: int | None) -> Refusal | None:
        if (
            limit is not None
            and len(self.turn.evicted.intersection(self.cluster.residents[pod.home])) >= limit
        ):
            return Refusal(
                "limit", f"The strategy's limit of {limit} on the node {pod.node_name} has been reached"
            )
        if not pool.welcomes(pod):
            return UNWELCOME
        if self.turn.safe and pod.template.demand.requests.keys().isdisjoint(excesses):
            return Refusal(
                "no_gain", f"It requests no {label(excesses[0])}, so its node would be no less overused"
            )
        return None

    def _overload(self, node: int, resource: str) -> str:
        name = self.cluster.snapshot.nodes[node].name
        share = (
            100
            * self.cluster.used_on(node, resource)
            / max(1, self.cluster.nodes.allocatable(resource)[node])
        )
        return (
            f"{name} is overused: {label(resource)} is at {percent(share)}, "
            f"above {percent(self.current.high.get(resource, 100))}"
        )

    def _overloads_target(self, move: Move, *, only_newly: bool = False) -> str | None:
        requests, targets = move.pod.template.demand.requests, move.targets
        for resource, threshold in self.current.high.items():
            spare = (self.current.ceilings[resource] - self.cluster.used(resource))[targets]
            over = spare < requests.get(resource, 0)
            if only_newly:
                over &= spare >= 0
            if over.any():
                name = self.cluster.snapshot.nodes[targets[over.argmax()]].name
                level = f"{percent(threshold)} of {label(resource)}"
                return f"It would overload {name}, taking it above {level}"
        return None

    def harm(self, move: Move) -> str | None:
        # A full node is an imbalance only while another one is underused.
        objection = self._overloads_target(move, only_newly=True)
        return objection if objection and self.survey().underused.any() else None

    def why_idle(self) -> str:
        survey = self.current
        if reason := survey.why_no_underused(self.args.number_of_nodes):
            return reason
        if not survey.overused.any():
            limits = ", ".join(f"{percent(value)} of {label(name)}" for name, value in survey.high.items())
            return f"No node is overused: none is above {limits}"
        if resource := Pool(survey, survey.underused).exhausted():
            return f"The underused nodes have no {label(resource)} to spare"
        return "The overused nodes hold no pod to evict"

    def why_spared(self, pod: Pod) -> str:
        survey = self.survey()
        finding = f"{pod.node_name}: {survey.classify(pod.home)[1]}"
        if not survey.overused[pod.home]:
            return finding
        others = "Other pods go first, until the node is relieved or the underused nodes have no more room"
        return f"{finding}. {survey.why_no_underused(self.args.number_of_nodes) or others}"
