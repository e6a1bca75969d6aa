"""The PodTopologySpread plugin."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.kube.selectors import matches
from app.planning.cluster.groups import PodGroup
from app.planning.cluster.nodes import Domains, Floats, Indexes, Mask, highest, lowest, percent_of
from app.planning.cluster.state import Cluster
from app.planning.scheduler import reasons
from app.planning.snapshot.model import HOSTNAME, ZONE, Spread, Template

_DEFAULT_SKEWS = {HOSTNAME: 3, ZONE: 5}
_TEMPLATES_KEPT = 1024


class _Constraint(NamedTuple):
    """What stays the same for a constraint while pods move."""

    spread: Spread
    domains: Domains
    group: PodGroup
    labelled: Mask  # the nodes that have the labels of all the constraints of its sort
    counted: Mask  # the nodes whose pods count
    present: Indexes  # the domains that have such a node
    counts_itself: bool


def included_nodes(cluster: Cluster, template: Template, spread: Spread) -> Mask:
    """Return the nodes that count under the constraint's node inclusion policies."""
    mask = cluster.present
    if spread.honors_affinity:
        mask = mask & cluster.nodes.matches_affinity(template.node_rules)
    return mask & cluster.tolerated(template.tolerations) if spread.honors_taints else mask


class TopologySpread:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._kept = lru_cache(_TEMPLATES_KEPT)(self._prepare)

    def groups(self, template: Template) -> Iterator[PodGroup]:
        """Yield the groups whose places decide the filters."""
        return (each.group for each in self._constraints(template, hard=True))

    def filters(self, template: Template) -> Iterator[tuple[reasons.Reason, Mask]]:
        for each in self._constraints(template, hard=True):
            yield reasons.SPREAD_LABEL, each.domains.labelled
            counts = each.domains.add_up(self._cluster.groups.count_by_node(each.group) * each.counted)
            enough = len(each.present) >= max(1, each.spread.min_domains)
            most = each.spread.max_skew + (lowest(counts[each.present]) if enough else 0)
            yield reasons.SPREAD_SKEW, (counts <= most - each.counts_itself)[each.domains.of_node]

    def score(self, template: Template, feasible: Indexes) -> Floats | None:
        constraints = self._constraints(template, hard=False)
        if not constraints:
            return None
        if not template.spreads:
            return self._score(constraints, feasible)
        # Unlike the defaults, a pod's own constraints give nothing to a node that lacks one of their labels.
        scorable = constraints[0].labelled[feasible]
        scores = np.zeros(len(feasible))
        if scorable.any():
            scores[scorable] = self._score(constraints, feasible[scorable])
        return scores

    def _score(self, constraints: list[_Constraint], feasible: Indexes) -> Floats:
        crowding = np.full(len(feasible), 0.5)  # so that the floor below rounds
        for spread, domains, group, _, counted, _, _ in constraints:
            by_node = self._cluster.groups.count_by_node(group)
            if spread.topology_key == HOSTNAME:
                costs = by_node * math.log(len(feasible) + 2) + (spread.max_skew - 1)
                crowding += (costs * domains.labelled)[feasible]
                continue
            places = domains.of_node[feasible]
            weight = math.log(np.count_nonzero(np.bincount(places)) + 2)
            costs = domains.add_up(by_node * counted) * weight + (spread.max_skew - 1)
            costs[0] = 0
            crowding += costs[places]
        np.floor(crowding, out=crowding)
        least, most = lowest(crowding), highest(crowding)
        return percent_of(most + least - crowding, most) if most else np.full(len(feasible), 100.0)

    def _constraints(self, template: Template, *, hard: bool) -> list[_Constraint]:
        if hard and not template.spreads:
            return []
        # Few constraints go by taints, so few have to be prepared again when a node is cordoned.
        cluster = self._cluster
        by_taints = template.spreads and any(spread.honors_taints for spread in template.spreads)
        return self._kept(
            template, hard, cluster.node_version if by_taints or cluster.has_removed_nodes else 0
        )

    def _prepare(self, template: Template, hard: bool, _node_version: int) -> list[_Constraint]:
        cluster, labelled = self._cluster, self._cluster.nodes.everywhere
        spreads = [spread for spread in template.spreads if spread.hard == hard]
        for spread in spreads:
            labelled = labelled & cluster.nodes.domains(spread.topology_key).labelled
        if not template.spreads and (selector := cluster.workloads.default_selector(template)):
            spreads = [Spread(key, selector, skew, hard=False) for key, skew in _DEFAULT_SKEWS.items()]
        return [self._constraint(template, spread, labelled) for spread in spreads]

    def _constraint(self, template: Template, spread: Spread, labelled: Mask) -> _Constraint:
        cluster, selector = self._cluster, spread.selector
        domains = cluster.nodes.domains(spread.topology_key)
        # The scheduler counts no pod for an empty selector.
        group = cluster.groups.of_spread(template.namespace, selector) if selector else PodGroup()
        counted = labelled & included_nodes(cluster, template, spread)
        present = domains.add_up(counted).nonzero()[0] if spread.hard else group.members[:0]
        return _Constraint(
            spread, domains, group, labelled, counted, present, matches(selector, template.labels)
        )
