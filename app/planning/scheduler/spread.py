"""The PodTopologySpread plugin."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache, reduce
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from app.kube.selectors import matches
from app.planning.cluster.groups import PodGroup
from app.planning.cluster.nodes import Domains, Floats, Indexes, Mask, Points, Tolerations, highest, lowest
from app.planning.cluster.state import Cluster
from app.planning.scheduler import reasons
from app.planning.snapshot.model import HOSTNAME, ZONE, NodeRules, Spread, Template

_DEFAULT_SKEWS, _WEIGHT = {ZONE: 5, HOSTNAME: 3}, 2  # the scheduler's
# Bounds on memory. With 5,000 nodes, the scopes take at most 170 MB, and the tables of points 8 MB.
_TEMPLATES_KEPT, _SCOPES_KEPT = 32_768, 2048
_TABULATED, _TABLES_KEPT = 512, 8192


class _Constraint(NamedTuple):
    """What stays the same for a constraint while pods move."""

    spread: Spread
    group: PodGroup
    counts_itself: bool
    domains: Domains
    labelled: Mask  # the nodes that have the labels of all the constraints of its sort
    counted: Indexes  # `domains.of_place`, with the nodes whose pods do not count in domain 0
    present: Indexes  # the domains that have a node whose pods count


class Inclusion(NamedTuple):
    """What decides which nodes count, under a constraint's node inclusion policies."""

    rules: NodeRules | None
    tolerations: Tolerations | None

    @classmethod
    def of(cls, template: Template, spread: Spread) -> Self:
        rules = template.node_rules
        required = replace(rules, preferred=()) if rules.preferred else rules
        return cls(
            required if spread.honors_affinity else None,
            template.tolerations if spread.honors_taints else None,
        )

    def nodes(self, cluster: Cluster) -> Mask:
        mask = cluster.present & cluster.nodes.matches_affinity(self.rules) if self.rules else cluster.present
        return mask if self.tolerations is None else mask & cluster.tolerated(self.tolerations)


class TopologySpread:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._kept = lru_cache(_TEMPLATES_KEPT)(self._prepare)
        self._scope = lru_cache(_SCOPES_KEPT)(self._find_scope)

    @cached_property
    def _hosts(self) -> Domains:
        return self._cluster.nodes.domains(HOSTNAME).split()

    def groups(self, template: Template) -> Iterator[PodGroup]:
        """Yield the groups whose places decide the filters."""
        return (each.group for each in self._constraints(template, hard=True))

    def filters(self, template: Template) -> Iterator[tuple[reasons.Reason, Mask]]:
        for each in self._constraints(template, hard=True):
            counts, most = self._counts_and_most(each)
            yield reasons.SPREAD_LABEL, each.domains.labelled
            yield reasons.SPREAD_SKEW, (counts <= most).take(each.domains.of_node)

    def excesses(self, template: Template) -> Iterator[tuple[PodGroup, Indexes]]:
        for each in self._constraints(template, hard=True):
            counts, most = self._counts_and_most(each)
            yield each.group, (counts - most).take(each.domains.of_node)

    def _counts_and_most(self, constraint: _Constraint) -> tuple[Indexes, int]:
        """Return the pods in each domain, and how many a domain may have if it is to take another."""
        spread, group, counts_itself, domains, _, counted, present = constraint
        counts = self._cluster.groups.count_by_domain(group, domains, counted)
        enough = len(present) >= max(1, spread.min_domains)
        return counts, spread.max_skew + (lowest(counts.take(present)) if enough else 0) - counts_itself

    def score(self, template: Template, feasible: Indexes) -> Points | None:
        constraints = self._constraints(template, hard=False)
        if not constraints:
            return None
        if not template.spreads:
            return self._score(constraints, feasible)
        # Unlike the defaults, a pod's own constraints give nothing to a node that lacks one of their labels.
        scorable = constraints[0].labelled[feasible]
        scores = np.zeros(len(feasible), dtype=np.int16)
        if scorable.any():
            scores[scorable] = self._score(constraints, feasible[scorable])
        return scores

    def _score(self, constraints: list[_Constraint], feasible: Indexes) -> Points:
        first, *others = constraints
        by_place, constant = self._costs(first, feasible), 0
        for each in others:
            if each.spread.topology_key == HOSTNAME and each.domains.is_complete:
                # Only the nodes that have one of the pods differ, and those are few.
                nodes, pods = self._cluster.groups.occupied(each.group)
                weight = math.log(len(feasible) + 2)
                np.add.at(by_place, nodes, weight if pods is None else pods * weight)
                constant += each.spread.max_skew - 1
            else:
                by_place += self._costs(each, feasible)
        crowding = (by_place.take(feasible) + (constant + 0.5)).astype(np.intp)
        least, most = lowest(crowding), highest(crowding)
        return _table(least, most).take(crowding) if most < _TABULATED else _points(crowding, least, most)

    def _costs(self, constraint: _Constraint, feasible: Indexes) -> Floats:
        """Return what the constraint holds against each node, with a last value for NOWHERE."""
        spread, group, _, domains, _, counted, _ = constraint
        choices = len(feasible) if spread.topology_key == HOSTNAME else domains.count_among(feasible)
        counts = self._cluster.groups.count_by_domain(group, domains, counted)
        costs: Floats = np.multiply(counts, math.log(choices + 2))
        if spread.max_skew > 1:
            costs[1:] += spread.max_skew - 1
        return costs.take(domains.of_place)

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
            scope = self._scope(spread.topology_key, hard, keys, Inclusion.of(template, spread), node_version)
            constraints.append(
                _Constraint(spread, group, hard and matches(selector, template.labels), *scope)
            )
        return constraints

    def _find_scope(
        self, key: str, hard: bool, keys: tuple[str, ...], inclusion: Inclusion, _version: int
    ) -> tuple[Domains, Mask, Indexes, Indexes]:
        """Work out the part of a constraint that does not depend on its selector, and so is widely shared."""
        nodes = self._cluster.nodes
        labelled = reduce(np.logical_and, (nodes.domains(each).labelled for each in keys), nodes.everywhere)
        domains, counted = nodes.domains(key), labelled & inclusion.nodes(self._cluster)
        if key == HOSTNAME and not hard:  # in scoring, each node counts its own pods, whatever its label says
            domains, counted = self._hosts, nodes.everywhere
        return domains, labelled, domains.counting(counted), domains.having(counted).nonzero()[0]


def _points(crowding: Indexes, least: int, most: int) -> Points:
    percents = 100 * (most + least - crowding) // most if most else np.full(len(crowding), 100)
    return (_WEIGHT * percents).astype(np.int16)


@lru_cache(_TABLES_KEPT)
def _table(least: int, most: int) -> Points:
    """Most groups are small, so the same few levels of crowding come up again and again."""
    return _points(np.arange(most + 1), least, most)
