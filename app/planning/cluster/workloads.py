"""Which workload a pod belongs to, from its owners or, where those are missing, from its labels."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from app.kube.owners import implied_owner
from app.kube.selectors import EVERYTHING, Selector, selector_of
from app.planning.cluster.labels import PodIndex, SelectorIndex
from app.planning.snapshot.model import Pod, Snapshot, Template

_SPREAD_BY_DEFAULT = ("ReplicaSet", "StatefulSet", "ReplicationController")
# Labels that a StatefulSet sets on its pods, but never selects them by.
_PER_POD_LABELS = (
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
)


class Workload(NamedTuple):
    namespace: str
    kind: str
    name: str


@dataclass(eq=False, slots=True)
class Tally:
    """A workload's pods in the snapshot. Each workload has one, so it also serves as a quick key."""

    size: int = 0  # the active ones
    ready: int = 0


class Workloads:
    def __init__(self, snapshot: Snapshot, pods: PodIndex) -> None:
        self._snapshot = snapshot
        self._pods = pods
        self._tally_of_bare = cache(lambda pod: Tally(1, pod.serving))
        self._default_selectors: dict[Template, Selector] = {}

    def of(self, pod: Pod) -> Workload:
        """Return the top owner, so that the ReplicaSets of one Deployment count as one workload."""
        return self._by_template.get(pod.template) or Workload(pod.template.namespace, "Pod", pod.name)

    def __contains__(self, workload: Workload) -> bool:
        return workload in self._tallies

    def size(self, workload: Workload) -> int:
        """Count the workload's active pods."""
        return self._tallies[workload].size if workload in self._tallies else 1

    def tally(self, pod: Pod) -> Tally:
        return self._tally_by_template.get(pod.template) or self._tally_of_bare(pod)

    def is_last_ready(self, pod: Pod, evicted: int = 0) -> bool:
        """Tell whether it is its workload's last ready replica, once so many others have gone."""
        group = pod.template.restart_group
        is_ready = (pod.template.namespace, group) in self._ready_groups if group else pod.serving
        return is_ready and self.tally(pod).ready - evicted == 1

    def restarted_with(self, pod: Pod) -> list[Pod]:
        """Return the other pods that its controller deletes when this one goes."""
        group = pod.template.restart_group
        templates = self._groups.get((pod.template.namespace, group), ()) if group else ()
        members = (each for template in templates for each in self._pods.replicas[template])
        return [each for each in members if each is not pod and each.active]

    def has_service(self, template: Template) -> bool:
        return bool(self._services.matching(template))

    def scale(self, workload: Workload) -> int:
        """Return how many replicas the workload wants or, if it is not in the snapshot, how many it has."""
        controller = self._snapshot.controllers.get(workload)
        return controller.replicas if controller else self.size(workload)

    def default_selector(self, template: Template) -> Selector:
        """Return what the scheduler spreads a pod without constraints by: its Services and its owner."""
        if template not in self._default_selectors:
            selectors = [*self._services.matching(template), self._owner_selector(template)]
            self._default_selectors[template] = tuple(sorted({part for each in selectors for part in each}))
        return self._default_selectors[template]

    def _owner_selector(self, template: Template) -> Selector:
        owner = template.owner
        if owner is None or owner.kind not in _SPREAD_BY_DEFAULT:
            return EVERYTHING
        identity = Workload(template.namespace, owner.kind, owner.name)
        controller = self._snapshot.controllers.get(identity)
        return (
            controller.selector
            if controller
            else selector_of(self._shared_labels.get(identity, template.labels))
        )

    @cached_property
    def _shared_labels(self) -> dict[Workload, dict[str, str]]:
        shared: dict[Workload, dict[str, str]] = {}
        for template in self._pods.replicas:
            if owner := template.owner:
                identity = Workload(template.namespace, owner.kind, owner.name)
                shared[identity] = {
                    key: value
                    for key, value in shared.get(identity, template.labels).items()
                    if template.labels.get(key) == value and key not in _PER_POD_LABELS
                }
        return shared

    @cached_property
    def _services(self) -> SelectorIndex[Selector]:
        services: SelectorIndex[Selector] = SelectorIndex(self._pods)
        for namespace, selector in self._snapshot.services:
            services.add(namespace, selector, selector)
        return services

    @cached_property
    def _by_template(self) -> dict[Template, Workload]:
        found = {}
        for template in self._pods.replicas:
            if (owner := template.owner) is None or template.is_static:
                continue
            workload = Workload(template.namespace, owner.kind, owner.name)
            controller = self._snapshot.controllers.get(workload)
            implied = None if controller else implied_owner(owner.kind, owner.name, template.labels.get)
            if controller and controller.owner and controller.owner.kind == "Deployment":
                workload = Workload(template.namespace, "Deployment", controller.owner.name)
            elif implied and implied[0] == "Deployment":
                workload = Workload(template.namespace, *implied)
            found[template] = workload
        return found

    @cached_property
    def _tallies(self) -> dict[Workload, Tally]:
        tallies: dict[Workload, Tally] = defaultdict(Tally)
        for template, workload in self._by_template.items():
            tally = tallies[workload]
            for pod in self._pods.replicas[template]:
                tally.size += pod.active
                tally.ready += pod.serving
        return tallies

    @cached_property
    def _tally_by_template(self) -> dict[Template, Tally]:
        tallies = {template: self._tallies[workload] for template, workload in self._by_template.items()}
        sets: dict[tuple[str, str], Tally] = defaultdict(Tally)
        for (namespace, (name, _)), templates in self._groups.items():
            tallies |= dict.fromkeys(templates, sets[namespace, name])
            sets[namespace, name].size += 1
        for namespace, (name, _) in self._ready_groups:
            sets[namespace, name].ready += 1
        return tallies

    @cached_property
    def _groups(self) -> dict[tuple[str, tuple[str, str]], list[Template]]:
        """Where losing one pod restarts a group, the group is the replica."""
        groups: dict[tuple[str, tuple[str, str]], list[Template]] = defaultdict(list)
        for template in self._pods.replicas:
            if template.restart_group:
                groups[template.namespace, template.restart_group].append(template)
        return groups

    @cached_property
    def _ready_groups(self) -> set[tuple[str, tuple[str, str]]]:
        return {
            group
            for group, templates in self._groups.items()
            if all(pod.serving for each in templates for pod in self._pods.replicas[each])
        }
