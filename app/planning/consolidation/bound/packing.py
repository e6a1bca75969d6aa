"""The pods that run on each node, and the room for them elsewhere, as arrays."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.cluster.state import BASIC_RESOURCES
from app.planning.simulation.simulation import Simulation
from app.planning.simulation.targets import FILLED_RESOURCES, headroom
from app.planning.snapshot.model import HOSTNAME, Pod, Template

_MOST_RESOURCES = 8  # leaving the rarest out only loosens the bound


@dataclass(frozen=True, eq=False)
class Packing:
    """A pod stands here for its replacement. DaemonSet and static pods are part of their node."""

    pods: list[Pod]
    templates: list[Template]  # of the replacements
    resources: list[str]
    node: Indexes  # by pod
    size: Floats  # by pod and resource
    pool: Indexes  # by pod: its row of `pools`
    pools: Mask  # by pool and node: the nodes that some pods may run on, given room
    allocatable: Floats  # by node and resource
    free: Floats  # the same

    @cached_property
    def counts(self) -> Indexes:
        return np.bincount(self.node, minlength=len(self.free))

    @cached_property
    def place(self) -> dict[Pod, int]:
        return {pod: place for place, pod in enumerate(self.pods)}

    @cached_property
    def kinds(self) -> tuple[Indexes, Indexes]:
        """Group the pods by size and pool. Return a pod of each kind, and each pod's kind."""
        rows = np.column_stack([self.size, self.pool])
        _, examples, kind = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        return examples, kind

    @cached_property
    def volume(self) -> Floats:
        """Each pod's size as one number, in which the scarcest resources count the most."""
        requested = self.size.sum(axis=0).clip(1)
        scarcity = requested / (requested + self.free.clip(0).sum(axis=0))
        volume: Floats = self.size @ (scarcity**2 / requested)
        return volume

    def by_node(self, amounts: Floats | Mask) -> Floats:
        """Add up an amount for each pod, by the node that it is on."""
        return np.bincount(self.node, amounts, len(self.free)).astype(float)

    def room(self, max_fill: int) -> Floats:
        """Return what each node can take, by resource. One that is past `max_fill` can take nothing."""
        filled = np.isin(self.resources, FILLED_RESOURCES)
        room = self.free - headroom(self.allocatable, max_fill) * filled
        is_past = (room[:, filled] < 0).any(axis=1, keepdims=True) & (max_fill < 100)
        return np.where(is_past, 0, room.clip(0))

    def slots(self, pod: int, room: Floats) -> Floats:
        """Return how many pods like this one each node can take."""
        return np.where(self.pools[self.pool[pod]], slots(self.size[pod], room), 0)

    def within_spread_domains(self, simulation: Simulation) -> Self:
        """Keep each pod with a hard spread constraint in its present zone, as is usually needed."""
        nodes, pools = simulation.cluster.nodes, _Pools(self.pools)
        narrowed, pool = dict[Hashable, int](), self.pool.copy()
        for place, template in enumerate(self.templates):
            for spread in template.spreads:
                if spread.hard and spread.topology_key != HOSTNAME:
                    domain = nodes.domains(spread.topology_key).of_node
                    own = domain[self.node[place]]
                    if (key := (pool[place], spread.topology_key, own)) not in narrowed:
                        narrowed[key] = pools.number(pools.masks[pool[place]] & (domain == own))
                    pool[place] = narrowed[key]
        return replace(self, pool=pool, pools=np.array(pools.masks))


def slots(size: Floats, room: Floats) -> Floats:
    requested = size > 0
    fitting: Floats = (room[:, requested] // size[requested]).min(axis=1)
    return fitting


def read_packing(simulation: Simulation) -> Packing:
    cluster = simulation.cluster
    pods = [pod for residents in cluster.residents for pod in residents if pod.is_movable]
    templates = [simulation.replacements.of(pod).template for pod in pods]
    distinct = dict.fromkeys(templates)
    resources = _resources(list(distinct))
    pools = _Pools([cluster.nodes.everywhere])
    pool = {each: pools.number(simulation.scheduler.filters.unresolvable(each)) for each in distinct}
    size = {each: [each.demand.requests.get(name, 0) for name in resources] for each in distinct}
    return Packing(
        pods=pods,
        templates=templates,
        resources=resources,
        node=np.array([pod.node for pod in pods], dtype=np.intp),
        size=np.array([size[each] for each in templates], dtype=float).reshape(-1, len(resources)),
        pool=np.array([pool[each] for each in templates], dtype=np.intp),
        pools=np.array(pools.masks),
        allocatable=np.array([cluster.nodes.allocatable(name) for name in resources]).T,
        free=np.array([cluster.free[name] for name in resources]).T,
    )


def _resources(templates: Sequence[Template]) -> list[str]:
    requested = Counter(name for template in templates for name in template.demand.requests)
    return list(dict.fromkeys([*BASIC_RESOURCES, *dict(requested.most_common())]))[:_MOST_RESOURCES]


class _Pools:
    """Numbers each distinct set of nodes."""

    def __init__(self, masks: Iterable[Mask]) -> None:
        self.masks = list(masks)
        self._numbers = {mask.tobytes(): number for number, mask in enumerate(self.masks)}

    def number(self, mask: Mask) -> int:
        number = self._numbers.setdefault(mask.tobytes(), len(self.masks))
        if number == len(self.masks):
            self.masks.append(mask)
        return number
