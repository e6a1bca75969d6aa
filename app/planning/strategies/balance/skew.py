"""How the pods of one spread constraint lie over its domains."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from app.planning.cluster.nodes import Domains, Indexes, Mask
from app.planning.cluster.state import Cluster
from app.planning.scheduler.spread import included_nodes
from app.planning.snapshot.model import Spread, Template


@dataclass(eq=False, slots=True)
class Constraint:
    cluster: Cluster
    active: Mask
    spread: Spread
    members: Indexes
    carriers: list[Template]  # the templates that have it; they agree on which nodes count

    @property
    def domains(self) -> Domains:
        return self.cluster.nodes.domains(self.spread.topology_key)

    def eligible_nodes(self) -> Mask:
        included = included_nodes(self.cluster, self.carriers[0], self.spread)
        return included & self.active & self.domains.labelled

    def may_be_skewed(self) -> bool:
        """A quick test: is there a domain with more than `maxSkew` pods at all?"""
        if len(self.members) <= self.spread.max_skew:
            return False
        counts = Counter(self.domains.of_node[self.cluster.nodes_of(self.members)].tolist())
        return max(counts.values(), default=0) > self.spread.max_skew

    def by_node(self) -> Indexes:
        groups = self.cluster.groups
        return groups.count_by_node(groups.of_spread(self.carriers[0].namespace, self.spread.selector))

    def counts(self) -> tuple[Indexes, Mask]:
        """Return the pods in each domain and which domains count, as the scheduler sees them."""
        domains, eligible = self.domains, self.eligible_nodes()
        return domains.add_up(self.by_node() * eligible).astype(np.intp), domains.add_up(eligible) > 0

    def describe(self, domain: int, count: int, least: int) -> str:
        spread = self.spread
        return (
            f"{spread.topology_key}={self.domains.names[domain]} has {count} matching pods and the emptiest "
            f"domain {least}: a skew of {count - least}, where maxSkew is {spread.max_skew}"
        )
