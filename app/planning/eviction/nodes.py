"""Nodes that a safe plan sends no pod to, and nodes that are no saving even when they are empty."""

from collections.abc import Iterable

import numpy as np

from app.kube.taints import untolerated
from app.planning.cluster.nodes import Mask
from app.planning.cluster.state import Cluster
from app.planning.eviction.actions import Move
from app.planning.eviction.wishes import node_opt_out
from app.planning.replacement.replacements import Replacements
from app.planning.report.reply import Refusal
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE, Node, Pod, Template

_PLATFORM_LABELS = ("kubernetes.io/os", "kubernetes.io/arch")


def why_never_freed(node: Node) -> Refusal | None:
    if node.is_virtual:
        return Refusal(
            "virtual_node", f"{node.name} is a virtual node, which is not paid for by its capacity"
        )
    return node_opt_out(node)


def why_kept(scheduler: Scheduler, node: int, stranded: Iterable[Pod] = ()) -> Refusal | None:
    """Say why an emptied node cannot be given up. `stranded` pods wait for a node, as Pending ones do."""
    cluster, source = scheduler.cluster, scheduler.cluster.snapshot.nodes[node]
    if refusal := why_never_freed(source):
        return refusal
    arrived = [pod for pod in cluster.pods_on(node) if not (pod.node_name or pod.template.stays_with_node)]
    waiting = {pod.template: pod for pod in (*scheduler.queue.waiting(), *stranded)}
    if waiting and not arrived and not source.cordoned:
        with cluster.trial():
            cluster.uncordon(node)
            movable = (pod for template, pod in waiting.items() if not template.stays_with_node)
            arrived = next(([pod] for pod in movable if node in scheduler.feasible(pod.template)), [])
    return (
        Refusal("needed_by_pending", f"The Pending pod {arrived[0].key} needs {source.name}")
        if arrived
        else None
    )


class Targets:
    """The scheduler may choose a node on which the replacement would not keep running."""

    def __init__(self, cluster: Cluster, replacements: Replacements) -> None:
        self._cluster, self._replacements, self._nodes = cluster, replacements, cluster.snapshot.nodes
        self._doubtful: Mask = ~cluster.nodes.ready | np.array(
            [
                node.is_virtual or node.terminating or any(t.effect == "NoExecute" for t in node.taints)
                for node in self._nodes
            ]
        )
        self._mixed_labels = [key for key in _PLATFORM_LABELS if len(cluster.nodes.domains(key).names) > 2]

    def check(self, move: Move) -> Refusal | None:
        for node in move.targets[self._doubtful[move.targets]]:
            if refusal := self._check_node(move.pod, self._nodes[node]):
                return refusal
        for key in self._mixed_labels:
            if refusal := self._check_platform(move, key):
                return refusal
        return None

    def _check_node(self, pod: Pod, node: Node) -> Refusal | None:
        if not node.ready:
            return Refusal("would_pend", "It could land on a node that is not Ready")
        if node.terminating:
            return Refusal("not_modelled", f"It could land on {node.name}, which is being deleted")
        if node.is_virtual and not self._nodes[pod.home].is_virtual:
            return Refusal(
                "not_modelled", f"It could land on {node.name}, a virtual node that is billed by the pod"
            )
        lasting = tuple(each for each in self._replacements.of(pod).spec.tolerations if each.seconds is None)
        for taint in untolerated(node.taints, lasting):
            if taint.effect == "NoExecute" and node.name != pod.node_name:
                return Refusal(
                    "not_modelled", f"It could land on {node.name}, and tolerates {taint} only for a time"
                )
        return None

    def _check_platform(self, move: Move, key: str) -> Refusal | None:
        """An image is known to run on the platforms that its pod names, or where a replica runs it."""
        if _selects_by(move.template, key):
            return None
        domains = self._cluster.nodes.domains(key)
        home = domains.of_node.item(move.pod.home)
        proven = {home, 0}  # domain 0 holds the nodes without the label
        if home == 0 or proven.issuperset(domains.of_node[move.targets].tolist()):
            return None
        peers = self._replacements.ready_peers(move.pod, move.template.images)
        proven.update(domains.of_node.item(peer.home) for peer in peers if peer.home != NOWHERE)
        for node in move.targets:
            if (domain := domains.of_node.item(node)) not in proven:
                where = f"{self._nodes[node].name}, which has {key}={domains.names[domain]}"
                return Refusal("not_modelled", f"It could land on {where}, and its images may not run there")
        return None


def _selects_by(template: Template, key: str) -> bool:
    rules = template.node_rules
    selectors = (rules.selector, *(term.labels for term in rules.required or ()))
    return any(requirement.key == key for selector in selectors for requirement in selector)
