"""An evictor that tries each eviction against the forecast, and keeps only those that help."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from app.planning.eviction.evictor import Evictor, Move, Objection, Proposal
from app.planning.eviction.waves import Share, Waves
from app.planning.policy.model import EvictionLimits
from app.planning.report.reply import Cordon, Forecast, Refusal
from app.planning.scheduler.forecast import Landing, land
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE, Pod

LATER = Refusal("wave", "It has to wait for a later wave")


class SafeEvictor(Evictor):
    def __init__(self, scheduler: Scheduler, limits: EvictionLimits, max_unavailable: Share) -> None:
        super().__init__(scheduler.cluster, limits, refunds="never")
        self._scheduler = scheduler
        self._waves = Waves(self.budgets, self.cluster.workloads, max_unavailable)
        self._waiting: dict[Hashable, deque[Callable[[], object]]] = defaultdict(deque)
        self._held_by: Hashable | None = None
        self._refused: dict[tuple[Pod, str, Objection | None], Refusal] = {}
        self.guards: list[Objection] = [self._lands_on_unready_node, self._abandons_company]

    def attempt(self, task: Callable[[], object]) -> None:
        if (holder := self._run(task)) is not None:
            self._waiting[holder].append(task)

    def _run(self, task: Callable[[], object]) -> Hashable | None:
        self._held_by = None
        task()
        return self._held_by

    def finish_waves(self) -> None:
        """Open further waves until nothing waits for one."""
        while self._waiting:
            self._waves.advance()
            queues, self._waiting = self._waiting, defaultdict(deque)
            for holder, queue in queues.items():
                # Once one task is held up by the same budget again, so is the rest of its queue.
                while queue and (next_holder := self._run(queue[0])) != holder:
                    task = queue.popleft()
                    if next_holder is not None:
                        self._waiting[next_holder].append(task)
                if queue:
                    queue.extend(self._waiting[holder])
                    self._waiting[holder] = queue

    def reconsider(self) -> None:
        """Forget what was refused, so that it is tried against the cluster as it now stands."""
        self._refused.clear()

    def evict(self, proposal: Proposal) -> Refusal | None:
        pod = proposal.pod
        question = (pod, proposal.strategy, proposal.futility)
        if refusal := self._refused.get(question) or self.standing_refusal(pod, recovered=True):
            return refusal
        if (holder := self._waves.holder(pod)) is not None:
            self._held_by = holder
            return LATER
        result = self._try_move(proposal)
        if isinstance(result, Refusal):
            self._refused[question] = result
            return result
        self.commit(proposal, result.forecast)
        return None

    def rehearse(self, proposal: Proposal) -> Landing | Refusal:
        """Move the pod if that helps, with no regard to waves. Follow it with `commit` or `undo`."""
        return self.standing_refusal(proposal.pod, recovered=True) or self._try_move(proposal)

    def undo(self, pod: Pod) -> None:
        self.cluster.move(pod, pod.home)
        self.quota.take(pod, -1)

    def commit(self, proposal: Proposal, forecast: Forecast) -> None:
        if self._waves.holder(proposal.pod) is not None:
            self._waves.advance()
        self._waves.add(proposal.pod)
        self.record(proposal, self._waves.number, forecast)

    def require_cordons(self, nodes: list[int]) -> None:
        """Begin a wave with these nodes cordoned; the forecasts before it did without."""
        self._waves.advance()
        self.cordons += [Cordon(self.cluster.snapshot.nodes[node].name, self._waves.number) for node in nodes]

    def _try_move(self, proposal: Proposal) -> Landing | Refusal:
        pod = proposal.pod
        self.cluster.move(pod, NOWHERE)
        landing = land(self._scheduler, pod)
        if refusal := self._judge(proposal, landing):
            self.cluster.move(pod, pod.home)
            return refusal
        self.cluster.move(pod, landing.node)
        self.quota.take(pod)
        return landing

    def _judge(self, proposal: Proposal, landing: Landing) -> Refusal | None:
        """The scheduler breaks ties at random, so a move has to be good on every node that ties."""
        pod, forecast = proposal.pod, landing.forecast
        if forecast.outcome == "pending":
            return Refusal("would_pend", f"Its replacement would stay Pending: {forecast.reason}")
        if forecast.outcome == "unknown":
            return Refusal("not_modelled", f"{forecast.reason}, so the outcome cannot be checked")
        if forecast.outcome == "gone":
            return Refusal("no_gain", f"It would not move. {forecast.reason}") if proposal.must_move else None
        if not proposal.must_move:
            objection = self._lands_on_unready_node(Move(pod, landing.targets))
            return Refusal("would_pend", objection) if objection else None
        if forecast.outcome == "returns":
            return Refusal("would_return", f"The scheduler would choose {pod.node_name} again")
        move = Move(pod, landing.targets[landing.targets != pod.home])
        for check in (proposal.futility, *self.guards):
            if check and (objection := check(move)):
                return Refusal("no_gain", objection)
        if len(move.targets) < len(landing.targets):
            return Refusal("would_return", f"{pod.node_name} ties for the scheduler's best score")
        return None

    def _lands_on_unready_node(self, move: Move) -> str | None:
        return (
            None
            if self.cluster.nodes.ready[move.targets].all()
            else "It could land on a node that is not Ready"
        )

    def _abandons_company(self, move: Move) -> str | None:
        """Object if another pod's required affinity is met by this pod alone."""
        affinity, home = self._scheduler.affinity, move.pod.home
        for key, carriers, _, term in affinity.requiring.matching(move.pod.template):
            domain = self.cluster.nodes.domains(key).of_node
            if (
                (domain[move.targets] != domain[home]).any()
                and affinity.nearby(key, carriers)[home]
                and not affinity.nearby(key, self.cluster.pods.term_members(term))[home]
            ):
                return f"It would break the required affinity of a pod that needs it in the same {key}"
        return None
