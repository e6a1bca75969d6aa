"""The workloads that a review is about, as their owners would name them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from app.kube.details import OWN_PREFIX, DetailedWorkload
from app.kube.owners import main_owner
from app.planning.cluster.state import Cluster
from app.planning.cluster.workloads import Workload
from app.planning.snapshot.decoding import decode_as
from app.planning.snapshot.model import NOWHERE, Pod, Snapshot

ACCEPT = f"{OWN_PREFIX}accept"
_PATCHABLE = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController")


@dataclass(eq=False)
class ReviewedWorkload:
    identity: Workload
    snapshot: Snapshot
    pods: list[Pod] = field(default_factory=list)  # the active ones

    @property
    def key(self) -> str:
        return f"{self.identity.namespace}/{self.identity.name}"

    @cached_property
    def replicas(self) -> list[list[Pod]]:
        """Return the ready ones. Where losing one pod restarts a group, the group is the replica."""
        groups: dict[object, list[Pod]] = {}
        for pod in self.pods:
            groups.setdefault(pod.template.restart_group or pod, []).append(pod)
        return [pods for pods in groups.values() if all(pod.serving for pod in pods)]

    @cached_property
    def placed(self) -> list[Pod]:
        return [pod for pod in self.pods if pod.node != NOWHERE]

    @property
    def can_be_patched(self) -> bool:
        """An operator would undo a change to an object that it owns."""
        namespace, kind, name = self.identity
        found = self.snapshot.objects.get(kind, namespace, name)
        return kind in _PATCHABLE and not (found and found.metadata.owner_references)

    def accepts(self) -> set[str]:
        """The annotation may be on its pods, since an operator's own objects are not in a snapshot."""
        own = self.snapshot.annotations.get(self.identity, {})
        of_pod = decode_as(DetailedWorkload, self.pods[0].source).metadata.own_annotations()
        return {code.strip() for each in (own, of_pod) for code in each.get(ACCEPT, "").split(",")} - {""}


class ReviewedWorkloads:
    def __init__(self, cluster: Cluster) -> None:
        self._by_pod: dict[int, ReviewedWorkload] = {}
        found: dict[Workload, ReviewedWorkload] = {}
        for pod in cluster.snapshot.pods:
            if pod.active and not pod.template.is_static:
                if (identity := _identity(cluster, pod)) not in found:
                    found[identity] = ReviewedWorkload(identity, cluster.snapshot)
                found[identity].pods.append(pod)
                self._by_pod[pod.index] = found[identity]
        self.all = [found[identity] for identity in sorted(found)]

    def of(self, pods: Iterable[Pod]) -> list[ReviewedWorkload]:
        return list(dict.fromkeys(self._by_pod[pod.index] for pod in pods if pod.index in self._by_pod))


def _identity(cluster: Cluster, pod: Pod) -> Workload:
    """The Jobs of a CronJob, and the ReplicaSets of a Rollout, come and go under new names."""
    namespace, kind, name = workload = cluster.workloads.of(pod)
    if group := pod.template.restart_group:
        return Workload(namespace, "LeaderWorkerSet", group[0])
    if pod.template.owner and not pod.template.owner.controller:
        return Workload(namespace, "Pod", pod.name)
    found = cluster.snapshot.objects.get(kind, namespace, name)
    is_passing = found and kind in ("Job", "ReplicaSet", "ReplicationController")
    owner = main_owner(found.metadata.owner_references) if is_passing else None
    return Workload(namespace, owner.kind, owner.name) if owner and owner.controller else workload
