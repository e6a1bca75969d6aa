"""Find a pod's controller, its other pods, and the template that it would make the next one from."""

from collections import defaultdict
from datetime import datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

from app.errors import join_path
from app.kube import details, wire
from app.kube.owners import api_group
from app.planning.cluster.state import Cluster
from app.planning.cluster.workloads import Workload
from app.planning.snapshot.decoding import decode_as
from app.planning.snapshot.kinds import WORKLOAD_KINDS
from app.planning.snapshot.model import Pod


class TemplateSource(NamedTuple):
    """The pod template that a replacement is made from."""

    template: details.DetailedPod
    path: str  # of its spec, in the input
    is_same_revision: bool | None  # as the running pod's; None if nothing in the snapshot tells


def is_built_in(owner: wire.OwnerReference) -> bool:
    return owner.kind in WORKLOAD_KINDS and not api_group(owner.api_version)


def identity_of(pod: Pod) -> Workload:
    """Return the pod's direct owner, or the pod itself if it has none."""
    owner = pod.template.owner
    return Workload(pod.template.namespace, *((owner.kind, owner.name) if owner else ("Pod", pod.name)))


class OwnerIndex:
    def __init__(self, cluster: Cluster) -> None:
        self.objects = cluster.snapshot.objects
        self.workloads = cluster.workloads
        self.nodes = cluster.snapshot.nodes
        self._replicas = cluster.pods.replicas
        self.source = cache(self._source)
        self.newest_pod = cache(self._newest_pod)
        self.lacks_pods = cache(self._lacks_pods)
        self._has_versions = cache(self._find_versions)

    def get(self, owner: Workload) -> Any:
        return self.objects.get(owner.kind, owner.namespace, owner.name)

    def active_pods(self, owner: Workload) -> list[Pod]:
        return self._active_pods.get(owner, [])

    def is_listed(self, owner: Workload) -> bool:
        """Tell whether the API server listed its kind and namespace. A hand-written file may hold a few."""
        return self._has_versions(owner.kind, owner.namespace)

    def replica_sets(self, deployment: Workload) -> set[str]:
        """Return the Deployment's ReplicaSets that have pods or want some."""
        return self._replica_sets.get(deployment, set())

    def _source(self, owner: Workload, is_same_revision: bool | None) -> TemplateSource | None:
        if self.get(owner) is None:
            return None
        item = self.objects.source(owner.kind, owner.namespace, owner.name)
        template = decode_as(details.DetailedWorkload, item).spec.template
        path = join_path(item.path, "spec.template.spec")
        return TemplateSource(template, path, is_same_revision) if template.spec.containers else None

    def _find_versions(self, kind: str, namespace: str) -> bool:
        return any(each.metadata.resource_version for each in self.objects.all(kind, namespace))

    def _newest_pod(self, owner: Workload) -> datetime | None:
        return max((pod.created for pod in self.active_pods(owner) if pod.created), default=None)

    def _lacks_pods(self, namespace: str) -> Workload | None:
        """Return a controller of the namespace that has fewer pods than it wants."""
        for kind in ("ReplicaSet", "StatefulSet", "ReplicationController"):
            for each in self.objects.all(kind, namespace):
                owner = Workload(namespace, kind, each.metadata.name)
                if len(self.active_pods(owner)) < (each.spec.replicas or 0):
                    return owner
        return None

    @cached_property
    def _active_pods(self) -> dict[Workload, list[Pod]]:
        by_owner: dict[Workload, list[Pod]] = defaultdict(list)
        for template, pods in self._replicas.items():
            if template.owner and (active := [pod for pod in pods if pod.active]):
                by_owner[identity_of(pods[0])] += active
        return by_owner

    @cached_property
    def _replica_sets(self) -> dict[Workload, set[str]]:
        found = defaultdict(set)
        for owner, pods in self._active_pods.items():
            if owner.kind == "ReplicaSet":
                found[self.workloads.of(pods[0])].add(owner.name)
        for namespace in {deployment.namespace for deployment in found}:
            for each in self.objects.all("ReplicaSet", namespace):
                for parent in each.metadata.owner_references if each.spec.replicas else ():
                    found[Workload(namespace, parent.kind, parent.name)].add(each.metadata.name)
        return found
