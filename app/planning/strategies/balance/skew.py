"""How the pods of one spread constraint lie over its domains."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from app.planning.cluster.groups import PodGroup
from app.planning.cluster.nodes import Domains, Indexes, Mask, Tolerations
from app.planning.cluster.state import Cluster
from app.planning.scheduler.spread import included_nodes, inclusion
from app.planning.snapshot.model import NodeRules, Spread, Template

_SCOPES_KEPT = 256


class Scope(NamedTuple):
    """Where a constraint counts pods. Many constraints share one."""

    nodes: Mask
    counted: Indexes  # `Domains.of_place`, with the other nodes in domain 0
    present: Mask  # the domains that have one of the nodes


class Scopes:
    def __init__(self, cluster: Cluster, active: Mask) -> None:
        self.cluster, self._active = cluster, active
        self._kept = lru_cache(_SCOPES_KEPT)(self._work_out)

    def of(self, template: Template, spread: Spread) -> Scope:
        return self._kept(spread.topology_key, *inclusion(template, spread), self.cluster.node_version)

    def _work_out(
        self, key: str, rules: NodeRules | None, tolerations: Tolerations | None, _node_version: int
    ) -> Scope:
        domains = self.cluster.nodes.domains(key)
        nodes = included_nodes(self.cluster, rules, tolerations) & self._active & domains.labelled
        return Scope(nodes, domains.counting(nodes), domains.having(nodes))


@dataclass(eq=False, slots=True)
class Constraint:
    cluster: Cluster
    scopes: Scopes
    spread: Spread
    members: Indexes
    carriers: list[Template]  # the templates that have it; they agree on which nodes count

    @property
    def domains(self) -> Domains:
        return self.cluster.nodes.domains(self.spread.topology_key)

    @property
    def scope(self) -> Scope:
        return self.scopes.of(self.carriers[0], self.spread)

    @property
    def group(self) -> PodGroup:
        return self.cluster.groups.of_spread(self.carriers[0].namespace, self.spread.selector)

    def may_be_skewed(self) -> bool:
        """A quick test: is there a domain with more than `maxSkew` pods at all?"""
        if len(self.members) <= self.spread.max_skew:
            return False
        counts = Counter(self.domains.of_node[self.cluster.nodes_of(self.members)].tolist())
        return max(counts.values(), default=0) > self.spread.max_skew

    def counts(self) -> tuple[Indexes, Mask]:
        """Return the pods in each domain and which domains count, as the scheduler sees them."""
        scope = self.scope
        return self.cluster.groups.count_by_domain(self.group, self.domains, scope.counted), scope.present

    def describe(self, domain: int, count: int, least: int) -> str:
        spread = self.spread
        return (
            f"{spread.topology_key}={self.domains.names[domain]} has {count} matching pods and the emptiest "
            f"domain {least}: a skew of {count - least}, where maxSkew is {spread.max_skew}"
        )
