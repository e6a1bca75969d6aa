"""The InterPodAffinity plugin, in both directions: a pod's own terms, and those of pods already placed."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from app.planning.cluster.labels import SelectorIndex
from app.planning.cluster.nodes import Floats, Indexes, Mask, highest, lowest
from app.planning.cluster.state import Cluster
from app.planning.scheduler import reasons
from app.planning.snapshot.model import PodTerm, Template

_REQUIRED_WEIGHT = 1  # hardPodAffinityWeight


class Carried(NamedTuple):
    """A term that other pods carry."""

    topology_key: str
    carriers: Indexes
    weight: int
    term: PodTerm


class PodAffinity:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        repelling: dict[tuple[int, PodTerm], list[int]] = defaultdict(list)
        requiring: dict[tuple[int, PodTerm], list[int]] = defaultdict(list)
        preferring: dict[tuple[int, PodTerm], list[int]] = defaultdict(list)
        for template, pods in cluster.pods.replicas.items():
            if template.anti_affinity or template.affinity or template.preferences:
                running = [pod.index for pod in pods if not pod.finished]
                for term in template.anti_affinity:
                    repelling[0, term] += running
                for term in template.affinity:
                    requiring[_REQUIRED_WEIGHT, term] += running
                for preference in template.preferences:
                    preferring[preference] += running
        self._repelling = self._index(repelling)
        self.requiring = self._index(requiring)
        self._preferring = self._index(preferring)

    def _index(self, carried: dict[tuple[int, PodTerm], list[int]]) -> SelectorIndex[Carried]:
        index: SelectorIndex[Carried] = SelectorIndex(self._cluster.pods)
        for (weight, term), carriers in carried.items():
            entry = Carried(term.topology_key, np.array(carriers, dtype=np.intp), weight, term)
            for namespace in self._cluster.pods.namespaces_of(term):
                index.add(namespace, term.selector, entry)
        return index

    def nearby(self, key: str, members: Indexes) -> Indexes:
        """Count, for each node, the members in its domain. A node without the label has none."""
        domains = self._cluster.nodes.domains(key)
        counts = np.bincount(domains.of_node[self._cluster.nodes_of(members)], minlength=len(domains.names))
        counts[0] = 0
        return counts[domains.of_node]

    def filters(self, template: Template) -> Iterator[tuple[reasons.Reason, Mask]]:
        if template.affinity:
            yield reasons.POD_AFFINITY, self._near_required_pods(template)
        for term in template.anti_affinity:
            rivals = self.nearby(term.topology_key, self._cluster.pods.term_members(term))
            yield reasons.ANTI_AFFINITY, rivals == 0
        for carried in self._repelling.matching(template):
            rivals = self.nearby(carried.topology_key, carried.carriers)
            yield reasons.OTHERS_ANTI_AFFINITY, rivals == 0

    def _near_required_pods(self, template: Template) -> Mask:
        pods, terms = self._cluster.pods, template.affinity
        required = reduce(np.intersect1d, map(pods.term_members, terms))
        near = [self.nearby(term.topology_key, required) > 0 for term in terms]
        if not np.any(near) and all(pods.covers(term, template) for term in terms):
            # The first pod of a group that requires its own kind nearby may start anywhere.
            near = [self._cluster.nodes.domains(term.topology_key).labelled for term in terms]
        return reduce(np.logical_and, near)

    def score(self, template: Template, feasible: Indexes) -> Floats | None:
        members = self._cluster.pods.term_members
        pulls = [(weight, term.topology_key, members(term)) for weight, term in template.preferences]
        for carried in (*self.requiring.matching(template), *self._preferring.matching(template)):
            pulls.append((carried.weight, carried.topology_key, carried.carriers))
        if not pulls:
            return None
        raw = np.zeros(len(feasible))
        for weight, key, pods in pulls:
            raw += weight * self.nearby(key, pods)[feasible]
        least, most = lowest(raw), highest(raw)
        return np.floor(100 * ((raw - least) / (most - least))) if most > least else None
