"""Warnings about what a snapshot lacks, each with the command that would supply it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from app.errors import Notice
from app.kube.owners import TEMPLATE_HASH
from app.kube.quantity import format_duration
from app.planning.cluster.state import Cluster
from app.planning.snapshot.metrics import METRICS_COMMAND
from app.planning.snapshot.model import NOWHERE, Pod, Snapshot

FRESH_SECONDS = 3600
_ALL_NODES_SCORED_UP_TO = 100  # the scheduler's smallest sample
_NAMED = 3
_RESOURCES = {
    "Deployment": "deploy",
    "ReplicaSet": "rs",
    "StatefulSet": "sts",
    "DaemonSet": "ds",
    "ReplicationController": "rc",
    "Job": "jobs",
    "Namespace": "ns",
    "PriorityClass": "pc",
    "ServiceAccount": "sa",
    "ResourceQuota": "quota",
    "LimitRange": "limits",
    "ValidatingWebhookConfiguration": "validatingwebhookconfigurations",
    "MutatingWebhookConfiguration": "mutatingwebhookconfigurations",
    "CSINode": "csinodes",
}
_IN_EVERY_CLUSTER = {"Namespace", "PriorityClass", "ServiceAccount"}
_IN_SOME_CLUSTERS = {
    "ResourceQuota",
    "LimitRange",
    "ValidatingWebhookConfiguration",
    "MutatingWebhookConfiguration",
}


def some(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    rest = len(ordered) - _NAMED
    return ", ".join(ordered[:_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def naming(code: str, wording: str, names: Iterable[str], path: str | None = None) -> Notice:
    """`wording` has {} where the names go."""
    ordered = sorted(set(names))
    return Notice(code, wording.format(some(ordered)), path, tuple(ordered[:_NAMED]), len(ordered))


def missing(code: str, finding: str, resources: str) -> Notice:
    return Notice(code, f"{finding}. Add the output of: kubectl get {resources} -o json")


def snapshot_gaps(snapshot: Snapshot) -> Iterator[Notice]:
    if not snapshot.pods and "PodList" not in snapshot.empty_lists:
        yield missing("no_pods", "The snapshot has no pods", "pods -A")
    if not snapshot.budgets and "PodDisruptionBudgetList" not in snapshot.empty_lists:
        finding = (
            "The snapshot has no PodDisruptionBudgets, so the plan cannot honour any that the cluster has. "
            "If it has none, podplan snapshot records that"
        )
        yield missing("no_budgets", finding, "pdb -A")
    if absent := [pod.node_name for pod in snapshot.pods if pod.node_name and pod.node == NOWHERE]:
        finding = (
            f"Pods on nodes that are not in the snapshot take no part ({len(absent):,}, on {some(absent)})"
        )
        yield missing("absent_nodes", finding, "nodes")
    lacking = (node for node in snapshot.nodes if not {"cpu", "memory", "pods"} <= node.allocatable.keys())
    if names := [node.name for node in lacking if node.ready]:
        finding = f"status.allocatable lacks cpu, memory or pods on {some(names)}, so no pod fits there"
        yield missing("no_allocatable", finding, "nodes")


def stale_metrics(snapshot: Snapshot, now: datetime) -> Iterator[Notice]:
    ages = {
        each.metadata.name: age
        for each in snapshot.objects.all("NodeMetrics")
        if each.timestamp and (age := (now - each.timestamp).total_seconds()) > FRESH_SECONDS
    }
    if ages:
        finding = f"The usage of {some(ages)} was measured {format_duration(min(ages.values()))} ago or more"
        yield Notice("stale_metrics", f"{finding}. Measure it again with: {METRICS_COMMAND}")


def forecast_gaps(cluster: Cluster, evicted: Iterable[Pod], unverified: list[Pod]) -> Iterator[Notice]:
    """`unverified` are the pods that a safe plan leaves because their forecast is in doubt."""
    snapshot = cluster.snapshot
    moved = [pod for pod in evicted if not pod.finished]
    concerned = moved + unverified
    if kinds := _absent_kinds(snapshot, concerned):
        finding = (
            f"The snapshot has no {', '.join(kinds)}. If the cluster has any, they may change or stop a "
            "replacement; podplan snapshot collects them"
        )
        yield missing("absent_kinds", finding, ",".join(_RESOURCES[kind] for kind in kinds) + " -A")
    if unseen := [pod.key for pod in concerned if snapshot.unseen_claim(pod.template)]:
        finding = f"The volumes of {some(unseen)} are not in the snapshot, so where they can run is not known"
        yield missing("no_volumes", finding, "pvc,pv -A")
    terms = (term for each in cluster.pods.replicas for term in (*each.affinity, *each.anti_affinity))
    if moved and not snapshot.namespace_labels and any(term.namespace_selector for term in terms):
        yield missing("no_namespaces", "Pod affinity selects namespaces by their labels", "namespaces")
    if moved and cluster.nodes.count > _ALL_NODES_SCORED_UP_TO:
        yield Notice(
            "sampled_scoring",
            f"Forecasts score every node. Above {_ALL_NODES_SCORED_UP_TO} nodes the scheduler scores only a "
            "sample, unless percentageOfNodesToScore is 100, so a pod may land on another node that fits",
        )


def _absent_kinds(snapshot: Snapshot, pods: list[Pod]) -> list[str]:
    """Return the kinds that would make the forecasts for these pods surer."""
    if not pods:
        return []
    templates = {pod.template for pod in pods}
    wanted = {template.owner.kind for template in templates if template.owner} | _IN_EVERY_CLUSTER
    if any(TEMPLATE_HASH in template.labels for template in templates):
        wanted.add("Deployment")
    if any(template.claims for template in templates):
        wanted.add("CSINode")
    # A kind that a cluster may lack is only missed in a snapshot that is evidently partial.
    if not all(kind in snapshot.objects for kind in _IN_EVERY_CLUSTER):
        wanted |= _IN_SOME_CLUSTERS
    return [kind for kind in _RESOURCES if kind in wanted and kind not in snapshot.objects]
