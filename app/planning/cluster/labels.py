"""Label indexes: from a selector to the pods that it matches, and from a pod to the selectors."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

import numpy as np

from app.kube.selectors import Requirement, Selector, matches
from app.planning.cluster.nodes import Indexes
from app.planning.snapshot.model import Pod, PodTerm, Snapshot, Template

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class _LabelSet:
    """The pods of one namespace that have the same labels: no selector can tell them apart."""

    labels: dict[str, str]
    pods: list[Pod]


class PodIndex:
    """The pods as the snapshot has them. `PodGroups` follows their replacements too."""

    def __init__(self, snapshot: Snapshot, new_namespaces: Iterable[str]) -> None:
        self.replicas: dict[Template, list[Pod]] = defaultdict(list)
        for pod in snapshot.pods:
            self.replicas[pod.template].append(pod)
        self._in_namespace: dict[str, list[_LabelSet]] = defaultdict(
            list, {name: [] for name in new_namespaces}
        )
        self._labelled: dict[tuple[str, str, str], list[_LabelSet]] = defaultdict(list)
        groups: dict[tuple[object, ...], _LabelSet] = {}
        for template, pods in self.replicas.items():
            identity = (template.namespace, *template.labels.items())
            if (group := groups.get(identity)) is None:
                group = groups[identity] = _LabelSet(template.labels, [])
                self._in_namespace[template.namespace].append(group)
                for key, value in template.labels.items():
                    self._labelled[template.namespace, key, value].append(group)
            group.pods += pods
        self._namespace_labels = snapshot.namespace_labels
        self._living = cache(_living)
        self.namespaces_matching = cache(self._namespaces_matching)
        self.term_members = cache(self._term_members)
        self.spread_members = cache(self._spread_members)

    def select(self, namespace: str, selector: Selector) -> list[Pod]:
        return [pod for group in self._groups(namespace, selector) for pod in group.pods]

    def _groups(self, namespace: str, selector: Selector) -> list[_LabelSet]:
        narrowest = self._narrowest(namespace, selector)
        groups = self._having(namespace, narrowest) if narrowest else self._in_namespace.get(namespace, [])
        if len(selector) > bool(narrowest):
            return [group for group in groups if matches(selector, group.labels)]
        return groups

    def headings(self, namespace: str, selector: Selector) -> list[tuple[str, ...]]:
        """Return where to file a selector: a pod that it matches has exactly one of these headings."""
        narrowest = self._narrowest(namespace, selector)
        return (
            [(namespace, narrowest.key, each) for each in narrowest.values] if narrowest else [(namespace,)]
        )

    def _narrowest(self, namespace: str, selector: Selector) -> Requirement | None:
        """Return the selector's `In` requirement that the fewest sets of labels meet."""
        listed = [requirement for requirement in selector if requirement.operator == "In"]
        if len(listed) < 2:
            return listed[0] if listed else None
        return min(
            listed,
            key=lambda each: sum(len(self._labelled.get((namespace, each.key, v), ())) for v in each.values),
        )

    def namespace_has(self, namespace: str, selector: Selector) -> bool:
        labels = {"kubernetes.io/metadata.name": namespace, **self._namespace_labels.get(namespace, {})}
        return matches(selector, labels)

    def namespaces_of(self, term: PodTerm) -> Iterable[str]:
        if term.namespace_selector is None:
            return term.namespaces
        return sorted({*term.namespaces, *self.namespaces_matching(term.namespace_selector)})

    def covers(self, term: PodTerm, template: Template) -> bool:
        return template.namespace in self.namespaces_of(term) and matches(term.selector, template.labels)

    def _having(self, namespace: str, requirement: Requirement) -> list[_LabelSet]:
        found = (self._labelled.get((namespace, requirement.key, value), ()) for value in requirement.values)
        return [group for groups in found for group in groups]

    def _namespaces_matching(self, selector: Selector) -> list[str]:
        return [name for name in self._in_namespace if self.namespace_has(name, selector)]

    def _term_members(self, term: PodTerm) -> Indexes:
        selected = (pod for name in self.namespaces_of(term) for pod in self.select(name, term.selector))
        return indexes(pod for pod in selected if not pod.finished)

    def _spread_members(self, namespace: str, selector: Selector) -> Indexes:
        """Selectors that match the same pods get the same array."""
        return self._living(*self._groups(namespace, selector))


def _living(*groups: _LabelSet) -> Indexes:
    pods = (pod for group in groups for pod in group.pods)
    return np.sort(indexes(pod for pod in pods if pod.active))


def indexes(pods: Iterable[Pod]) -> Indexes:
    return np.array([pod.index for pod in pods], dtype=np.intp)


class SelectorIndex(Generic[T]):
    """Values filed under selectors, and found by the templates that those match."""

    def __init__(self, pods: PodIndex) -> None:
        self._pods = pods
        self._filed: dict[tuple[str, ...], list[tuple[int, Selector, T]]] = defaultdict(list)
        self._added = 0
        self._found: dict[str, dict[Template, list[T]]] = defaultdict(dict)  # by namespace

    def add(self, namespace: str, selector: Selector, value: T) -> None:
        self._added += 1
        self._found.pop(namespace, None)
        for heading in self._pods.headings(namespace, selector):
            self._filed[heading].append((self._added, selector, value))

    def matching(self, template: Template) -> list[T]:
        """Return the values in the order in which they were added."""
        if not self._added:
            return []
        known = self._found[template.namespace]
        if (found := known.get(template)) is None:
            entries = [entry for heading in _headings_of(template) for entry in self._filed.get(heading, ())]
            entries.sort()
            found = known[template] = [
                value for _, selector, value in entries if matches(selector, template.labels)
            ]
        return found


class Newcomers:
    """The pods that the snapshot does not have, found by selector: replacements, and added pods."""

    def __init__(self, pods: PodIndex) -> None:
        self._pods = pods
        self._indexes: dict[Template, set[int]] = {}
        self._filed: dict[tuple[str, ...], list[Template]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._indexes)

    def add(self, template: Template, index: int) -> None:
        if template not in self._indexes:
            self._indexes[template] = set()
            for heading in _headings_of(template):
                self._filed[heading].append(template)
        self._indexes[template].add(index)

    def discard(self, template: Template, index: int) -> None:
        self._indexes.get(template, set()).discard(index)

    def select(self, namespace: str, selector: Selector) -> list[int]:
        headings = self._pods.headings(namespace, selector)
        templates = (template for heading in headings for template in self._filed.get(heading, ()))
        present = (each for each in templates if self._indexes[each] and matches(selector, each.labels))
        return sorted(index for template in present for index in self._indexes[template])


def _headings_of(template: Template) -> list[tuple[str, ...]]:
    namespace = template.namespace
    return [(namespace,), *[(namespace, key, value) for key, value in template.labels.items()]]
