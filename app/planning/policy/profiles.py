"""OpenShift's descheduler profiles, as presets of the policy model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from app.errors import Fault, InvalidInputError, ProfileConflictError, join_path
from app.kube import versions
from app.kube.selectors import EVERYTHING, selector_of
from app.planning.cluster.state import BASIC_RESOURCES
from app.planning.cluster.utilization import DEFAULT_THRESHOLDS, METRIC_RESOURCE
from app.planning.descheduler.policy import (
    ALL_NAMES,
    DEFAULT_PROTECTIONS,
    EvictionLimits,
    EvictorRules,
    NameFilter,
    OptionalProtection,
    Policy,
    Profile,
    ScopedArgs,
    StrategyArgs,
)
from app.planning.descheduler.strategies.duplicates import Duplicates, DuplicatesArgs
from app.planning.descheduler.strategies.lifecycle import (
    PodLifeTime,
    PodLifeTimeArgs,
    RestartsArgs,
    TooManyRestarts,
)
from app.planning.descheduler.strategies.low_utilization import (
    LowUtilization,
    LowUtilizationArgs,
    MetricsUtilization,
    NodeLimit,
    PrometheusQuery,
)
from app.planning.descheduler.strategies.placement import (
    REQUIRED,
    InterPodAntiAffinity,
    NodeAffinity,
    NodeAffinityArgs,
    NodeTaints,
    NodeTaintsArgs,
)
from app.planning.descheduler.strategies.topology_spread import SpreadArgs, SpreadViolations
from app.planning.descheduler.strategies.utilization import HighUtilization, HighUtilizationArgs

DEFAULT_PROFILE = "AffinityAndTaints"
LOW_THRESHOLDS = {"Low": (10, 30), "Medium": DEFAULT_THRESHOLDS, "High": (40, 70)}
HIGH_THRESHOLDS = {"Minimal": 10, "Modest": 20, "Moderate": 30}
# How far below and above the mean load a node counts as underused and overused.
DEVIATION_THRESHOLDS = {
    "Low": (10, 10),
    "Medium": (20, 20),
    "High": (30, 30),
    "AsymmetricLow": (0, 10),
    "AsymmetricMedium": (0, 20),
    "AsymmetricHigh": (0, 30),
}
DEFAULT_LOW_THRESHOLDS, DEFAULT_DEVIATION = "Medium", "AsymmetricLow"
MOST_RESTARTS = 100  # like the thresholds, as OpenShift documents it

KUBEVIRT = "KubeVirtRelieveAndMigrate"
_KUBEVIRT_LIMITS = {"total": 5, "node": 2}  # the operator's, after KubeVirt's limits on parallel migrations
_KUBEVIRT_NODES = selector_of({"kubevirt.io/schedulable": "true"})
_BY_CPU, _BY_CPU_AND_MEMORY = "PrometheusCPUCombined", "PrometheusCPUMemoryCombinedProfile"

_CPU_PRESSURE = "rate(node_pressure_cpu_waiting_seconds_total[1m])"
# The query that the operator runs for each devActualUtilizationProfile.
_QUERIES = {
    "PrometheusCPUUsage": "instance:node_cpu:rate:sum",
    "PrometheusCPUPSIPressure": _CPU_PRESSURE,
    "PrometheusCPUPSIPressureByUtilization": (
        f"avg by (instance) ({_CPU_PRESSURE}) and "
        '(1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[1m]))) > 0.7 '
        f"or avg by (instance) ({_CPU_PRESSURE}) * 0"
    ),
    "PrometheusMemoryPSIPressure": "rate(node_pressure_memory_waiting_seconds_total[1m])",
    "PrometheusIOPSIPressure": "rate(node_pressure_io_waiting_seconds_total[1m])",
    _BY_CPU: "descheduler:combined_utilization_and_pressure:avg1m",
    _BY_CPU_AND_MEMORY: "descheduler:node:linear_amplified_ideal_point_positive_distance:k3:avg1m",
}

DESCRIPTIONS = {
    "AffinityAndTaints": "Evicts pods that break pod anti-affinity, node taints or required node affinity",
    "TopologyAndDuplicates": "Spreads pods by their DoNotSchedule constraints, and replicas over nodes",
    "SoftTopologyAndDuplicates": "Spreads pods by all their constraints, and replicas over nodes",
    "LifecycleAndUtilization": "Evicts old and restarting pods, and relieves overused nodes",
    "LongLifecycle": "Evicts restarting pods, and relieves overused nodes",
    "CompactAndScale": "Empties underused nodes, so that the cluster can shrink",
    "EvictPodsWithLocalStorage": "Lets the other profiles evict pods with emptyDir or hostPath volumes",
    "EvictPodsWithPVC": "Lets the other profiles evict pods with persistent volume claims",
    KUBEVIRT: "Moves virtual machines and pods off nodes whose measured load is above the mean",
}
OLDER_NAMES = {"DevPreviewLongLifecycle": "LongLifecycle", f"Dev{KUBEVIRT}": KUBEVIRT}
_DISABLES: dict[str, OptionalProtection] = {
    "EvictPodsWithLocalStorage": "PodsWithLocalStorage",
    "EvictPodsWithPVC": "PodsWithPVC",
}
_CONFLICTS = [
    {"TopologyAndDuplicates", "SoftTopologyAndDuplicates"},
    {"TopologyAndDuplicates", "CompactAndScale"},
    {"LifecycleAndUtilization", "LongLifecycle"},
    {"LifecycleAndUtilization", "CompactAndScale"},
    {"LongLifecycle", "CompactAndScale"},
    *({KUBEVIRT, other} for other in ("LifecycleAndUtilization", "LongLifecycle", "CompactAndScale")),
]


class Customizations(NamedTuple):
    pod_lifetime_seconds: int = 24 * 3600
    low_thresholds: str | None = None
    high_thresholds: str = "Modest"
    deviation_thresholds: str | None = None
    load_profile: str | None = None
    priority_threshold: int | None = None
    namespaces: NameFilter = ALL_NAMES
    version: int = versions.ASSUMED  # of Kubernetes, which tells that of OpenShift


def is_load_profile(name: str, version: int) -> bool:
    """Tell whether the operator of that version knows it."""
    if name == _BY_CPU_AND_MEMORY:
        return version >= versions.KUBEVIRT_LOAD_INCLUDES_MEMORY
    return name in _QUERIES or name.startswith("query:")


def conflicts_of(name: str) -> list[str]:
    return [other for other in DESCRIPTIONS if {name, other} in _CONFLICTS]


def strategies_of(
    name: str, custom: Customizations, node_limit: int | None = None
) -> tuple[tuple[str, StrategyArgs], ...]:
    compact = dict.fromkeys(BASIC_RESOURCES, float(HIGH_THRESHOLDS[custom.high_thresholds]))
    duplicates = (Duplicates.name, DuplicatesArgs())
    long_lifecycle = (
        (TooManyRestarts.name, RestartsArgs(MOST_RESTARTS + 1, including_init_containers=True)),
        (LowUtilization.name, _low_utilization(custom, node_limit)),
    )
    presets: dict[str, tuple[tuple[str, StrategyArgs], ...]] = {
        "AffinityAndTaints": (
            (InterPodAntiAffinity.name, ScopedArgs()),
            (NodeTaints.name, NodeTaintsArgs()),
            (NodeAffinity.name, NodeAffinityArgs((REQUIRED,))),
        ),
        "TopologyAndDuplicates": ((SpreadViolations.name, SpreadArgs(("DoNotSchedule",))), duplicates),
        "SoftTopologyAndDuplicates": (
            (SpreadViolations.name, SpreadArgs(("DoNotSchedule", "ScheduleAnyway"))),
            duplicates,
        ),
        "LifecycleAndUtilization": (
            (PodLifeTime.name, PodLifeTimeArgs(custom.pod_lifetime_seconds)),
            *long_lifecycle,
        ),
        "LongLifecycle": long_lifecycle,
        "CompactAndScale": ((HighUtilization.name, HighUtilizationArgs(thresholds=compact)),),
        KUBEVIRT: ((LowUtilization.name, _relieve_and_migrate(custom, node_limit)),),
    }
    return presets.get(name, ())


def _low_utilization(custom: Customizations, node_limit: int | None) -> LowUtilizationArgs:
    low, high = LOW_THRESHOLDS[custom.low_thresholds or DEFAULT_LOW_THRESHOLDS]
    if custom.load_profile:
        return _by_load(custom.load_profile, (low, high), node_limit, by_deviation=False)
    return LowUtilizationArgs(
        thresholds=dict.fromkeys(BASIC_RESOURCES, float(low)),
        target_thresholds=dict.fromkeys(BASIC_RESOURCES, float(high)),
    )


def _relieve_and_migrate(custom: Customizations, node_limit: int | None) -> LowUtilizationArgs:
    default = _BY_CPU_AND_MEMORY if is_load_profile(_BY_CPU_AND_MEMORY, custom.version) else _BY_CPU
    load_profile = custom.load_profile or default
    if custom.low_thresholds:
        return _by_load(load_profile, LOW_THRESHOLDS[custom.low_thresholds], node_limit, by_deviation=False)
    deviations = DEVIATION_THRESHOLDS[custom.deviation_thresholds or DEFAULT_DEVIATION]
    return _by_load(load_profile, deviations, node_limit, by_deviation=True)


def _by_load(
    load_profile: str, thresholds: tuple[int, int], node_limit: int | None, *, by_deviation: bool
) -> LowUtilizationArgs:
    low, high = ({METRIC_RESOURCE: float(each)} for each in thresholds)
    query = _QUERIES.get(load_profile, load_profile.removeprefix("query:"))
    return LowUtilizationArgs(
        thresholds=low,
        target_thresholds=high,
        use_deviation_thresholds=by_deviation,
        eviction_limits=NodeLimit(node_limit),
        metrics_utilization=MetricsUtilization(source="Prometheus", prometheus=PrometheusQuery(query)),
    )


def policy_of(names: Sequence[str], custom: Customizations, limits: Mapping[str, int], path: str) -> Policy:
    """`path` is that of the spec."""
    names = list(dict.fromkeys(names))
    _check_conflicts(names, custom, path)
    protections: set[OptionalProtection] = {*DEFAULT_PROTECTIONS, "PodsWithPVC"}
    rules = EvictorRules(
        protections=frozenset(protections - {_DISABLES[name] for name in names if name in _DISABLES}),
        priority_threshold=custom.priority_threshold,
        namespaces=custom.namespaces,
    )
    for_kubevirt = replace(
        rules, protections=DEFAULT_PROTECTIONS - {"PodsWithLocalStorage"}, obeys_no_eviction=True
    )
    caps = EvictionLimits(**{**(_KUBEVIRT_LIMITS if KUBEVIRT in names else {}), **limits})
    profiles = (
        Profile(name, for_kubevirt if name == KUBEVIRT else rules, strategies_of(name, custom, caps.node))
        for name in names
    )
    return Policy(tuple(profiles), caps, _KUBEVIRT_NODES if KUBEVIRT in names else EVERYTHING)


def _check_conflicts(names: Sequence[str], custom: Customizations, path: str) -> None:
    if conflicts := [pair for pair in combinations(names, 2) if set(pair) in _CONFLICTS]:
        place = join_path(path, "profiles")
        raise ProfileConflictError.of(
            [Fault(place, f"{a} conflicts with {b}; keep one of them") for a, b in conflicts]
        )
    if KUBEVIRT in names and custom.low_thresholds and custom.deviation_thresholds:
        raise InvalidInputError.at(
            join_path(path, "profileCustomizations"),
            "set devLowNodeUtilizationThresholds or devDeviationThresholds, not both",
        )
