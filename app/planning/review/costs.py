"""What each pool costs and leaves idle, and what consolidation would save."""

from collections.abc import Iterator
from fractions import Fraction

from msgspec.structs import asdict

from app.catalogs.model import NVIDIA_GPU
from app.planning.cluster.measured import MEASURED_RESOURCES
from app.planning.cluster.state import Cluster
from app.planning.consolidation.reply import ConsolidationPlan
from app.planning.options import consents
from app.planning.policy.choice import excluded_by_operator
from app.planning.report.prices import NodePrices
from app.planning.report.reply import MonthlySaving
from app.planning.review.findings import request
from app.planning.review.options import ReviewOptions
from app.planning.review.reply import NodePool, SavingStep
from app.planning.snapshot.model import INSTANCE_TYPE, Node, Snapshot

# Providers' labels for a node's pool end in one of these, once hyphens are dropped.
_POOL_LABELS = ("nodegroup", "nodegroupname", "instancegroup", "pool", "poolname")
_ROLE = "node-role.kubernetes.io/"


class PoolCosts:
    def __init__(self, cluster: Cluster, prices: NodePrices) -> None:
        self._cluster, self._prices = cluster, prices
        members: dict[tuple[str, str], list[int]] = {}
        for place, node in enumerate(cluster.snapshot.nodes):
            if not node.is_virtual:  # its capacity is nominal, and is not paid for
                members.setdefault(pool_of(node), []).append(place)
        self.nodes = [cluster.snapshot.nodes[place] for places in members.values() for place in places]
        self._idle = Fraction(0)
        self.pools = [self._pool(*pool, members[pool]) for pool in sorted(members)]
        self.monthly: MonthlySaving | None = prices.cost(self.nodes)
        self.monthly_idle = self.monthly and prices.monthly(self._idle)

    def _pool(self, name: str, selector: str, places: list[int]) -> NodePool:
        cluster, prices, measured = self._cluster, self._prices, self._cluster.measured
        sizes = {
            each: cluster.nodes.allocatable(each)[places].sum() for each in (*MEASURED_RESOURCES, NVIDIA_GPU)
        }
        requested = {
            each: round(float(100 - 100 * cluster.free[each][places].sum() / size), 1)
            for each, size in sizes.items()
            if size
        }
        used = {
            each: round(float(100 * measured.at_start[each][places].sum() / sizes[each]), 1)
            for each in MEASURED_RESOURCES
            if measured and measured.has_metrics and sizes[each]
        }
        idle_share = round(max(0.0, 100 - max(requested.values(), default=0)), 1)
        nodes, idle_cost = [cluster.snapshot.nodes[place] for place in places], None
        if cost := prices.cost(nodes):
            idle = sum(filter(None, map(prices.hourly, nodes))) * Fraction(str(idle_share)) / 100
            self._idle, idle_cost = self._idle + idle, prices.monthly(idle).amount
        figures = len(places), requested, used or None, idle_share
        return NodePool(name, selector or None, *figures, cost.amount if cost else None, idle_cost)


def pool_of(node: Node) -> tuple[str, str]:
    """Return its name and selector. Without a pool's label, nodes go by their role, or else their type."""
    for key, value in sorted(node.labels.items()):
        if value and key.lower().replace("-", "").endswith(_POOL_LABELS):
            return value, f"{key}={value}"
    if roles := sorted(key for key in node.labels if key.startswith(_ROLE)):
        return roles[0].removeprefix(_ROLE), roles[0]
    if INSTANCE_TYPE in node.labels:
        return node.instance_type, f"{INSTANCE_TYPE}={node.instance_type}"
    return "other", ""


def saving_steps(plan: ConsolidationPlan, options: ReviewOptions, snapshot: Snapshot) -> Iterator[SavingStep]:
    defaults, summary = consents(ReviewOptions()), plan.summary
    if not excluded_by_operator(snapshot):  # otherwise an empty list is what lifts those exclusions
        defaults["excludedNamespaces"] = []
    asked = {name: each for name, each in consents(options).items() if each != defaults.get(name)}
    if options.node_prices:
        asked["nodePrices"] = {key: format(price, "f") for key, price in options.node_prices.items()}
    amount = summary.monthly_saving.amount if summary.monthly_saving else None
    figures = len(summary.nodes_freed), summary.evictions, summary.downtime
    yield SavingStep({}, None, [], amount, amount, *figures, request("/consolidation-plan", asked))
    for step in plan.remedies:
        asked = {name: each for name, each in (asked | step.options).items() if each is not None}
        yield SavingStep(**asdict(step), request=request("/consolidation-plan", asked))
