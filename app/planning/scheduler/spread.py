"""The PodTopologySpread plugin."""

import math
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from app.kube.selectors import matches
from app.planning.cluster.groups import PodGroup
from app.planning.cluster.nodes import (
    Domains,
    Floats,
    Indexes,
    Mask,
    Tolerations,
    highest,
    lowest,
    percent_of,
)
from app.planning.cluster.state import Cluster
from app.planning.scheduler import reasons
from app.planning.snapshot.model import HOSTNAME, ZONE, NodeRules, Spread, Template

_DEFAULT_SKEWS = {HOSTNAME: 3, ZONE: 5}
_TEMPLATES_KEPT, _SCOPES_KEPT = 32_768, 2048


class _Constraint(NamedTuple):
    """What stays the same for a constraint while pods move."""

    spread: Spread
    group: PodGroup
    counts_itself: bool
    domains: Domains
    labelled: Mask  # the nodes that have the labels of all the constraints of its sort
    counted: Mask  # the nodes whose pods count
    present: Indexes  # the domains that have such a node


def included_nodes(cluster: Cluster, template: Template, spread: Spread) -> Mask:
    """Return the nodes that count under the constraint's node inclusion policies."""
    return _included(cluster, *_inclusion(template, spread))


def _inclusion(template: Template, spread: Spread) -> tuple[NodeRules | None, Tolerations | None]:
    rules = template.node_rules if spread.honors_affinity else None
    return rules, template.tolerations if spread.honors_taints else None


def _included(cluster: Cluster, rules: NodeRules | None, tolerations: Tolerations | None) -> Mask:
    mask = cluster.present if rules is None else cluster.present & cluster.nodes.matches_affinity(rules)
    return mask if tolerations is None else mask & cluster.tolerated(tolerations)


class TopologySpread:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._kept = lru_cache(_TEMPLATES_KEPT)(self._prepare)
        self._scope = lru_cache(_SCOPES_KEPT)(self._find_scope)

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
        by_node = np.full(self._cluster.nodes.count, 0.5)  # so that the floor below rounds
        places: dict[PodGroup, tuple[Indexes, Indexes | int]] = {}
        for spread, group, _, domains, _, counted, _ in constraints:
            nodes, pods = places[group] = places.get(group) or self._cluster.groups.occupied(group)
            if spread.topology_key == HOSTNAME:
                labelled = 1 if domains.is_complete else domains.labelled
                by_node += labelled * (spread.max_skew - 1)
                pods = pods if domains.is_complete else pods * domains.labelled.take(nodes)
                np.add.at(by_node, nodes, pods * math.log(len(feasible) + 2))
                continue
            counts = np.bincount(domains.of_node.take(nodes), pods * counted.take(nodes), len(domains.names))
            costs = counts * math.log(domains.count_among(feasible) + 2) + (spread.max_skew - 1)
            costs[0] = 0
            by_node += costs.take(domains.of_node)
        crowding = by_node.take(feasible)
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

    def _prepare(self, template: Template, hard: bool, node_version: int) -> list[_Constraint]:
        cluster = self._cluster
        spreads = [spread for spread in template.spreads if spread.hard == hard]
        keys = tuple(spread.topology_key for spread in spreads)
        if not template.spreads and (selector := cluster.workloads.default_selector(template)):
            spreads = [Spread(key, selector, skew, hard=False) for key, skew in _DEFAULT_SKEWS.items()]
        constraints = []
        for spread in spreads:
            selector = spread.selector
            # The scheduler counts no pod for an empty selector.
            group = cluster.groups.of_spread(template.namespace, selector) if selector else PodGroup()
            scope = self._scope(spread.topology_key, keys, *_inclusion(template, spread), node_version)
            constraints.append(
                _Constraint(spread, group, hard and matches(selector, template.labels), *scope)
            )
        return constraints

    def _find_scope(
        self,
        key: str,
        keys: tuple[str, ...],
        rules: NodeRules | None,
        tolerations: Tolerations | None,
        _version: int,
    ) -> tuple[Domains, Mask, Mask, Indexes]:
        """Work out the part of a constraint that does not depend on its selector, and so is widely shared."""
        nodes = self._cluster.nodes
        labelled = reduce(np.logical_and, (nodes.domains(each).labelled for each in keys), nodes.everywhere)
        domains, counted = nodes.domains(key), labelled & _included(self._cluster, rules, tolerations)
        return domains, labelled, counted, domains.add_up(counted).nonzero()[0]
