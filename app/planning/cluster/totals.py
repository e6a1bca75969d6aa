"""Sums over each node's pods, worked out again only for the nodes that have changed."""

from collections.abc import Callable, Sequence

import numpy as np

from app.planning.cluster.nodes import Floats, Mask
from app.planning.cluster.state import Cluster
from app.planning.snapshot.model import Pod


class NodeTotals:
    def __init__(self, cluster: Cluster, total: Callable[[Sequence[Pod]], float]) -> None:
        self._cluster, self._total = cluster, total
        self._values: Floats = np.zeros(cluster.nodes.count)
        self._versions = np.full(cluster.nodes.count, -1)

    def on(self, among: Mask) -> Floats:
        """Return a value for every node. Only those `among` are up to date."""
        cluster = self._cluster
        for node in (among & (cluster.changed_at > self._versions)).nonzero()[0].tolist():
            self._values[node], self._versions[node] = self._total(cluster.pods_on(node)), cluster.version
        return self._values
