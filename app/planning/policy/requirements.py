"""Check that a snapshot holds what a policy refers to: its measurements and its namespaces."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from app.errors import InvalidInputError, Notice, shown, suggestion
from app.kube.owners import is_system_namespace
from app.kube.quantity import format_duration
from app.planning.descheduler.policy import Policy
from app.planning.descheduler.strategies.lifecycle import PodLifeTimeArgs
from app.planning.descheduler.strategies.low_utilization import LowUtilizationArgs, MetricsUtilization
from app.planning.report.gaps import FRESH_SECONDS, missing
from app.planning.snapshot.metrics import METRICS_COMMAND, NODE_LOAD
from app.planning.snapshot.model import Snapshot

MIGRATION_PLUGIN = "KubevirtMigrationAware"
_MOST_WARNINGS = 20  # a screenful; each one searches all namespaces for a suggestion


def check_policy(policy: Policy, snapshot: Snapshot, now: datetime) -> None:
    for profile in policy.profiles:
        for _, args in profile.strategies:
            if isinstance(args, LowUtilizationArgs) and args.metrics_utilization.is_set:
                _check_measurements(profile.name, args.metrics_utilization, snapshot)
    snapshot.notices += _unknown_namespaces(policy, snapshot)
    snapshot.notices += _gaps(policy, snapshot, now)


def no_migration_history(settings: Sequence[str] = ()) -> Notice:
    return Notice(
        "setting_not_honoured",
        f"A snapshot holds no history of migrations, so the plan takes no account of "
        f"{', '.join([MIGRATION_PLUGIN, *settings])}. It may name a VM that is migrating, or has just moved",
    )


def _check_measurements(profile: str, metrics: MetricsUtilization, snapshot: Snapshot) -> None:
    names = {node.name for node in snapshot.nodes}
    if not metrics.from_prometheus:
        if names.isdisjoint(each.metadata.name for each in snapshot.objects.all("NodeMetrics")):
            raise InvalidInputError.at(
                "snapshot",
                f"the profile {profile} has metricsUtilization, and the snapshot has no NodeMetrics for its "
                f"nodes; take it with podplan snapshot, or add the output of: {METRICS_COMMAND}",
            )
    elif snapshot.node_load is None:
        query = f"the query {shown(metrics.prometheus.query, 400)}" if metrics.prometheus.query else "a query"
        raise InvalidInputError.at(
            NODE_LOAD,
            f"the profile {profile} goes by measured load; give Prometheus's reply to {query}. "
            "Get it with: curl PROMETHEUS_URL/api/v1/query --data-urlencode query=QUERY",
        )
    elif names.isdisjoint(snapshot.node_load):
        raise InvalidInputError.at(
            NODE_LOAD,
            "no sample's instance label is the name of a node in the snapshot; "
            "make the query give a sample for each node, with label_replace if need be",
        )


def _unknown_namespaces(policy: Policy, snapshot: Snapshot) -> Iterator[Notice]:
    filters = [profile.rules.namespaces for profile in policy.profiles]
    filters += [args.scope()[0] for profile in policy.profiles for _, args in profile.strategies]
    included = {name for each in filters for name in each.include}
    # System namespaces are protected in any case, and the operator lists them all in its policies.
    excluded = {name for each in filters for name in each.exclude if not is_system_namespace(name)}
    return unknown_namespaces(snapshot, included | excluded)


def unknown_namespaces(snapshot: Snapshot, chosen: set[str]) -> Iterator[Notice]:
    if not chosen:
        return
    known = {pod.template.namespace for pod in snapshot.pods} | snapshot.namespace_labels.keys()
    unknown = sorted(chosen - known)
    for name in unknown[:_MOST_WARNINGS]:
        hint = suggestion(name, known)
        message = f"The chosen namespace {shown(name)} matches nothing in the snapshot"
        yield Notice("namespace_not_found", f"{message}; {hint}" if hint.endswith("?") else message)


def _gaps(policy: Policy, snapshot: Snapshot, now: datetime) -> Iterator[Notice]:
    if not snapshot.namespace_labels and any(profile.rules.namespace_selector for profile in policy.profiles):
        yield missing("no_namespaces", "namespaceLabelSelector needs the namespaces' labels", "namespaces")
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
    if (now - youngest).total_seconds() > min(lifetimes) and silence > FRESH_SECONDS:
        yield Notice(
            "stale_snapshot",
            f"Every pod looks expired, and the snapshot ends {format_duration(silence)} before now. "
            f"Set now={stamp}, or take a new snapshot with: kubectl get nodes,pods,pdb -A -o json",
        )
    elif silence < -FRESH_SECONDS:
        message = f"The snapshot reaches to {stamp}, after now, so pods look too young"
        yield Notice("future_snapshot", message, "now")
