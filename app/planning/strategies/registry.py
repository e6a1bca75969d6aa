"""Every strategy, under the name that users know it by."""

from typing import Any

from app.planning.strategies.balance.duplicates import Duplicates
from app.planning.strategies.balance.high_utilization import HighUtilization
from app.planning.strategies.balance.low_utilization import LowUtilization
from app.planning.strategies.balance.topology_spread import TopologySpread
from app.planning.strategies.base import Strategy
from app.planning.strategies.deschedule.anti_affinity import InterPodAntiAffinity
from app.planning.strategies.deschedule.failed_pods import FailedPods
from app.planning.strategies.deschedule.node_affinity import NodeAffinity
from app.planning.strategies.deschedule.node_taints import NodeTaints
from app.planning.strategies.deschedule.pod_lifetime import PodLifeTime
from app.planning.strategies.deschedule.restarts import TooManyRestarts
from app.planning.strategies.safe.base import SafeStrategy
from app.planning.strategies.safe.compaction import Compaction
from app.planning.strategies.safe.duplicates import SafeDuplicates
from app.planning.strategies.safe.low_utilization import SafeLowUtilization
from app.planning.strategies.safe.node_rules import SafeNodeAffinity, SafeNodeTaints
from app.planning.strategies.safe.topology_spread import SafeTopologySpread

_ALL: tuple[type[Strategy[Any]], ...] = (
    InterPodAntiAffinity,
    NodeTaints,
    NodeAffinity,
    TopologySpread,
    Duplicates,
    PodLifeTime,
    TooManyRestarts,
    FailedPods,
    LowUtilization,
    HighUtilization,
)
_SAFE: tuple[type[SafeStrategy[Any]], ...] = (
    SafeNodeTaints,
    SafeNodeAffinity,
    SafeTopologySpread,
    SafeDuplicates,
    SafeLowUtilization,
    Compaction,
)
STRATEGIES = {strategy.name: strategy for strategy in _ALL}
SAFE_STRATEGIES = {strategy.name: strategy for strategy in _SAFE}
