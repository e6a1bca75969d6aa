"""The scheduler's score plugins, and their weighted total."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.planning.cluster.nodes import Floats, Indexes, NodeTable, highest, percent_of
from app.planning.cluster.state import Cluster
from app.planning.scheduler.filters import Filters
from app.planning.snapshot.model import Demand, Template
from app.settings import MIB

Scoring = Literal["LeastAllocated", "MostAllocated"]

_SMALLEST_IMAGE, _LARGEST_IMAGE = 23 * MIB, 1000 * MIB
_SIZES_KEPT = 1024


class Scores:
    def __init__(self, cluster: Cluster, filters: Filters, scoring: Scoring) -> None:
        self._nodes, self._filters = cluster.nodes, filters
        self._resources = _ResourceScores(cluster, scoring)
        self._images = _ImageScores(cluster.nodes)

    def total(self, template: Template, feasible: Indexes) -> Floats:
        """Return weighted totals, less any part that is the same for every node."""
        total = self._resources.score(template.demand, feasible)
        for weight, scores in (
            (3, _taint_score(self._nodes, template, feasible)),
            (2, _node_affinity_score(self._nodes, template, feasible)),
            (2, self._filters.spread.score(template, feasible)),
            (2, self._filters.affinity.score(template, feasible)),
            (1, self._images.score(template, feasible)),
        ):
            if scores is not None:
                scores *= weight
                total += scores
        return total


@dataclass(slots=True)
class _Scored:
    scores: NDArray[np.uint8]  # at most 200, and small enough for many sizes to stay in the cache
    load: Floats  # `Demand.load` as a column
    is_balanced: bool  # a pod that requests neither CPU nor memory gets no score for balance
    version: int = -1


class _ResourceScores:
    """NodeResourcesFit and NodeResourcesBalancedAllocation, which both have weight 1.

    Scores are kept for each size of pod, and worked out again only for the nodes that have changed since.
    """

    def __init__(self, cluster: Cluster, scoring: Scoring) -> None:
        self._cluster = cluster
        self._packs = scoring == "MostAllocated"
        self._allocatable = np.maximum([cluster.nodes.allocatable(name) for name in ("cpu", "memory") * 2], 1)
        self._kept = lru_cache(_SIZES_KEPT)(self._unscored)

    def score(self, demand: Demand, feasible: Indexes) -> Floats:
        cluster, kept = self._cluster, self._kept(demand)
        stale = (cluster.changed_at > kept.version).nonzero()[0]
        kept.scores[stale], kept.version = self._work_out(kept, stale), cluster.version
        return kept.scores.take(feasible).astype(float)

    def _unscored(self, demand: Demand) -> _Scored:
        is_balanced = "cpu" in demand.requests or "memory" in demand.requests
        return _Scored(
            np.zeros(self._cluster.nodes.count, dtype=np.uint8),
            np.array(demand.load, dtype=float)[:, None],
            is_balanced,
        )

    def _work_out(self, kept: _Scored, nodes: Indexes) -> Floats:
        allocatable, load = self._allocatable.take(nodes, axis=1), self._cluster.load.take(nodes, axis=1)
        load += kept.load
        np.minimum(load, allocatable, out=load)
        if not self._packs:
            np.subtract(allocatable[2:], load[2:], out=load[2:])
        load[2:] *= 100
        load /= allocatable  # now the shares as requested, and the fit's percentages
        fit = np.floor(load[2:])
        total: Floats = np.floor((fit[0] + fit[1]) * 0.5)
        if kept.is_balanced:
            total += np.floor((1 - np.abs(load[0] - load[1]) * 0.5) * 100)
        return total


def _taint_score(nodes: NodeTable, template: Template, feasible: Indexes) -> Floats | None:
    counts = nodes.soft_taints(template.tolerations)
    scaled = None if counts is None else _scaled(counts.take(feasible))
    return None if scaled is None else np.negative(scaled, out=scaled)  # 100 minus this, for every node


def _node_affinity_score(nodes: NodeTable, template: Template, feasible: Indexes) -> Floats | None:
    return _scaled(nodes.preference(template.node_rules)[feasible]) if template.node_rules.preferred else None


def _scaled(raw: Floats) -> Floats | None:
    if (most := highest(raw)) == 1:  # the usual case for taints, which needs no division
        return np.multiply(raw, 100, out=raw)
    return percent_of(raw, most) if most else None


class _ImageScores:
    """ImageLocality: a node that holds a pod's images scores by their size, and by how common they are."""

    def __init__(self, nodes: NodeTable) -> None:
        self._count = nodes.count
        holders: dict[str, set[int]] = defaultdict(set)
        sizes: dict[str, int] = {}
        for place, node in enumerate(nodes.nodes):
            for image in node.images:
                for name in image.names:
                    holders[name].add(place)
                    sizes.setdefault(name, image.size_bytes)
        self._cached = {
            name: (np.array(list(places)), int(sizes[name] * (len(places) / nodes.count)))
            for name, places in holders.items()
        }
        self._kept = lru_cache(_SIZES_KEPT)(self._work_out)

    def score(self, template: Template, feasible: Indexes) -> Floats | None:
        scores = self._kept(template.images + template.init_images)
        return None if scores is None else scores.take(feasible)

    def _work_out(self, images: tuple[str, ...]) -> Floats | None:
        found = [self._cached[name] for name in map(_tagged, images) if name in self._cached]
        if not found:
            return None
        sizes = np.zeros(self._count)
        for places, size in found:
            sizes[places] += size
        largest = _LARGEST_IMAGE * len(images)
        clipped = np.clip(sizes, _SMALLEST_IMAGE, largest)
        return percent_of(clipped - _SMALLEST_IMAGE, largest - _SMALLEST_IMAGE)


def _tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"
