"""OpenShift's descheduler profiles, as presets of the policy model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from app.errors import Fault, ProfileConflictError
from app.planning.cluster.state import BASIC_RESOURCES
from app.planning.policy.model import (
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
from app.planning.strategies.anti_affinity import InterPodAntiAffinity
from app.planning.strategies.duplicates import Duplicates, DuplicatesArgs
from app.planning.strategies.high_utilization import HighUtilization, HighUtilizationArgs
from app.planning.strategies.low_utilization import LowUtilization, LowUtilizationArgs
from app.planning.strategies.node_affinity import REQUIRED, NodeAffinity, NodeAffinityArgs
from app.planning.strategies.node_taints import NodeTaints, NodeTaintsArgs
from app.planning.strategies.pod_lifetime import PodLifeTime, PodLifeTimeArgs
from app.planning.strategies.restarts import RestartsArgs, TooManyRestarts
from app.planning.strategies.topology_spread import SpreadArgs, TopologySpread

DEFAULT_PROFILE = "AffinityAndTaints"
LOW_THRESHOLDS = {"Low": (10, 30), "Medium": (20, 50), "High": (40, 70)}
HIGH_THRESHOLDS = {"Minimal": 10, "Modest": 20, "Moderate": 30}
MOST_RESTARTS = 100

DESCRIPTIONS = {
    "AffinityAndTaints": "Evicts pods that break pod anti-affinity, node taints or required node affinity",
    "TopologyAndDuplicates": "Spreads pods by their DoNotSchedule constraints, and replicas over nodes",
    "SoftTopologyAndDuplicates": "Spreads pods by all their constraints, and replicas over nodes",
    "LifecycleAndUtilization": "Evicts old and restarting pods, and relieves overused nodes",
    "LongLifecycle": "Evicts restarting pods, and relieves overused nodes",
    "CompactAndScale": "Empties underused nodes, so that the cluster can shrink",
    "EvictPodsWithLocalStorage": "Lets the other profiles evict pods with emptyDir or hostPath volumes",
    "EvictPodsWithPVC": "Lets the other profiles evict pods with persistent volume claims",
}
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
]


@dataclass(frozen=True, slots=True)
class Customizations:
    pod_lifetime_seconds: int = 24 * 3600
    low_thresholds: str = "Medium"
    high_thresholds: str = "Modest"
    priority_threshold: int | None = None
    namespaces: NameFilter = ALL_NAMES


def conflicts_of(name: str) -> list[str]:
    return [other for other in DESCRIPTIONS if {name, other} in _CONFLICTS]


def strategies_of(name: str, custom: Customizations) -> tuple[tuple[str, StrategyArgs], ...]:
    low, high = (
        dict.fromkeys(BASIC_RESOURCES, float(each)) for each in LOW_THRESHOLDS[custom.low_thresholds]
    )
    compact = dict.fromkeys(BASIC_RESOURCES, float(HIGH_THRESHOLDS[custom.high_thresholds]))
    duplicates = (Duplicates.name, DuplicatesArgs())
    long_lifecycle = (
        (TooManyRestarts.name, RestartsArgs(MOST_RESTARTS + 1, including_init_containers=True)),
        (LowUtilization.name, LowUtilizationArgs(thresholds=low, target_thresholds=high)),
    )
    presets: dict[str, tuple[tuple[str, StrategyArgs], ...]] = {
        "AffinityAndTaints": (
            (InterPodAntiAffinity.name, ScopedArgs()),
            (NodeTaints.name, NodeTaintsArgs()),
            (NodeAffinity.name, NodeAffinityArgs((REQUIRED,))),
        ),
        "TopologyAndDuplicates": ((TopologySpread.name, SpreadArgs(("DoNotSchedule",))), duplicates),
        "SoftTopologyAndDuplicates": (
            (TopologySpread.name, SpreadArgs(("DoNotSchedule", "ScheduleAnyway"))),
            duplicates,
        ),
        "LifecycleAndUtilization": (
            (PodLifeTime.name, PodLifeTimeArgs(custom.pod_lifetime_seconds)),
            *long_lifecycle,
        ),
        "LongLifecycle": long_lifecycle,
        "CompactAndScale": ((HighUtilization.name, HighUtilizationArgs(thresholds=compact)),),
    }
    return presets.get(name, ())


def policy_of(names: Sequence[str], custom: Customizations, limits: EvictionLimits, path: str) -> Policy:
    names = list(dict.fromkeys(names))
    if conflicts := [pair for pair in combinations(names, 2) if set(pair) in _CONFLICTS]:
        raise ProfileConflictError.of(
            [Fault(path, f"{a} conflicts with {b}; keep one of them") for a, b in conflicts]
        )
    protections: set[OptionalProtection] = {*DEFAULT_PROTECTIONS, "PodsWithPVC"}
    rules = EvictorRules(
        protections=frozenset(protections - {_DISABLES[name] for name in names if name in _DISABLES}),
        priority_threshold=custom.priority_threshold,
        namespaces=custom.namespaces,
    )
    return Policy(tuple(Profile(name, rules, strategies_of(name, custom)) for name in names), limits)
