"""The groups of pods that scheduling rules count, kept up to date as pods are moved and replaced."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from app.kube.selectors import Selector
from app.planning.cluster.labels import Newcomers, PodIndex, SelectorIndex, indexes
from app.planning.cluster.nodes import Domains, Indexes
from app.planning.snapshot.model import Pod, PodTerm, Template

_LARGE = 256  # a group with more members keeps its counts by node; a smaller one is quick to count again
_MOST_DOMAIN_COUNTS = 16  # a bound on memory: 1 MB for one large group with 5,000 nodes
_NO_PODS: Indexes = np.zeros(0, dtype=np.intp)
_REQUIRED_WEIGHT = 1  # the scheduler's hardPodAffinityWeight


class PodGroup:
    """Finished pods are in no group."""

    __slots__ = ("_changes", "_members", "by_domain", "by_node", "counts_terminating", "selection")

    def __init__(self, members: Indexes = _NO_PODS, *, counts_terminating: bool = True) -> None:
        self._members = members  # may be shared, so it is replaced and never changed
        self._changes: dict[int, bool] = {}  # whether each pod has joined or left since
        self.counts_terminating = counts_terminating
        self.selection: tuple[tuple[str, Selector], ...] = ()  # its namespaces and labels, if it goes by them
        self.by_node: Indexes | None = None  # a large group keeps this up to date
        # Until its next move, a large group also keeps its counts for each `of_place`, by that array's id.
        self.by_domain: dict[int, tuple[Indexes, Indexes]] = {}

    @property
    def members(self) -> Indexes:
        while self._changes:
            (index, joins), members = self._changes.popitem(), self._members
            self._members = np.append(members, index) if joins else members[members != index]
        return self._members

    def extend(self, members: Iterable[int]) -> None:
        self._members = np.append(self.members, np.fromiter(members, dtype=np.intp))

    def change(self, index: int, *, joins: bool) -> None:
        """Put the work off, because a trial usually undoes the change before anything asks."""
        if self._changes.pop(index, None) is None:
            self._changes[index] = joins


class Carried(NamedTuple):
    """An affinity term, and the pods that have it."""

    term: PodTerm
    weight: int
    carriers: PodGroup


class PodGroups:
    def __init__(self, pods: PodIndex, location: Indexes, node_count: int) -> None:
        self._pods, self._location, self._node_count = pods, location, node_count
        self.repelling: SelectorIndex[Carried] = SelectorIndex(pods)
        self.requiring: SelectorIndex[Carried] = SelectorIndex(pods)
        self.preferring: SelectorIndex[Carried] = SelectorIndex(pods)
        self.listening: dict[tuple[str, int], dict[str, PodGroup]] = defaultdict(
            lambda: defaultdict(PodGroup)
        )
        self.claiming: dict[tuple[str, str], PodGroup] = defaultdict(PodGroup)
        self.of_term = cache(self._of_term)
        self.of_spread = cache(self._of_spread)
        self._carriers = cache(self._new_carriers)
        self._by_spec = cache(self._find_by_spec)
        self._by_labels: SelectorIndex[PodGroup] = SelectorIndex(pods)
        self._large_by_labels: SelectorIndex[PodGroup] = SelectorIndex(pods)
        self._large_by_index: dict[int, list[PodGroup]] = {}
        self._has_large = False
        self._is_replaced = np.zeros(len(location), dtype=bool)
        self._newcomers = Newcomers(pods)
        members: dict[PodGroup, list[int]] = defaultdict(list)
        for template, replicas in pods.replicas.items():
            for group in self._by_spec(template):
                members[group] += [pod.index for pod in replicas if not pod.finished]
        for group, found in members.items():
            group.extend(found)

    def count_by_node(self, group: PodGroup) -> Indexes:
        """Return how many of the group's pods each node has. Do not change the array."""
        if group.by_node is not None:
            return group.by_node
        nodes = self._location[group.members]
        counts = np.bincount(nodes + 1, minlength=self._node_count + 1)[1:]  # without NOWHERE
        if len(nodes) > _LARGE:
            group.by_node, self._has_large = counts, True
            for namespace, selector in group.selection:
                self._large_by_labels.add(namespace, selector, group)
        return counts

    def count_by_domain(self, group: PodGroup, domains: Domains, of_place: Indexes | None = None) -> Indexes:
        """Return how many of the group's pods each domain but 0 has. `of_place` can leave nodes out.

        Do not change the array.
        """
        of_place = domains.of_place if of_place is None else of_place
        if kept := group.by_domain.get(id(of_place)):
            return kept[0]
        if group.by_node is None and len(group.members) <= _LARGE:
            counts = np.bincount(of_place.take(self._location.take(group.members)), None, len(domains.names))
        else:
            counts = np.bincount(of_place[:-1], self.count_by_node(group), len(domains.names)).astype(np.intp)
            if len(group.by_domain) < _MOST_DOMAIN_COUNTS:
                group.by_domain[id(of_place)] = counts, of_place
        counts[0] = 0
        return counts

    def occupied(self, group: PodGroup) -> tuple[Indexes, Indexes | None]:
        """Return the place of each pod, NOWHERE too. A large group gives its nodes, with their counts."""
        if group.by_node is None and len(members := group.members) <= _LARGE:
            return self._location.take(members), None
        by_node = self.count_by_node(group)
        nodes = by_node.nonzero()[0]
        return nodes, by_node.take(nodes)

    def of_pods(self, pods: list[Pod]) -> PodGroup:
        """Return a group of these pods, in which any replacement takes its pod's place."""
        group = PodGroup(indexes(pods))
        for pod in pods if len(pods) > _LARGE else ():
            self._large_by_index.setdefault(pod.index, []).append(group)
        return group

    def containing(self, template: Template) -> list[PodGroup]:
        """Return the template's groups, of those that have been asked for so far."""
        return self._by_spec(template) + self._by_labels.matching(template)

    def counts(self, group: PodGroup, pod: Pod) -> bool:
        return (group.counts_terminating or not pod.terminating) and group in self.containing(pod.template)

    def count(self, pod: Pod, node: int, change: int) -> None:
        """Note that a pod has come to a node, or has left it."""
        if not self._has_large:
            return
        groups = self._by_spec(pod.template) + self._large_by_labels.matching(pod.template)
        for group in (*groups, *self._large_by_index.get(pod.index, ())):
            if group.by_node is not None and (group.counts_terminating or not pod.terminating):
                group.by_node[node] += change
                group.by_domain.clear()

    def exchange(self, old: Pod, new: Pod, original: Pod) -> None:
        """Give the index of `original` to a pod with another template."""
        index = original.index
        before, after = set(self.containing(old.template)), set(self.containing(new.template))
        for group in before - after:
            group.change(index, joins=False)
        for group in after - before:
            group.change(index, joins=True)
        self._newcomers.discard(old.template, index)
        self._is_replaced[index] = new.template is not original.template
        if self._is_replaced[index]:
            self._newcomers.add(new.template, index)

    def add(self, pods: list[Pod], location: Indexes) -> None:
        """Take in pods with new indexes, which are on no node."""
        self._location = location
        self._is_replaced = np.append(self._is_replaced, np.zeros(len(pods), dtype=bool))
        members: dict[PodGroup, list[int]] = defaultdict(list)
        for pod in pods:
            self._newcomers.add(pod.template, pod.index)
            for group in self.containing(pod.template):
                members[group].append(pod.index)
        for group, found in members.items():
            group.extend(found)

    def _of_term(self, term: PodTerm) -> PodGroup:
        group = PodGroup(self._not_replaced(self._pods.term_members(term)))
        return self._select(group, self._pods.namespaces_of(term), term.selector)

    def _of_spread(self, namespace: str, selector: Selector) -> PodGroup:
        members = self._not_replaced(self._pods.spread_members(namespace, selector))
        return self._select(PodGroup(members, counts_terminating=False), [namespace], selector)

    def _not_replaced(self, members: Indexes) -> Indexes:
        return members[~self._is_replaced[members]] if self._newcomers else members

    def _select(self, group: PodGroup, namespaces: Iterable[str], selector: Selector) -> PodGroup:
        """Bring a group of the snapshot's pods up to date with the newcomers, and keep it so."""
        group.selection = tuple((namespace, selector) for namespace in namespaces)
        for namespace, _ in group.selection:
            self._by_labels.add(namespace, selector, group)
            if self._newcomers and (found := self._newcomers.select(namespace, selector)):
                group.extend(found)
        return group

    def _find_by_spec(self, template: Template) -> list[PodGroup]:
        """Return the groups that a pod is in for its affinity terms, host ports and claims."""
        terms = template.anti_affinity or template.affinity or template.preferences
        if not (terms or template.host_ports or template.claims):
            return []
        groups = [
            *(self._carriers(self.repelling, term, 0) for term in template.anti_affinity),
            *(self._carriers(self.requiring, term, _REQUIRED_WEIGHT) for term in template.affinity),
            *(self._carriers(self.preferring, term, weight) for weight, term in template.preferences),
            *(self.listening[each.protocol, each.port][each.address] for each in template.host_ports),
            *(self.claiming[template.namespace, name] for name in template.claims),
        ]
        return list(dict.fromkeys(groups))

    def _new_carriers(self, index: SelectorIndex[Carried], term: PodTerm, weight: int) -> PodGroup:
        carried = Carried(term, weight, PodGroup())
        for namespace in self._pods.namespaces_of(term):
            index.add(namespace, term.selector, carried)
        return carried.carriers
