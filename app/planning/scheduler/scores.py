"""The scoring plugins that look at a node alone: resources, taints, preferred affinity and images."""

from collections import defaultdict
from typing import Literal

import numpy as np

from app.planning.cluster import Cluster
from app.planning.model import Demand, Template
from app.planning.nodes import Amounts, Indexes, NodeTable
from app.settings import MIB

Scoring = Literal["LeastAllocated", "MostAllocated"]

_SMALLEST_IMAGE, _LARGEST_IMAGE = 23 * MIB, 1000 * MIB


class ResourceScores:
    """NodeResourcesFit and NodeResourcesBalancedAllocation, which both have weight 1."""

    def __init__(self, cluster: Cluster, scoring: Scoring) -> None:
        self._cluster = cluster
        self._packs = scoring == "MostAllocated"
        self._cpu, self._memory = (
            np.maximum(cluster.nodes.allocatable(name), 1) for name in ("cpu", "memory")
        )

    def score(self, demand: Demand, feasible: Indexes) -> Amounts:
        cluster = self._cluster
        total = self._fit(cluster.scored[0], demand.scored_cpu, self._cpu)
        total += self._fit(cluster.scored[1], demand.scored_memory, self._memory)
        total *= 0.5
        np.floor(total, out=total)
        cpu, memory = demand.requests.get("cpu", 0), demand.requests.get("memory", 0)
        if cpu or memory:
            gap = _share(cluster.used["cpu"], cpu, self._cpu)
            gap -= _share(cluster.used["memory"], memory, self._memory)
            total += np.floor((1 - np.abs(gap, out=gap) * 0.5) * 100)
        return total[feasible]

    def _fit(self, used: Amounts, request: int, allocatable: Amounts) -> Amounts:
        amount = np.minimum(used + float(request), allocatable)
        if not self._packs:
            np.subtract(allocatable, amount, out=amount)
        amount *= 100
        amount /= allocatable
        return np.floor(amount, out=amount)


def _share(used: Amounts, request: int, allocatable: Amounts) -> Amounts:
    share = np.minimum(used + float(request), allocatable)
    share /= allocatable
    return share


def taint_score(nodes: NodeTable, template: Template, feasible: Indexes) -> Amounts | None:
    counts = nodes.soft_taints(template.tolerations)
    scaled = None if counts is None else _scaled(counts[feasible].astype(float))
    return None if scaled is None else 100 - scaled


def node_affinity_score(nodes: NodeTable, template: Template, feasible: Indexes) -> Amounts | None:
    return _scaled(nodes.preference(template.node_rules)[feasible]) if template.node_rules.preferred else None


def _scaled(raw: Amounts) -> Amounts | None:
    most = raw.max()
    return np.floor(100 * raw / most) if most else None


class ImageScores:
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

    def score(self, template: Template, feasible: Indexes) -> Amounts | None:
        images = (*template.images, *template.init_images)
        found = [self._cached[name] for name in map(_tagged, images) if name in self._cached]
        if not found:
            return None
        sizes = np.zeros(self._count)
        for places, size in found:
            sizes[places] += size
        largest = _LARGEST_IMAGE * len(images)
        clipped = np.clip(sizes[feasible], _SMALLEST_IMAGE, largest)
        scores: Amounts = np.floor(100 * (clipped - _SMALLEST_IMAGE) / (largest - _SMALLEST_IMAGE))
        return scores


def _tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"
