"""What a what-if means for each workload, and the findings that a pipeline can act on."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Literal, get_args

from app.planning.cluster.workloads import Workload
from app.planning.report.builder import Report
from app.planning.report.reply import Finding, Impact, WorkloadImpact
from app.planning.simulation.actions import Evict
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.budgets import Budget
from app.planning.simulation.forecast import blocker_of
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import NOWHERE, Pod
from app.planning.what_if.additions import Added

Fate = Literal["recovers", "stays_down", "unknown"]


class Recovery:
    """What becomes of the pods that have been lost, evicted or preempted. Each replica is a list of pods."""

    def __init__(self, simulation: Simulation, preempted_before: int = 0) -> None:
        self._scheduler, pods = simulation.scheduler, simulation.cluster.snapshot.pods
        self._preemptors = {old.index: new for old, new in self._scheduler.preempted[preempted_before:]}
        self._obstacles = {
            each.pod.index: step.forecast and step.forecast.obstacle for each, step in simulation.evictions()
        }
        self.lost = {
            index: pods[index] for index in (*self._obstacles, *self._preemptors) if index < len(pods)
        }

    def fate(self, ready: Sequence[Sequence[Pod]]) -> Fate | None:
        """Judge a workload by its ready replicas. It has no fate if one of them is untouched."""
        if not ready or not all(any(pod.index in self.lost for pod in pods) for pods in ready):
            return None
        if any(all(map(self._runs, pods)) for pods in ready):
            return "recovers"
        return "unknown" if any(not any(map(self._is_stranded, pods)) for pods in ready) else "stays_down"

    def obstacle(self, ready: Sequence[Sequence[Pod]]) -> tuple[Pod, Blocker] | None:
        """Return a pod that does not run again, with the reason."""
        for pod in (pod for pods in ready for pod in pods if self._is_stranded(pod)):
            if obstacle := self._obstacles.get(pod.index):
                return pod, blocker_of(obstacle)
            detail = f"{self._preemptors[pod.index].key} preempts it, and it finds no other node"
            return pod, Cause.PENDS(detail=detail)
        return None

    def stranded(self) -> int:
        return sum(self._is_stranded(pod) for pod in self.lost.values() if pod.is_movable)

    def _runs(self, pod: Pod) -> bool:
        return pod.index not in self.lost or self._scheduler.node_of(pod) != NOWHERE

    def _is_stranded(self, pod: Pod) -> bool:
        obstacle = self._obstacles.get(pod.index)
        return not self._runs(pod) and not (obstacle and obstacle.outcome == "unknown")


def workload_rows(simulation: Simulation, report: Report, added: Sequence[Added]) -> list[WorkloadImpact]:
    cluster, scheduler = simulation.cluster, simulation.scheduler
    budgets: dict[Workload, set[Budget]] = defaultdict(set)
    gained = Counter(each.workload for each in added if cluster.node_of(each.pod) != NOWHERE)
    gained.update(
        cluster.workloads.of(pod)
        for pod in scheduler.pending
        if scheduler.node_of(pod) != NOWHERE and pod not in scheduler.placed_at_start
    )
    surged = {each.pod for each, step in simulation.evictions() if step.forecast and step.forecast.surges}
    missing, most_missing = Counter[Hashable](), Counter[Hashable]()  # ready pods
    for pods in _waves(simulation, report):
        back: list[Hashable] = []  # only once the whole wave has gone
        for pod in pods:
            workload, covering = cluster.workloads.of(pod), simulation.budgets.covering(pod)
            budgets[workload].update(covering)
            for owner in (workload, *covering) if pod.serving and pod not in surged else ():
                missing[owner] += 1
                most_missing[owner] = max(most_missing[owner], missing[owner])
                if cluster.node_of(pod) != NOWHERE:
                    back.append(owner)
        missing.subtract(back)
    ready: dict[Workload, list[list[Pod]]] = defaultdict(list)
    for pod in (pod for pod in cluster.snapshot.pods if pod.serving):
        ready[cluster.workloads.of(pod)].append([pod])
    rows, recovery = [], Recovery(simulation)
    for workload in {*budgets, *gained, *(each.workload for each in added)}:
        before, worst = len(ready[workload]), len(ready[workload]) - most_missing[workload]
        breaks_budget = any(
            each.initial.healthy + each.lost - most_missing[each] < each.initial.desired
            for each in budgets[workload]
        )
        impact: Impact = "below_budget" if breaks_budget else "degraded"
        impact = "unaffected" if worst == before else impact if worst else "down"
        after = before - missing[workload] + gained[workload]
        stays_down = impact == "down" and not after and recovery.fate(ready[workload]) == "stays_down"
        rows.append(WorkloadImpact(*workload, before, worst, after, impact, stays_down))
    rows.sort(key=lambda row: (row.namespace, row.name, row.kind))
    return sorted(rows, key=lambda row: (get_args(Impact).index(row.impact), not row.stays_down))


def _waves(simulation: Simulation, report: Report) -> list[list[Pod]]:
    """Return the pods that are down together. A safe plan waits for what a failure or a preemption took."""
    pods, preempted = simulation.cluster.snapshot.pods, simulation.scheduler.preempted
    waves = {pods[victim.index]: 0 for victim, _ in preempted if victim.index < len(pods)}
    for step, wave, _ in report.steps:
        if isinstance(action := step.action, Evict):
            waves[action.pod] = wave if simulation.safe and not action.is_lost else 0
    for pod, wave in list(waves.items()):
        for member in simulation.cluster.workloads.restarted_with(pod):
            waves.setdefault(member, wave)
    by_wave: dict[int, list[Pod]] = defaultdict(list)
    for pod, wave in waves.items():
        if pod.active and not pod.template.is_static:
            by_wave[wave].append(pod)
    return [by_wave[wave] for wave in sorted(by_wave)]


def findings(
    simulation: Simulation, report: Report, workloads: Sequence[WorkloadImpact], wanted: Sequence[Pod]
) -> list[Finding]:
    """`wanted` are the pods that the caller asked to see placed."""
    found: set[str] = {row.impact for row in workloads}
    scheduler = simulation.scheduler
    for eviction, step in simulation.evictions():
        pod = eviction.pod
        if step.forecast and pod.is_movable:
            found.add(step.forecast.outcome)
    for pod in (*wanted, *(victim for victim, _ in scheduler.preempted if not victim.terminating)):
        if scheduler.node_of(pod) == NOWHERE:
            found.add("unknown" if scheduler.not_modelled(pod.template) else "pending")
    if scheduler.preempted:
        found.add("preempts")
    if any(
        not (each.strategy == "Drain" and each.code in ("daemonset", "static")) for each in report.blocked
    ):
        found.add("blocked")
    if any(notice.code in ("not_added", "control_plane_lost") for notice in report.warnings):
        found.add("unknown")
    return [each for each in get_args(Finding) if each in found]
