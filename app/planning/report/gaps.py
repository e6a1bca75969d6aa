"""Warnings about what a snapshot lacks, each with the command that would supply it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from app.errors import Notice
from app.kube.duration import format_duration
from app.planning.cluster.state import Cluster
from app.planning.policy.model import Policy
from app.planning.snapshot.model import NOWHERE, Pod, Snapshot
from app.planning.strategies.pod_lifetime import PodLifeTimeArgs

_FRESH_SECONDS = 3600
_ALL_NODES_SCORED_UP_TO = 100
_NAMED = 3


def some(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    rest = len(ordered) - _NAMED
    return ", ".join(ordered[:_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def _missing(code: str, finding: str, resources: str) -> Notice:
    return Notice(code, f"{finding}. Add the output of: kubectl get {resources} -o json")


def snapshot_gaps(snapshot: Snapshot) -> Iterator[Notice]:
    if not snapshot.pods:
        yield _missing("no_pods", "The snapshot has no pods", "pods -A")
    if not snapshot.budgets:
        finding = (
            "The snapshot has no PodDisruptionBudgets, so the plan cannot honour any that the cluster has"
        )
        yield _missing("no_budgets", finding, "pdb -A")
    if absent := [pod.node_name for pod in snapshot.pods if pod.node_name and pod.home == NOWHERE]:
        finding = (
            f"Pods on nodes that are not in the snapshot take no part ({len(absent):,}, on {some(absent)})"
        )
        yield _missing("absent_nodes", finding, "nodes")
    lacking = (node for node in snapshot.nodes if not {"cpu", "memory", "pods"} <= node.allocatable.keys())
    if names := [node.name for node in lacking if node.ready]:
        finding = f"status.allocatable lacks cpu, memory or pods on {some(names)}, so no pod fits there"
        yield _missing("no_allocatable", finding, "nodes")


def policy_gaps(snapshot: Snapshot, policy: Policy, now: datetime) -> Iterator[Notice]:
    if not snapshot.namespace_labels and any(profile.rules.namespace_selector for profile in policy.profiles):
        yield _missing("no_namespaces", "namespaceLabelSelector needs the namespaces' labels", "namespaces")
    lifetimes = [
        args.max_pod_life_time_seconds
        for profile in policy.profiles
        for _, args in profile.strategies
        if isinstance(args, PodLifeTimeArgs) and args.max_pod_life_time_seconds is not None
    ]
    youngest = max((pod.created for pod in snapshot.pods if pod.created), default=None) if lifetimes else None
    if youngest is None:
        return
    latest = max([youngest, *(node.heartbeat for node in snapshot.nodes if node.heartbeat)])
    silence = (now - latest).total_seconds()
    stamp = latest.isoformat().replace("+00:00", "Z")
    if (now - youngest).total_seconds() > min(lifetimes) and silence > _FRESH_SECONDS:
        yield Notice(
            "stale_snapshot",
            f"Every pod looks expired, and the snapshot ends {format_duration(silence)} before now. "
            f"Set now={stamp}, or take a new snapshot with: kubectl get nodes,pods,pdb -A -o json",
        )
    elif silence < -_FRESH_SECONDS:
        message = f"The snapshot reaches to {stamp}, after now, so pods look too young"
        yield Notice("future_snapshot", message, "now")


def forecast_gaps(cluster: Cluster, evicted: Iterable[Pod]) -> Iterator[Notice]:
    snapshot = cluster.snapshot
    moved = [pod for pod in evicted if not pod.finished]
    if unseen := [pod.key for pod in moved if snapshot.unseen_claim(pod.template)]:
        finding = (
            f"The volumes of {some(unseen)} are not in the snapshot, so forecasts assume that they can move"
        )
        yield _missing("no_volumes", finding, "pvc,pv -A")
    terms = (term for each in cluster.pods.replicas for term in (*each.affinity, *each.anti_affinity))
    if moved and not snapshot.namespace_labels and any(term.namespace_selector for term in terms):
        yield _missing("no_namespaces", "Pod affinity selects namespaces by their labels", "namespaces")
    if moved and cluster.nodes.count > _ALL_NODES_SCORED_UP_TO:
        yield Notice(
            "sampled_scoring",
            f"Forecasts score every node. Above {_ALL_NODES_SCORED_UP_TO} nodes the scheduler scores only a "
            "sample, unless percentageOfNodesToScore is 100, so a pod may land on another node that fits",
        )
