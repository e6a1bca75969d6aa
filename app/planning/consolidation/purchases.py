"""Which nodes could be bought, and which of them are worth a place in the search."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator

import numpy as np

from app.planning.cluster.nodes import Floats, Mask
from app.planning.consolidation.bound.solver import Effort
from app.planning.consolidation.estimates import Estimates
from app.planning.consolidation.problem import NodeProblem, Question
from app.planning.consolidation.search import Search
from app.planning.simulation.actions import Move
from app.planning.simulation.new_nodes import copies_of, of_type
from app.planning.snapshot.model import ARCH, ZONE, Node

# An eviction for the sake of a purchase has to save this share of what the average pod costs. It leaves out
# swaps for a type that is a hair cheaper, and costs the benchmark's fleets next to nothing.
_LEAST_GAIN = 0.01
_EFFORT = Effort(branches=50, gap=0.005)
# The search may take a tenth more of a type than the ideal packing does, and so many other nodes besides.
_MORE, _ALTERNATIVES, _MOST_COPIES = 1.1, 48, 3


class Searches:
    """Search with and without purchases. `ranked` has the best first; its last buys nothing."""

    def __init__(self, question: Question, *, is_quick: bool = False) -> None:
        self.bounding = today = NodeProblem(question)
        buying, toll = None, 0.0
        if question.options.node_types:
            market = _Market(question, today)
            self.bounding, toll = market.problem, market.toll
            if shortlist := market.shortlist():
                buying = Search(shortlist, toll).run(is_quick=is_quick)
        removing = Search(today)
        if not buying or buying.saving <= today.bound:
            removing.run(is_quick=is_quick)
        self.ranked = [removing]
        if buying and buying.saving > removing.saving:
            worth_without = float(removing.saving) - toll * len(removing.drain.moved)
            if buying.worth(buying.nodes) > worth_without:
                self.ranked.insert(0, buying)


class _Market:
    """`problem` has one node for each type in each pool and zone that may buy it."""

    def __init__(self, question: Question, today: NodeProblem) -> None:
        self._question = question
        self.toll = _LEAST_GAIN * today.values.sum() / max(1, len(today.packing.pods))
        self._offers = list(self._find_offers(today))
        if len(self._offers) > (limits := question.snapshot.limits).max_added_nodes:
            what, cure = "The number of types times pools and zones", "offer fewer, or give a nodeSelector"
            raise limits.exceeded("max_added_nodes", what, cure, "nodeTypes")
        self.problem = self._with(self._offers, is_market=True)
        if unsafe := set(_unsafe(self.problem)):
            first = len(question.snapshot.nodes)
            self._offers = [each for node, each in enumerate(self._offers, first) if node not in unsafe]
            self.problem = self._with(self._offers, is_market=True)

    def shortlist(self) -> NodeProblem | None:
        """Return a problem with the nodes that an ideal packing would buy, and some to choose instead."""
        problem = self.problem
        if not self._offers:
            return None
        solver = problem.solver(problem.limits() + problem.likely_limits())
        worth = problem.values - self.toll * problem.packing.counts
        ideal = solver.maximize(worth, problem.candidates, _EFFORT).amounts
        bought = np.zeros(len(self._offers)) if ideal is None else 1 - ideal[problem.for_sale]
        counts, intake = self._in_every_zone(bought), Estimates(problem).intake[problem.for_sale]
        prices = problem.values[problem.for_sale]
        best_value = np.argsort(prices / intake.clip(1e-12), kind="stable")[:_ALTERNATIVES]
        counts[best_value] += min(_ALTERNATIVES // len(best_value), _MOST_COPIES)
        return self._with([each for each, n in zip(self._offers, counts, strict=True) for _ in range(int(n))])

    def _with(self, originals: list[Node], *, is_market: bool = False) -> NodeProblem:
        for_sale = list(copies_of(self._question.snapshot, originals))
        return NodeProblem(self._question, for_sale, is_market=is_market)

    def _in_every_zone(self, counts: Floats) -> Floats:
        """The solver may put all of a type into one zone, where the scheduler would rather have it spread."""
        alike = defaultdict(list)
        for place, offer in enumerate(self._offers):
            alike[offer.instance_type, offer.price, offer.taints, offer.is_spot].append(place)
        spread = np.zeros(len(counts))
        for places in alike.values():
            spread[places] = math.ceil(counts[places].sum() / len(places) * _MORE)
        return np.maximum(counts, spread)

    def _find_offers(self, today: NodeProblem) -> Iterator[Node]:
        for node in _one_of_each_pool(today):
            for kind in today.options.node_types:
                if kind.is_sold_for(node):
                    offer = of_type(self._question.snapshot, node, kind)
                    if _architecture(offer) == _architecture(node) and offer.is_spot <= node.is_spot:
                        yield offer


def _architecture(node: Node) -> str:
    return node.labels.get(ARCH, "amd64")


def _one_of_each_pool(today: NodeProblem) -> list[Node]:
    """Nodes are of one pool if nothing in the request tells them apart. Only a node that may go counts."""
    cluster, packing = today.simulation.cluster, today.packing
    may_go = np.array([_may_go(today, node) for node in range(len(today.nodes))], dtype=bool)
    in_use = np.unique(packing.pool[may_go[packing.node]])
    groups: list[Mask] = [*packing.pools[in_use], *(each.nodes for each in today.reserves.all)]
    memberships = np.array(groups, dtype=bool).reshape(-1, len(may_go)).T
    pools: dict[Hashable, Node] = {}
    for place in np.flatnonzero(may_go).tolist():
        node = today.nodes[place]
        daemons = frozenset(
            cluster.workloads.of(pod) for pod in cluster.residents[place] if pod.template.is_daemon
        )
        traits = node.labels.get(ZONE), node.taints, _architecture(node), node.is_spot, daemons
        sold = tuple(kind.is_sold_for(node) for kind in today.options.node_types)
        pools.setdefault((traits, sold, memberships[place].tobytes()), node)
    return list(pools.values())


def _may_go(today: NodeProblem, node: int) -> bool:
    """Tell whether only a lack of other nodes keeps this one."""
    reserved = today.reserves.blocker(node, today.simulation.leaving)
    return all(stay.lacks_room or stay.blocker == reserved for stay in today.stays[node])


def _unsafe(market: NodeProblem) -> Iterator[int]:
    """An empty node draws every pod that it suits, so none is bought on which one of them must not land."""
    packing, targets = market.packing, market.simulation.targets
    offered, seen = market.for_sale.copy(), set()
    for place in np.flatnonzero(market.candidates[packing.node]).tolist():
        pod, template = packing.pods[place], packing.templates[place]
        source = market.nodes[pod.node]
        if (kind := (template, source.is_spot, _architecture(source))) in seen:
            continue
        seen.add(kind)
        suited = packing.pools[packing.pool[place]]
        while blocker := targets.unsuitable(Move(pod, pod.node, np.flatnonzero(suited & offered), template)):
            node = market.simulation.cluster.nodes.index[str(blocker.parameters["node"])]
            offered[node] = False
            yield node
