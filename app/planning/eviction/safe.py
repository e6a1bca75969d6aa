"""An evictor that tries each eviction against the forecast, and keeps only those that help."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from app.planning.eviction.actions import LATER, Cordon, Evict, Move, MoveCheck, Proposal
from app.planning.eviction.evictor import Evictor
from app.planning.eviction.forecast import Prediction, predict
from app.planning.eviction.overload import would_overload
from app.planning.eviction.waves import Waves
from app.planning.options import SafetyOptions
from app.planning.policy.model import EvictionLimits
from app.planning.report.reply import Forecast, Refusal
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE, Pod


class SafeEvictor(Evictor):
    def __init__(self, scheduler: Scheduler, limits: EvictionLimits, options: SafetyOptions) -> None:
        super().__init__(scheduler.cluster, limits, refunds="never")
        self._scheduler = scheduler
        self._waves = Waves(self.budgets, self.cluster.workloads, options.max_unavailable)
        self._waiting: dict[Hashable, deque[Callable[[], object]]] = defaultdict(deque)
        self._blocked_by: Hashable | None = None
        self._refused: dict[tuple[Pod, str, MoveCheck | None], Refusal] = {}
        self.checks: list[MoveCheck] = [self._lands_on_unready_node, self._breaks_others_affinity]

    def attempt(self, task: Callable[[], object]) -> None:
        if (blocker := self._run(task)) is not None:
            self._waiting[blocker].append(task)

    def _run(self, task: Callable[[], object]) -> Hashable | None:
        self._blocked_by = None
        task()
        return self._blocked_by

    def finish_waves(self) -> None:
        """Open further waves until nothing waits for one."""
        while self._waiting:
            self._waves.advance()
            queues, self._waiting = self._waiting, defaultdict(deque)
            for blocker, queue in queues.items():
                # Once one task is held up by the same budget again, so is the rest of its queue.
                while queue and (next_blocker := self._run(queue[0])) != blocker:
                    task = queue.popleft()
                    if next_blocker is not None:
                        self._waiting[next_blocker].append(task)
                if queue:
                    queue.extend(self._waiting[blocker])
                    self._waiting[blocker] = queue

    def reconsider(self) -> None:
        """Forget what was refused, so that it is tried against the cluster as it now stands."""
        self._refused.clear()

    def evict(self, proposal: Proposal) -> Refusal | None:
        pod = proposal.pod
        question = (pod, proposal.strategy, proposal.check)
        if refusal := self._refused.get(question) or self.budget_or_limit(pod, recovered=True):
            return refusal
        if (blocker := self._waves.blocker(pod)) is not None:
            self._blocked_by = blocker
            return LATER
        result = self.try_move(proposal)
        if isinstance(result, Refusal):
            self._refused[question] = result
            return result
        self.commit(proposal, result.forecast)
        return None

    def try_move(self, proposal: Proposal) -> Prediction | Refusal:
        """Move the pod if that helps, with no regard to waves. `commit` adds the move to the plan."""
        pod = proposal.pod
        if refusal := self.budget_or_limit(pod, recovered=True):
            return refusal
        with self.cluster.trial() as trial:
            self.cluster.place(pod, NOWHERE)
            prediction = predict(self._scheduler, pod)
            if refusal := self._judge(proposal, prediction):
                return refusal
            self._scheduler.bind(prediction.replacement, prediction.decision)
            self._count_towards_limits(pod)
            trial.keep()
        return prediction

    def commit(self, proposal: Proposal, forecast: Forecast) -> None:
        if self._waves.blocker(proposal.pod) is not None:
            self._waves.advance()
        self._waves.add(proposal.pod)
        self.record(Evict(proposal, self._waves.number, forecast))

    def require_cordons(self, nodes: list[int]) -> None:
        """Begin a wave with these nodes cordoned; the forecasts before it did without."""
        self._waves.advance()
        self.actions += [Cordon(node, self._waves.number) for node in nodes]

    def _judge(self, proposal: Proposal, prediction: Prediction) -> Refusal | None:
        """The scheduler breaks ties at random, so a move has to be good on every node that ties."""
        pod, forecast, targets = proposal.pod, prediction.forecast, prediction.decision.nodes
        if forecast.outcome == "pending":
            return Refusal("would_pend", f"Its replacement would stay Pending: {forecast.reason}")
        if forecast.outcome == "unknown":
            return Refusal("not_modelled", f"{forecast.reason}, so the outcome cannot be checked")
        if forecast.outcome == "gone":
            return Refusal("no_gain", f"It would not move. {forecast.reason}") if proposal.must_move else None
        if refusal := would_overload(self.cluster, Move(pod, targets)):
            return refusal
        if not proposal.must_move:
            objection = self._lands_on_unready_node(Move(pod, targets))
            return Refusal("would_pend", objection) if objection else None
        if forecast.outcome == "returns":
            return Refusal("would_return", f"The scheduler would choose {pod.node_name} again")
        move = Move(pod, targets[targets != pod.home])
        for check in (proposal.check, *self.checks):
            if check and (objection := check(move)):
                return Refusal("no_gain", objection)
        if len(move.targets) < len(targets):
            return Refusal("would_return", f"{pod.node_name} ties for the scheduler's best score")
        return None

    def _lands_on_unready_node(self, move: Move) -> str | None:
        all_ready = self.cluster.nodes.ready[move.targets].all()
        return None if all_ready else "It could land on a node that is not Ready"

    def _breaks_others_affinity(self, move: Move) -> str | None:
        """Object if another pod's required affinity is met by this pod alone."""
        key = self._scheduler.affinity.needed_at_home(move.pod, move.targets)
        return key and f"It would break the required affinity of a pod that needs it in the same {key}"
