"""The nodes as columns, so that a question is answered for all of them at once."""

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from app.kube.selectors import NodeTerm, Requirement, Selector
from app.kube.taints import CORDON, NOT_READY, UNREACHABLE, Taint, Toleration, untolerated
from app.planning.snapshot.model import LARGEST_AMOUNT, Node, NodeRules, Template

Mask = NDArray[np.bool_]
Indexes = NDArray[np.intp]
Amounts = NDArray[np.float64]
Tolerations = tuple[Toleration, ...]
T = TypeVar("T", bound=Hashable)

_REMEMBERED = 2048  # answers of each sort: bounds the memory when every pod has rules of its own


class Domains(NamedTuple):
    """The nodes grouped by one label. Domain 0 holds those that lack it."""

    of_node: Indexes
    names: list[str | None]
    labelled: Mask

    def tally(self, occupied: Indexes, among: Mask) -> tuple[Indexes, Mask]:
        """Return how many pods each domain has on the nodes `among`, and which domains have such a node."""
        present = np.zeros(len(self.names), dtype=bool)
        present[self.of_node[among]] = True
        return np.bincount(self.of_node[occupied[among[occupied]]], minlength=len(present)), present


class NodeTable:
    """All that stays the same through a plan. The arrays that it returns are shared: do not change them."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.count = len(nodes)
        self.index = {node.name: place for place, node in enumerate(nodes)}
        self.everywhere: Mask = np.ones(self.count, dtype=bool)
        self.ready: Mask = np.array([node.ready for node in nodes], dtype=bool)
        self.cordoned: Mask = np.array([node.cordoned for node in nodes], dtype=bool)
        self._taint_set, self._taint_sets = _encode([node.taints for node in nodes])
        # The node controller taints a node that is not Ready; a snapshot may have been taken just before.
        self._untainted_yet: Mask = np.array(
            [not (node.ready or NOT_READY in node.taints or UNREACHABLE in node.taints) for node in nodes]
        )
        remember = lru_cache(_REMEMBERED)
        self.allocatable = remember(self._allocatable)
        self.domains = remember(self._domains)
        self.accepting = remember(self._accepting)
        self.suiting = remember(self._suiting)
        self.preference = remember(self._preference)
        self.tolerable = remember(self._tolerable)
        self.welcoming = remember(self._welcoming)
        self.soft_taints = remember(self._soft_taints)

    def selected(self, selector: Selector) -> Mask:
        mask = self.everywhere
        for requirement in selector:
            mask = mask & self.accepting(requirement)
        return mask

    def eligible(self, template: Template) -> Mask:
        """Nodes that meet the pod's node rules and whose taints it tolerates, with or without room."""
        return self.suiting(template.node_rules) & self.tolerable(template.tolerations)

    def matching_any(self, terms: Iterable[NodeTerm]) -> Mask:
        mask = ~self.everywhere
        for term in terms:
            if term.labels or term.name:
                mask |= self.selected(term.labels) & self._named(term.name)
        return mask

    def by_taints(self, measure: Callable[[tuple[Taint, ...]], int]) -> Indexes:
        """Measure each distinct set of taints once, and return the result for every node."""
        return np.array([measure(taints) for taints in self._taint_sets], dtype=np.intp)[self._taint_set]

    def _allocatable(self, resource: str) -> Amounts:
        return np.array(
            [min(node.allocatable.get(resource, 0), LARGEST_AMOUNT) for node in self.nodes], dtype=float
        )

    def _domains(self, key: str) -> Domains:
        values = [node.labels.get(key) for node in self.nodes]
        names: list[str | None] = [None, *sorted({value for value in values if value is not None})]
        numbers = {name: number for number, name in enumerate(names)}
        of_node = np.array([numbers[value] for value in values], dtype=np.intp)
        return Domains(of_node, names, of_node > 0)

    def _accepting(self, requirement: Requirement) -> Mask:
        domains = self.domains(requirement.key)
        return np.array([requirement.accepts(name) for name in domains.names], dtype=bool)[domains.of_node]

    def _named(self, selector: Selector) -> Mask:
        mask = self.everywhere
        for requirement in selector:
            listed = ~self.everywhere
            listed[[self.index[name] for name in requirement.values if name in self.index]] = True
            mask = mask & (listed if requirement.operator == "In" else ~listed)
        return mask

    def _suiting(self, rules: NodeRules) -> Mask:
        """Nodes that meet the node selector and the required affinity."""
        mask = self.selected(rules.selector)
        return mask if rules.required is None else mask & self.matching_any(rules.required)

    def _preference(self, rules: NodeRules) -> Amounts:
        weights = np.zeros(self.count)
        for weight, term in rules.preferred:
            weights += weight * self.matching_any([term])
        return weights

    def _tolerable(self, tolerations: Tolerations) -> Mask:
        """Nodes whose NoSchedule and NoExecute taints are all tolerated."""
        mask: Mask = (
            self.by_taints(
                lambda taints: sum(
                    each.effect != "PreferNoSchedule" for each in untolerated(taints, tolerations)
                )
            )
            == 0
        )
        return mask

    def _welcoming(self, tolerations: Tolerations) -> tuple[Mask, bool]:
        """The scheduler's view: nodes whose taints let the pod in, and whether it ignores cordons."""
        mask = self.tolerable(tolerations)
        if untolerated([NOT_READY], tolerations):
            mask = mask & ~self._untainted_yet
        return mask, not untolerated([CORDON], tolerations)

    def _soft_taints(self, tolerations: Tolerations) -> Amounts | None:
        """How many PreferNoSchedule taints each node has against the pod; None if no node has any."""
        counts = self.by_taints(
            lambda taints: sum(each.effect == "PreferNoSchedule" for each in untolerated(taints, tolerations))
        )
        return counts.astype(float) if counts.any() else None


def highest(values: Amounts) -> float:
    """`argmax` is more than twice as fast as `max` on arrays of this size."""
    return values.item(values.argmax())


def lowest(values: Amounts) -> float:
    return values.item(values.argmin())


def percent_of(values: Amounts, whole: float) -> Amounts:
    """Turn the values into whole percentages, rounded down, in place."""
    values *= 100
    values /= whole
    return np.floor(values, out=values)


def _encode(values: list[T]) -> tuple[Indexes, list[T]]:
    numbers: dict[T, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.intp), list(
        numbers
    )
