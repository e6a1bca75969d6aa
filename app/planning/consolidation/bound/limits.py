"""Linear limits on the set of removed nodes, which every plan that holds has to obey.

Each takes a group of pods and one resource, and says that the removed nodes hold no more of it than the
staying nodes can take. Removing a node uses up both what it holds and what it could have taken.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.cluster.state import Cluster
from app.planning.consolidation.bound.packing import Packing, slots
from app.planning.consolidation.survival import Survival
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import NOWHERE, ZONE, Pod, Template

_MOST_OF_EACH = 64  # groups of each sort; leaving some out only loosens the bound
_THRESHOLDS = 12  # for each resource


class Limit(NamedTuple):
    """The costs of the removed nodes add up to `most` or less."""

    costs: Floats
    most: float


def keeping(nodes: Mask, least: int) -> Limit:
    return Limit(nodes.astype(float), float(nodes.sum() - least))


def _limit(held: Floats, can_take: Floats) -> Limit:
    return Limit(held + can_take, can_take.sum())


def capacity_limits(cluster: Cluster, packing: Packing, max_fill: int) -> list[Limit]:
    if not packing.pods:
        return []
    room = packing.room(max_fill)
    limits = [limit for group in _groups(packing) for limit in _by_resource(packing, group, room)]
    return [*limits, *islice(_one_a_node(cluster, packing, room), _MOST_OF_EACH)]


def _groups(packing: Packing) -> Iterator[Mask]:
    """Yield groups of the kinds of pod: those of at least some size, that have to run within some pool."""
    examples, kind = packing.kinds
    size, pool = packing.size[examples], packing.pool[examples]
    volume = np.bincount(kind, packing.volume)
    nothing = np.zeros(len(packing.resources))
    starts = [(nothing, 0), *((nothing, each) for each in _largest(np.bincount(pool, volume)))]
    starts += [(size[each], pool[each]) for each in _largest(volume)]
    for unit, amounts in zip(np.eye(len(nothing)), size.T, strict=True):
        thresholds = np.quantile(np.unique(amounts), np.linspace(0, 1, _THRESHOLDS), method="nearest")
        starts += [(unit * each, 0) for each in thresholds]
    packed, seen = np.packbits(packing.pools, axis=1), set()
    for least, outer in starts:
        is_inside = ~(packed & ~packed[outer]).any(axis=1)
        group = (size >= least).all(axis=1) & is_inside[pool]
        if group.any() and group.tobytes() not in seen:
            seen.add(group.tobytes())
            yield group


def _largest(amounts: Floats | Indexes) -> Indexes:
    return np.argsort(-amounts, kind="stable")[:_MOST_OF_EACH]


def _by_resource(packing: Packing, group: Mask, room: Floats) -> Iterator[Limit]:
    examples, kind = packing.kinds
    sizes = packing.size[examples[group]]
    in_pools = packing.pools[np.unique(packing.pool[examples[group]])].any(axis=0)
    most_pods = slots(sizes.min(axis=0), room) * in_pools
    for resource, amounts in enumerate(sizes.T):
        if not amounts.any():
            continue
        can_take = most_pods * amounts.max()
        # Each resource that all these pods request limits this one, by the best ratio between the two.
        for others, other_room in zip(sizes[amounts > 0].T, room.T, strict=True):
            if others.all():
                can_take = np.minimum(can_take, other_room * (amounts[amounts > 0] / others).max())
        step = np.gcd.reduce(amounts.astype(np.int64))
        held = packing.by_node(packing.size[:, resource] * group[kind])
        yield _limit(held, np.floor(can_take / step * (1 + 1e-12)) * step)


def _one_a_node(cluster: Cluster, packing: Packing, room: Floats) -> Iterator[Limit]:
    """Replicas that repel one another each need a node without one. The largest workloads come first."""
    replicas: dict[tuple[Template, int], list[int]] = defaultdict(list)
    for place, template in enumerate(packing.templates):
        if template.anti_affinity or template.host_ports:
            replicas[template, packing.pool.item(place)].append(place)
    for (template, _), places in sorted(replicas.items(), key=lambda entry: -len(entry[1])):
        if _repels(cluster, template, template):
            can_take = (packing.slots(places[0], room) > 0).astype(float)
            rivals = [each for each in places if _repels(cluster, template, packing.pods[each].template)]
            can_take[packing.node[rivals]] = 0
            yield _limit(np.bincount(packing.node[places], minlength=len(room)).astype(float), can_take)


def _repels(cluster: Cluster, template: Template, other: Template) -> bool:
    """Tell whether a pod can never join a node that runs the other."""
    return not set(template.host_ports).isdisjoint(other.host_ports) or any(
        cluster.pods.covers(term, other) and cluster.nodes.domains(term.topology_key).labelled.all()
        for term in template.anti_affinity
    )


def spread_limits(simulation: Simulation, packing: Packing) -> Iterator[Limit]:
    """keepSpread needs two nodes, or two zones, among those on which a workload runs or could run."""
    assert simulation.reserves
    cluster, replicas = simulation.cluster, defaultdict(list)
    for place, pod in enumerate(packing.pods):
        if domain := simulation.reserves.domain_to_spread(pod):
            replicas[cluster.workloads.of(pod), domain].append(place)
    alike: dict[tuple[str, tuple[int, ...]], list[int]] = defaultdict(list)
    for (_, domain), places in replicas.items():
        alike[domain, tuple(np.unique(packing.pool[places]).tolist())] += places
    zone = cluster.nodes.domains(ZONE).of_node
    for (domain, pools), places in islice(alike.items(), _MOST_OF_EACH):
        nodes = np.logical_or.reduce(packing.pools[list(pools)])
        nodes[packing.node[places]] = True
        yield keeping(nodes, 2)
        for lost in np.unique(zone[nodes]) if domain == "zone" else ():
            yield keeping(nodes & (zone != lost) & (zone != 0), 1)


def survival_limits(
    cluster: Cluster, packing: Packing, survival: Survival, *, is_certain: bool = True
) -> Iterator[Limit]:
    """Without any one domain, the staying nodes still hold all pods but as many as its loss strands today.

    For certain, those may be the largest. It is likely that they are the same as today.
    """
    today = (entry for entry in survival.domains.items() if not cluster.nodes.are_new[entry[1]].all())
    by_size = sorted(today, key=lambda entry: -packing.allocatable[entry[1], 0].sum())
    everyone = [pod for pod in cluster.snapshot.pods if cluster.node_of(pod) != NOWHERE and not pod.finished]
    daemons = [pod for pod in everyone if pod.template.stays_with_node and not pod.terminating]
    for resource, name in enumerate(packing.resources):
        daemon_use = np.bincount(
            [cluster.node_of(pod) for pod in daemons], _requests(daemons, name), len(packing.free)
        )
        can_hold = (packing.allocatable[:, resource] - daemon_use).clip(0)
        needed = np.minimum(_requests(packing.pods, name), packing.size[:, resource])
        largest_first = -np.sort(-np.concatenate([needed, _requests(daemons, name)]))
        for domain, nodes in by_size[:_MOST_OF_EACH]:
            costs = can_hold.copy()
            costs[nodes] = 0
            stranded = survival.stranded_today[domain]
            excused = (largest_first[: len(stranded)] if is_certain else _requests(stranded, name)).sum()
            yield Limit(costs, max(0, costs.sum() - needed.sum() + excused))


def _requests(pods: list[Pod], resource: str) -> Floats:
    return np.array([pod.template.demand.requests.get(resource, 0) for pod in pods], dtype=float)
