"""Live pods, and the wait for the replacement of an evicted one."""
# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from app.cli.apply.session import ApplySession
from app.cli.cluster.client import ClusterClient, Json, api_path
from app.kube.wire import Metadata, OwnerReference, V1Pod
from app.planning.report.reply import Eviction

_OWNERS = {
    "ReplicaSet": ("replicasets", "apps/v1"),
    "StatefulSet": ("statefulsets", "apps/v1"),
    "DaemonSet": ("daemonsets", "apps/v1"),
    "ReplicationController": ("replicationcontrollers", "v1"),
}
_UNSURE_OUTCOMES = ("pending", "gone", "unknown")


class _AnnotatedMetadata(Metadata):
    annotations: dict[str, str] = {}  # type: ignore[assignment]


class LivePod(V1Pod):
    metadata: _AnnotatedMetadata

    def __str__(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def path(self) -> str:
        return api_path("pods", self.metadata.namespace, self.metadata.name)

    @property
    def controller(self) -> OwnerReference | None:
        return next((each for each in self.metadata.owner_references if each.controller), None)

    @property
    def is_terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def has_finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def is_ready(self) -> bool:
        """A replacement that has done its job counts too."""
        ready = any(each.type == "Ready" and each.holds for each in self.status.conditions)
        return ready or self.status.phase == "Succeeded"

    def unavailable(self, min_ready_seconds: int) -> str | None:
        """Say why its controller does not yet count it as available, if so."""
        if not self.is_ready:
            return f"{self} is not ready"
        since = next(
            (each.last_transition_time for each in self.status.conditions if each.type == "Ready"), None
        )
        if not min_ready_seconds or (
            since and datetime.now(UTC) - since >= timedelta(seconds=min_ready_seconds)
        ):
            return None
        return f"{self} has not yet been ready for {min_ready_seconds} seconds (minReadySeconds)"

    @property
    def holds_its_node(self) -> bool:
        is_daemon = self.controller is not None and self.controller.kind == "DaemonSet"
        annotations = self.metadata.annotations
        is_marked = annotations.get("cluster-autoscaler.kubernetes.io/daemonset-pod") == "true"
        return not (
            self.has_finished or is_daemon or is_marked or "kubernetes.io/config.mirror" in annotations
        )

    def is_replica_of(self, eviction: Eviction) -> bool:
        """Whether it has the same owner, and is neither failed nor on its way out."""
        owner = eviction.owner and (eviction.owner.kind, eviction.owner.name)
        is_owned = any((each.kind, each.name) == owner for each in self.metadata.owner_references)
        return is_owned and not (self.is_terminating or self.status.phase == "Failed")


def list_pods(client: ClusterClient, namespace: str = "", **query: str) -> list[LivePod]:
    pages = client.pages(api_path("pods", namespace), **query)
    return [msgspec.json.decode(item, type=LivePod) for page in pages for item in page.items]


def find_pod(client: ClusterClient, eviction: Eviction) -> LivePod | None:
    """A pod of the same name with another UID is the replacement."""
    named = list_pods(client, eviction.namespace, fieldSelector=f"metadata.name={eviction.name}")
    return next((each for each in named if each.metadata.uid == eviction.uid), None)


def replicas_of(client: ClusterClient, eviction: Eviction) -> list[LivePod]:
    return [pod for pod in list_pods(client, eviction.namespace) if pod.is_replica_of(eviction)]


def owner_spec(client: ClusterClient, eviction: Eviction) -> Json:
    """It is empty for an operator's own kind. A ReplicaSet has the minReadySeconds of its Deployment."""
    if not (owner := eviction.owner) or owner.kind not in _OWNERS:
        return {}
    plural, version = _OWNERS[owner.kind]
    path = api_path(plural, eviction.namespace, version=version)
    found = client.items(path, fieldSelector=f"metadata.name={owner.name}")
    return found[0]["spec"] if found else {}


def is_replaced(eviction: Eviction) -> bool:
    """Whether the plan counts on a replacement that runs."""
    return eviction.owner is not None and not (
        eviction.forecast and eviction.forecast.outcome in _UNSURE_OUTCOMES
    )


def still_terminating(client: ClusterClient, eviction: Eviction) -> str | None:
    return f"{pod} is still terminating" if (pod := find_pod(client, eviction)) else None


@dataclass
class AwaitedPod:
    """The pod of the same owner that was not there before the eviction."""

    session: ApplySession
    eviction: Eviction
    before: list[LivePod]
    min_ready_seconds: int
    pod: LivePod | None = None

    def not_scheduled(self) -> str | None:
        known, eviction = {each.metadata.uid for each in self.before}, self.eviction
        replicas = replicas_of(self.session.client, eviction)
        self.pod = next(
            (each for each in replicas if each.metadata.uid not in known and each.spec.node_name), None
        )
        if self.pod:
            return None
        return f"no replacement for {eviction.namespace}/{eviction.name} is scheduled"

    def unavailable(self) -> str | None:
        """If the replacement has itself been replaced, its workload has to be as ready as it was."""
        replicas = replicas_of(self.session.client, self.eviction)
        for each in replicas:
            if self.pod and each.metadata.uid == self.pod.metadata.uid:
                return each.unavailable(self.min_ready_seconds)
        available = sum(not each.unavailable(self.min_ready_seconds) for each in replicas)
        least = max(1, sum(each.is_ready for each in self.before))
        return None if available >= least else f"{self.pod} is not ready"


def unrecovered(client: ClusterClient, eviction: Eviction, taken: int) -> str | None:
    """For an owner that lost `taken` pods before this run looked. Its newest pods are their replacements."""
    replicas, spec = replicas_of(client, eviction), owner_spec(client, eviction)
    if len(replicas) < spec.get("replicas", 0):
        return f"{eviction.namespace}/{eviction.name} has not been replaced; see the namespace's events"
    replicas.sort(key=lambda pod: (str(pod.metadata.creation_timestamp), not pod.is_ready))
    reasons = (pod.unavailable(spec.get("minReadySeconds", 0)) for pod in replicas[-taken:])
    return next(filter(None, reasons), None)
