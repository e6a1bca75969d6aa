"""What the cluster has to keep where podplan itself chooses the nodes to free."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from app.kube.owners import TEMPLATE_HASH
from app.kube.selectors import Requirement, Selector
from app.kube.taints import is_start_up, untolerated
from app.planning.cluster.labels import indexes
from app.planning.cluster.nodes import Indexes, Mask
from app.planning.cluster.workloads import Workload
from app.planning.replacement.replacements import Replacements
from app.planning.scheduler.claims import node_filters, read_claim
from app.planning.scheduler.scheduler import Scheduler
from app.planning.simulation.actions import Move
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.snapshot.model import NOWHERE, ZONE, Node, Pod, Template

# The cluster autoscaler waits this long for a new node by default (--max-node-provision-time).
_START_UP = timedelta(minutes=15)
# So many replicas almost always show that a large workload stays spread, and a look at all is slow.
_GLANCE = 12


class Reserve(NamedTuple):
    """At least so many of these nodes have to stay."""

    nodes: Mask
    least: int
    blocker: Blocker


class _Spread(NamedTuple):
    """The ready pods of a workload that has some on several nodes."""

    members: Indexes
    has_zones: bool  # in several zones too


class Reserves:
    def __init__(
        self, scheduler: Scheduler, replacements: Replacements, now: datetime, keep_spread: bool
    ) -> None:
        self._scheduler, self._replacements, self._cluster = scheduler, replacements, scheduler.cluster
        self._now, self._keep_spread = now, keep_spread
        self._open: Mask = self._cluster.nodes.ready & ~self._cluster.nodes.cordoned
        self._zone = self._cluster.nodes.domains(ZONE).of_place
        self._spread_of = cache(self._find_spread)
        self._rollouts: dict[Workload, Template] = {}
        self._is_surveyed = False
        self.all: list[Reserve] = []

    def survey(self) -> None:
        """Find the reserves, the first time that the Pending pods have had their turn."""
        if self._is_surveyed:
            return
        self._is_surveyed = True
        found = (*self._starting(), *self._dormant(), *(self._daemons() if self._keep_spread else ()))
        self.all = list({(each.nodes.tobytes(), each.least): each for each in found}.values())
        self._rollouts = {
            workload: template
            for workload, template in self._surging_rollouts()
            if len(self._scheduler.feasible(template))
        }

    def blocker(self, node: int, leaving: Mask) -> Blocker | None:
        """Say which reserve falls short if this node goes too."""
        for nodes, least, blocker in self.all:
            if (
                nodes[node]
                and np.count_nonzero(nodes & self._cluster.present & ~leaving) - (not leaving[node]) < least
            ):
                return blocker
        return None

    def shortfalls(self, leaving: Mask) -> dict[int, Blocker]:
        """Return some of these emptied nodes that would have to stay. If there are none, all can go."""
        cluster, found, leaving = self._cluster, {}, leaving.copy()
        for nodes, least, blocker in self.all:
            lacking = max(0, least - int(np.count_nonzero(nodes & cluster.present & ~leaving)))
            for node in np.flatnonzero(nodes & leaving)[:lacking].tolist():
                found[node], leaving[node] = blocker, False
        with cluster.trial():
            for node in np.flatnonzero(leaving).tolist() if self._rollouts else ():
                cluster.remove_node(node)
            for workload, template in self._rollouts.items():
                if not self._scheduler.filters.passing(template).any():
                    suited = self._could_run(template) & leaving
                    node = int((suited if suited.any() else leaving).argmax())
                    found.setdefault(node, Cause.NEEDED_BY_ROLLOUT(name=_name(workload)))
        return found

    def narrows_spread(self, move: Move, leaving: Mask) -> Blocker | None:
        """Judge a workload's spread when the last of its pods on these nodes, or on the move's own, goes."""
        if (spread := self._spread(move.pod)) is None or self._is_kept(spread, leaving, move.source):
            return None
        workload = self._cluster.workloads.of(move.pod)
        others = self._cluster.nodes_of(spread.members)
        if (leaving[others] | (others == move.source)).any():
            return None
        if spread.has_zones and _could_be_one(self._zone[others], self._zone[move.targets]):
            return Cause.ONE_DOMAIN(workload=_name(workload), domain="zone")
        if _could_be_one(others + 1, move.targets + 1):
            return Cause.ONE_DOMAIN(workload=_name(workload), domain="node")
        return None

    def domain_to_spread(self, pod: Pod) -> str | None:
        """Return "zone" or "node" if the pod's workload has to keep two of those."""
        spread = self._spread(pod)
        return spread and ("zone" if spread.has_zones else "node")

    def spread_is_open(self, pod: Pod, leaving: Mask) -> bool:
        """Tell whether it still matters to its workload's spread where the pod lands."""
        spread = self._spread(pod)
        return spread is not None and not self._is_kept(spread, leaving, self._cluster.node_of(pod))

    def _spread(self, pod: Pod) -> _Spread | None:
        return self._spread_of(self._cluster.workloads.of(pod)) if self._keep_spread and pod.serving else None

    def _is_kept(self, spread: _Spread, leaving: Mask, source: int) -> bool:
        """Tell whether the pods that stay where they are suffice."""
        for members in (spread.members[:: len(spread.members) // _GLANCE + 1], spread.members):
            nodes = self._cluster.nodes_of(members)
            staying = nodes[~leaving[nodes] & (nodes != source)]
            domains = set(self._zone[staying].tolist()) - {0} if spread.has_zones else set(staying.tolist())
            if len(domains) > 1:
                return True
        return False

    def _find_spread(self, workload: Workload) -> _Spread | None:
        pods = self._ready.get(workload, [])
        nodes = [pod.node for pod in pods]
        if len(set(nodes)) < 2 or pods[0].template.runs_once:
            return None
        return _Spread(indexes(pods), len(set(self._zone[nodes].tolist()) - {0}) > 1)

    @cached_property
    def _ready(self) -> dict[Workload, list[Pod]]:
        ready: dict[Workload, list[Pod]] = defaultdict(list)
        for pods in self._cluster.pods.replicas.values():
            found = [pod for pod in pods if pod.serving and pod.node != NOWHERE]
            if found and pods[0].template.owners:
                ready[self._cluster.workloads.of(pods[0])] += found
        return ready

    def _daemons(self) -> Iterator[Reserve]:
        """A DaemonSet that serves traffic from nodes of its own is a workload like any other."""
        cluster = self._cluster
        for workload, pods in self._ready.items():
            template = pods[0].template
            if not (template.is_daemon and cluster.workloads.has_service(template)):
                continue
            nodes = ~cluster.nodes.everywhere
            nodes[[pod.node for pod in pods]] = True
            if nodes[cluster.nodes.ready & cluster.present].all():
                continue
            count = int(np.count_nonzero(nodes))
            yield Reserve(
                nodes, min(2, count), Cause.NEEDED_FOR_SPREAD(workload=_name(workload), domain="node")
            )
            zones = set(self._zone[:-1][nodes].tolist()) - {0}
            for zone in sorted(zones) if len(zones) > 1 else ():
                blocker = Cause.NEEDED_FOR_SPREAD(workload=_name(workload), domain="zone")
                yield Reserve(nodes & (self._zone[:-1] != zone), 1, blocker)

    def _dormant(self) -> Iterator[Reserve]:
        snapshot, table = self._cluster.snapshot, self._cluster.nodes
        for (namespace, kind, name), pods in snapshot.dormant.items():
            for pod in pods:
                nodes = self._could_run(self._replacements.of_new(pod).template)
                if nodes.any():
                    yield Reserve(nodes, 1, Cause.NEEDED_BY_DORMANT(kind=kind, name=f"{namespace}/{name}"))
        in_use = self._scheduler.filters.volumes.in_use
        for (namespace, name), claim in snapshot.claims.items():
            if claim.volume_name and (namespace, name) not in in_use:
                nodes = self._open.copy()
                for _, passing in node_filters(table, [read_claim(snapshot, namespace, name, in_use=False)]):
                    nodes &= passing
                if nodes.any():
                    blocker = Cause.NEEDED_BY_DORMANT(kind="user of the claim", name=f"{namespace}/{name}")
                    yield Reserve(nodes, 1, blocker)

    def _could_run(self, template: Template) -> Mask:
        """Return the nodes that suit the pod and are large enough for it, with or without room."""
        nodes = self._scheduler.filters.suited(template) & self._open
        return nodes & self._cluster.nodes.large_enough(template.demand)

    def _starting(self) -> Iterator[Reserve]:
        cluster = self._cluster
        waiting = {pod.template: pod for pod in self._scheduler.pending if cluster.node_of(pod) == NOWHERE}
        for place, node in enumerate(cluster.snapshot.nodes if waiting else ()):
            for template, pod in waiting.items() if self._is_starting(node) else ():
                if self._would_take(place, template):
                    only = np.arange(cluster.nodes.count) == place
                    yield Reserve(only, 1, Cause.STARTING(node=node.name, pod=pod.key))
                    break

    def _is_starting(self, node: Node) -> bool:
        return not node.like and (self._is_young(node) or any(map(is_start_up, node.taints)))

    def _is_young(self, node: Node) -> bool:
        """Karpenter labels a node as initialized once the start-up taints of its NodePool have gone."""
        if "karpenter.sh/registered" in node.labels and "karpenter.sh/initialized" not in node.labels:
            return True
        return node.created is not None and self._now - node.created < _START_UP

    def _would_take(self, place: int, template: Template) -> bool:
        """Any taint of a young node may be a start-up taint, and its devices may not be listed yet."""
        node = self._cluster.snapshot.nodes[place]
        lasting = [
            taint
            for taint in (() if self._is_young(node) else node.taints)
            if taint.effect != "PreferNoSchedule" and not is_start_up(taint)
        ]
        return (
            not template.stays_with_node
            and bool(self._cluster.nodes.matches_affinity(template.node_rules)[place])
            and not untolerated(lasting, template.tolerations)
            and all(
                (node.allocatable.get(name) or need) >= need
                for name, need in template.demand.requests.items()
            )
        )

    def _surging_rollouts(self) -> Iterator[tuple[Workload, Template]]:
        """Yield the Deployments whose rollout has to start a pod before it may stop one, with that pod."""
        for workload, pods in self._ready.items():
            deployment = self._cluster.snapshot.controllers.get(workload)
            if deployment and deployment.max_surge and not deployment.max_unavailable:
                yield workload, next_revision(self._replacements.of(pods[0]).template)


def next_revision(template: Template) -> Template:
    """Rules that count only the pods of one revision start afresh with the next."""
    own = Requirement(TEMPLATE_HASH, "In", (template.labels.get(TEMPLATE_HASH, ""),))

    def renewed(selector: Selector) -> Selector:
        return tuple(own._replace(values=("next",)) if each == own else each for each in selector)

    return replace(
        template,
        labels=template.labels | {TEMPLATE_HASH: "next"},
        anti_affinity=tuple(
            term._replace(selector=renewed(term.selector)) for term in template.anti_affinity
        ),
        spreads=tuple(spread._replace(selector=renewed(spread.selector)) for spread in template.spreads),
    )


def _could_be_one(others: Indexes, targets: Indexes) -> bool:
    """Both hold domains, where 0 is none."""
    known = set(others.tolist()) - {0}
    return len(known) < 2 and (not known or bool(np.isin(targets, [0, *known]).any()))


def _name(workload: Workload) -> str:
    return f"{workload.namespace}/{workload.name}"
