"""May this pod go? These rules hold wherever its replacement lands, and whichever wave it is in."""

from collections.abc import Iterator
from datetime import datetime

from app.kube import wire
from app.kube.owners import is_system_namespace
from app.planning.cluster.workloads import Tally
from app.planning.options import SafetyOptions
from app.planning.replacement.replacements import Replacements
from app.planning.scheduler.scheduler import Scheduler
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.budgets import Budgets
from app.planning.simulation.forecast import blocker_of, why_no_forecast
from app.planning.snapshot.model import NOWHERE, Pod


class PodRules:
    def __init__(
        self,
        scheduler: Scheduler,
        replacements: Replacements,
        budgets: Budgets,
        options: SafetyOptions,
        now: datetime,
    ) -> None:
        self._scheduler, self._cluster = scheduler, scheduler.cluster
        self._workloads = scheduler.cluster.workloads
        self._replacements, self._budgets, self._options, self._now = replacements, budgets, options, now
        self._movable: set[Pod] = set()
        self._down: dict[int, None] = {}  # by index, the pods that have been lost since the snapshot
        self._down_of: dict[Tally, int] = {}

    def lose(self, pod: Pod) -> None:
        """Note that a pod serves no longer, so that its workload's other replicas cannot count on it."""
        if self.serves(pod):
            tally = self._workloads.tally(pod)
            self._cluster.put(self._down, pod.index, None)
            self._cluster.put(self._down_of, tally, self._down_of.get(tally, 0) + 1)
            self._movable.clear()

    def serves(self, pod: Pod) -> bool:
        return pod.serving and pod.index not in self._down

    def is_last_ready(self, pod: Pod, evicted: int = 0) -> bool:
        """Tell whether it is its workload's last ready replica, once so many others have gone."""
        if pod.index in self._down:
            return False
        tally = self._workloads.tally(pod)
        # Several pods that are down may be of one group, which counts as one replica.
        down = min(self._down_of.get(tally, 0), max(0, tally.ready - 1))
        return self._workloads.is_last_ready(pod, evicted + down)

    def blocker(self, pod: Pod) -> Blocker | None:
        if pod in self._movable:
            return None
        blocker = next(self.blockers(pod), None)
        if not (blocker or self._replacements.of(pod).charges):  # other evictions use those up
            self._movable.add(pod)
        return blocker

    def blockers(self, pod: Pod) -> Iterator[Blocker]:
        """Yield all that keeps the pod in a safe plan, the most telling first."""
        template, options = pod.template, self._options
        if blocker := self.excluded(pod):
            yield blocker
        if not pod.active:
            yield from filter(None, [self.opt_out(pod)])
            return
        if not template.owners:
            yield Cause.BARE()
        if not options.move_system_pods and (blocker := self._system_pod(pod)):
            yield blocker
        if blocker := self.opt_out(pod):
            yield blocker
        yield from self._storage(pod)
        yield from self._group(pod)
        if template.runs_once and not options.evict_jobs:
            yield Cause.RUNS_ONCE()
        surges = self.surges(pod)
        if blocker := self._budgets.blocker(pod, recovered=True, surges=surges):
            yield blocker
        if template.owners and not (options.allow_downtime or surges) and self.is_last_ready(pod):
            yield self._last_replica(pod)
        obstacle = (
            why_no_forecast(self._scheduler, self._replacements, pod) or self._replacements.of(pod).risk
        )
        if obstacle and template.owners:
            yield blocker_of(obstacle)

    def excluded(self, pod: Pod) -> Blocker | None:
        """This rule alone holds in plain plans too."""
        namespace = pod.template.namespace
        return (
            Cause.EXCLUDED(namespace=namespace)
            if namespace in (self._options.excluded_namespaces or ())
            else None
        )

    def opt_out(self, pod: Pod) -> Blocker | None:
        if annotation := pod.opt_out(self._now):
            return Cause.OPTED_OUT(annotation=annotation)
        if wire.is_false(pod.template.annotations.evict):
            return Cause.EVICT_IS_FALSE()
        if pod.node != NOWHERE and (node := self._cluster.snapshot.nodes[pod.node]).opt_out:
            return Cause.NODE_OPTED_OUT(node=node.name, annotation=node.opt_out)
        return None

    def surges(self, pod: Pod) -> bool:
        """Tell whether its replacement is to start before it goes."""
        return self._options.surge and self.is_last_ready(pod) and not self._why_no_surge(pod)

    def must_surge(self, pod: Pod) -> bool:
        return not self._options.allow_downtime and self.surges(pod)

    def _last_replica(self, pod: Pod) -> Blocker:
        if pod.template.restart_group:
            return Cause.LAST_GROUP()
        if not (detail := self._why_no_surge(pod)):
            return Cause.COULD_SURGE()
        return Cause.CANNOT_SURGE(detail=detail) if self._options.surge else Cause.LAST_REPLICA()

    def _why_no_surge(self, pod: Pod) -> str | None:
        workload = self._workloads.of(pod)
        if workload.kind != "Deployment":
            return "only a Deployment can"
        if not (deployment := self._cluster.snapshot.controllers.get(workload)):
            return "its Deployment is not in the snapshot"
        if not deployment.max_surge:
            return "its Deployment's strategy allows no second pod"
        return None if self._replacements.of(pod).is_immediate else "a second pod would not be admitted"

    def _system_pod(self, pod: Pod) -> Blocker | None:
        template = pod.template
        is_in_namespace = is_system_namespace(template.namespace)
        if not (is_in_namespace or template.is_critical):
            return None
        if self._workloads.tally(pod).size < 2:
            lack = "other replica"
        elif not self._budgets.covering(pod):
            lack = "budget"
        else:
            return None
        if is_in_namespace:
            return Cause.SYSTEM_POD(namespace=template.namespace, lack=lack)
        return Cause.CRITICAL_POD(lack=lack)

    def _group(self, pod: Pod) -> Iterator[Blocker]:
        for member in self._workloads.restarted_with(pod):
            if annotation := member.opt_out(self._now):
                yield Cause.GROUP_OPTED_OUT(pod=member.key, annotation=annotation)
            elif any(each.code == "local_storage" for each in self._storage(member)):
                yield Cause.GROUP_HAS_DATA(pod=member.key)

    def _storage(self, pod: Pod) -> Iterator[Blocker]:
        template, options = pod.template, self._options
        data = template.local_data
        if data.empty_dirs and not options.evict_pods_with_local_storage:
            yield Cause.EMPTY_DIR(volume=data.empty_dirs[0])
        if data.host_paths and not (options.evict_pods_with_host_path or template.stays_with_node):
            yield Cause.HOST_PATH(volume=data.host_paths[0])
        if template.claims and not options.evict_pods_with_pvc:
            yield Cause.HAS_CLAIM(claim=template.claims[0])


def belongs_to_node(pod: Pod) -> Blocker | None:
    """A drain leaves these in place, and they hold none up."""
    if not pod.template.stays_with_node:
        return None
    return Cause.STATIC() if pod.template.is_static else Cause.DAEMON()
