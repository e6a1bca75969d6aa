"""Every strategy, under the name that users know it by."""

from typing import Any

from app.planning.strategies.anti_affinity import InterPodAntiAffinity
from app.planning.strategies.base import Strategy
from app.planning.strategies.duplicates import Duplicates
from app.planning.strategies.failed_pods import FailedPods
from app.planning.strategies.high_utilization import HighUtilization
from app.planning.strategies.low_utilization import LowUtilization
from app.planning.strategies.node_affinity import NodeAffinity
from app.planning.strategies.node_taints import NodeTaints
from app.planning.strategies.pod_lifetime import PodLifeTime
from app.planning.strategies.restarts import TooManyRestarts
from app.planning.strategies.topology_spread import TopologySpread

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
STRATEGIES = {strategy.name: strategy for strategy in _ALL}
