"""The PodTopologySpread plugin."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from app.kube.selectors import matches
from app.planning.cluster.nodes import Floats, Indexes, Mask, highest, lowest, percent_of
from app.planning.cluster.state import Cluster
from app.planning.scheduler import reasons
from app.planning.snapshot.model import HOSTNAME, ZONE, Spread, Template

_DEFAULT_SKEWS = {HOSTNAME: 3, ZONE: 5}


def included_nodes(cluster: Cluster, template: Template, spread: Spread) -> Mask:
    """Return the nodes that count under the constraint's node inclusion policies."""
    nodes = cluster.nodes
    mask = nodes.matches_affinity(template.node_rules) if spread.honors_affinity else nodes.everywhere
    return mask & nodes.tolerates_taints(template.tolerations) if spread.honors_taints else mask


def _occupied(cluster: Cluster, template: Template, spread: Spread) -> Indexes:
    """Return the node of each pod that counts. The scheduler counts none for an empty selector."""
    members = cluster.pods.spread_members(template.namespace, spread.selector)
    return cluster.nodes_of(members if spread.selector else members[:0])


def _labelled(cluster: Cluster, spreads: Sequence[Spread]) -> Mask:
    mask = cluster.nodes.everywhere
    for spread in spreads:
        mask = mask & cluster.nodes.domains(spread.topology_key).labelled
    return mask


def spread_filters(cluster: Cluster, template: Template) -> Iterator[tuple[reasons.Reason, Mask]]:
    hard = [spread for spread in template.spreads if spread.hard]
    for spread in hard:
        domains = cluster.nodes.domains(spread.topology_key)
        yield reasons.SPREAD_LABEL, domains.labelled
        counted = _labelled(cluster, hard) & included_nodes(cluster, template, spread)
        counts, present = domains.tally(_occupied(cluster, template, spread), counted)
        enough = np.count_nonzero(present) >= max(1, spread.min_domains)
        least = counts[present].min() if enough else 0
        newcomer = matches(spread.selector, template.labels)
        yield reasons.SPREAD_SKEW, (counts <= spread.max_skew + least - newcomer)[domains.of_node]


def spread_score(cluster: Cluster, template: Template, feasible: Indexes) -> Floats | None:
    if not template.spreads:
        selector = cluster.workloads.default_selector(template)
        defaults = [Spread(key, selector, skew, hard=False) for key, skew in _DEFAULT_SKEWS.items()]
        return _score(cluster, template, defaults, feasible, cluster.nodes.everywhere) if selector else None
    soft = [spread for spread in template.spreads if not spread.hard]
    if not soft:
        return None
    # Unlike the defaults, a pod's own constraints give nothing to a node that lacks one of their labels.
    labelled = _labelled(cluster, soft)
    scorable = labelled[feasible]
    scores = np.zeros(len(feasible))
    if scorable.any():
        scores[scorable] = _score(cluster, template, soft, feasible[scorable], labelled)
    return scores


def _score(
    cluster: Cluster, template: Template, spreads: Sequence[Spread], feasible: Indexes, counted: Mask
) -> Floats:
    crowding = np.full(len(feasible), 0.5)  # so that the floor below rounds
    for spread in spreads:
        domains = cluster.nodes.domains(spread.topology_key)
        occupied = _occupied(cluster, template, spread)
        if spread.topology_key == HOSTNAME:
            costs = domains.labelled * float(spread.max_skew - 1)
            np.add.at(costs, occupied[domains.labelled[occupied]], math.log(len(feasible) + 2))
            crowding += costs[feasible]
            continue
        occupied = occupied[included_nodes(cluster, template, spread)[occupied] & counted[occupied]]
        places = domains.of_node[feasible]
        weight = math.log(np.count_nonzero(np.bincount(places)) + 2)
        costs = np.bincount(domains.of_node[occupied], minlength=len(domains.names)) * weight
        costs += spread.max_skew - 1
        costs[0] = 0
        crowding += costs[places]
    np.floor(crowding, out=crowding)
    least, most = lowest(crowding), highest(crowding)
    if not most:
        return np.full(len(feasible), 100.0)
    return percent_of(most + least - crowding, most)
