"""The nodes as columns, so that a question is answered for all of them at once."""

from collections.abc import Iterable, MutableSequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from app.kube.selectors import NodeTerm, Requirement, Selector
from app.kube.taints import Toleration, untolerated
from app.planning.cluster.taints import TaintIndex
from app.planning.snapshot.model import LARGEST_AMOUNT, Demand, Node, NodeRules, Template

Mask = NDArray[np.bool_]
Indexes = NDArray[np.intp]
Floats = NDArray[np.float64]
Points = NDArray[np.int16]  # a score for each of some nodes
Among = int | Indexes | slice
ALL: Among = slice(None)
Tolerations = tuple[Toleration, ...]

_REMEMBERED = 2048  # answers of each sort: bounds the memory when every pod has rules of its own
_SAMPLE = 24  # nodes: among three equal zones, a sample misses one about once in 5,000 times


class Domains(NamedTuple):
    """The nodes grouped by one label. Domain 0 holds those that lack it."""

    of_node: Indexes
    names: list[str | None]
    labelled: Mask
    is_complete: bool  # every node has the label
    of_place: Indexes  # `of_node` with a last 0, so that NOWHERE is in domain 0 too

    def counting(self, nodes: Mask) -> Indexes:
        """Return `of_place` with every other node in domain 0."""
        return np.append(self.of_node * nodes, 0)

    def split(self) -> "Domains":
        """Return a domain of its own for each node that has the label."""
        of_place = np.append(self.labelled * np.arange(1, len(self.of_place)), 0)
        names = [None, *(self.names[domain] for domain in self.of_node.tolist())]
        return self._replace(of_node=of_place[:-1], of_place=of_place, names=names)

    def count_among(self, nodes: Indexes) -> int:
        """Count the domains that these nodes are in."""
        # There are usually a few zones, and a sample of the nodes then has them all.
        sample, most = nodes[:: len(nodes) // _SAMPLE + 1], len(self.names) - self.is_complete
        if len(set(self.of_node.take(sample).tolist())) == most:
            return most
        return int(np.count_nonzero(np.bincount(self.of_node.take(nodes))))

    def having(self, nodes: Mask) -> Mask:
        """Return the domains that have one of these nodes."""
        found = np.zeros(len(self.names), dtype=bool)
        found[self.of_node[nodes]] = True
        return found


class NodeTable:
    """All that stays the same through a plan. The arrays that it returns are shared: do not change them."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.count = len(nodes)
        self.index = {node.name: place for place, node in enumerate(nodes)}
        self.everywhere: Mask = np.ones(self.count, dtype=bool)
        self.ready: Mask = np.array([node.ready for node in nodes], dtype=bool)
        self.cordoned: Mask = np.array([node.cordoned for node in nodes], dtype=bool)
        self.are_new: Mask = np.array([bool(node.like) for node in nodes], dtype=bool)
        self._hard, self._soft = TaintIndex(nodes, soft=False), TaintIndex(nodes, soft=True)
        self._due = [(place, node.due_taints) for place, node in enumerate(nodes) if node.due_taints]
        remember = lru_cache(_REMEMBERED)
        self.allocatable = remember(self._allocatable)
        self.domains = remember(self._domains)
        self.matches_requirement = remember(self._matches_requirement)
        self.matches_affinity = remember(self._matches_affinity)
        self.declaring = remember(self._declaring)
        self.preference = remember(self._preference)
        self.tolerates_taints = remember(self._tolerates_taints)
        self.passes_taint_filter = remember(self._passes_taint_filter)

    def selected(self, selector: Selector) -> Mask:
        mask = self.everywhere
        for requirement in selector:
            mask = mask & self.matches_requirement(requirement)
        return mask

    def percent_of_allocatable(self, resource: str, amounts: Floats, nodes: Among = ALL) -> Floats:
        allocatable = self.allocatable(resource)[nodes]
        share = np.divide(amounts, allocatable, out=np.zeros(len(amounts)), where=allocatable > 0)
        percent: Floats = share * 100
        return percent

    def eligible(self, template: Template) -> Mask:
        """Nodes that meet the pod's node rules and whose taints it tolerates, with or without room."""
        return self.matches_affinity(template.node_rules) & self.tolerates_taints(template.tolerations)

    def large_enough(self, demand: Demand) -> Mask:
        """Nodes that would have room for the pod if they were empty."""
        mask = self.everywhere
        for resource, amount in demand.requests.items():
            mask = mask & (self.allocatable(resource) >= amount)
        return mask

    def tolerates_every_taint(self, tolerations: Tolerations) -> Mask:
        """Nodes whose taints are all tolerated, the PreferNoSchedule ones too."""
        mask: Mask = self.tolerates_taints(tolerations) & (self.soft_taints(tolerations) == 0)
        return mask

    def soft_taints(self, tolerations: Tolerations) -> Indexes:
        """How many PreferNoSchedule taints each node has against the pod."""
        return self._soft.count_untolerated(tolerations)

    def matching_any(self, terms: Iterable[NodeTerm]) -> Mask:
        mask = ~self.everywhere
        for term in terms:
            if term.labels or term.name:
                mask |= self.selected(term.labels) & self._named(term.name)
        return mask

    def _allocatable(self, resource: str) -> Floats:
        return np.array(
            [min(node.allocatable.get(resource, 0), LARGEST_AMOUNT) for node in self.nodes], dtype=float
        )

    def _domains(self, key: str) -> Domains:
        values = [node.labels.get(key) for node in self.nodes]
        names: list[str | None] = [None, *sorted({value for value in values if value is not None})]
        numbers = {name: number for number, name in enumerate(names)}
        of_place = np.array([*(numbers[value] for value in values), 0], dtype=np.intp)
        of_node = of_place[:-1]
        return Domains(of_node, names, of_node > 0, bool(of_node.all()), of_place)

    def _matches_requirement(self, requirement: Requirement) -> Mask:
        domains = self.domains(requirement.key)
        return np.array([requirement.accepts(name) for name in domains.names], dtype=bool)[domains.of_node]

    def _named(self, selector: Selector) -> Mask:
        mask = self.everywhere
        for requirement in selector:
            listed = ~self.everywhere
            listed[[self.index[name] for name in requirement.values if name in self.index]] = True
            mask = mask & (listed if requirement.operator == "In" else ~listed)
        return mask

    def _matches_affinity(self, rules: NodeRules) -> Mask:
        """Nodes that meet the node selector and the required affinity."""
        mask = self.selected(rules.selector)
        return mask if rules.required is None else mask & self.matching_any(rules.required)

    def _preference(self, rules: NodeRules) -> Indexes:
        weights = np.zeros(self.count, dtype=np.intp)
        for weight, term in rules.preferred:
            weights += weight * self.matching_any([term])
        return weights

    def _tolerates_taints(self, tolerations: Tolerations) -> Mask:
        """Nodes whose NoSchedule and NoExecute taints are all tolerated."""
        mask: Mask = self._hard.count_untolerated(tolerations) == 0
        return mask

    def _passes_taint_filter(self, tolerations: Tolerations) -> Mask:
        """The scheduler's view, in which a node already has the taints that its conditions call for."""
        mask = self.tolerates_taints(tolerations).copy()
        mask[[place for place, taints in self._due if untolerated(taints, tolerations)]] = False
        return mask

    def _declaring(self, feature: str) -> Mask:
        return np.array([feature in node.declared_features for node in self.nodes], dtype=bool)


def highest(values: Indexes | Points) -> int:
    """`argmax` is more than twice as fast as `max` on arrays of this size."""
    return values.item(values.argmax())


def lowest(values: Indexes) -> int:
    return values.item(values.argmin())


def cells_of(column: NDArray[Any]) -> MutableSequence[Any]:
    """Return a view for one element at a time, which is several times as fast as indexing the array."""
    return cast(MutableSequence[Any], column.data)
