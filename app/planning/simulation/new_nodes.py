"""Nodes that a plan may add. They are declared at the start, and absent until their action."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from app.kube.quantity import GIB
from app.kube.taints import is_start_up
from app.planning.cluster.state import Cluster
from app.planning.node_types import NodeType
from app.planning.snapshot.model import ARCH, HOSTNAME, INSTANCE_TYPE, NOWHERE, Node, Pod, Snapshot

# Taints that describe a node's present state, which a new node does not share.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "cloud.google.com/impending-node-termination",
    "NodeWithImpairedVolumes",
    "karpenter.sh/disrupt",
)
# Labels with these in their keys describe the machine, and so do not hold for another type.
_MACHINE_LABELS = ("/instance-", "/machine-", "/sku-", "nvidia.com/", "accelerator", "feature.node.")
# A price list seldom gives the architecture, but the names of AWS, Google Cloud and Azure tell it.
_ARM_TYPES = re.compile(r"a1\.|[a-z]+\d+g[a-z-]*\.|(t2a|c4a|n4a|a4x)-|Standard_[A-Z]+[\d-]+[a-z]*p")
_CLOUD_TYPES = re.compile(r"[a-z]+\d+[a-z-]*\.\w|[a-z]\d[a-z]?-|Standard_")
_SHARED_LABELS = ("zone", "region", "pool", "group")  # these stay, even if the node is named after one
_POOL_RESOURCES = ("pods", "ephemeral-storage")  # a pool's settings decide these


def of_type(snapshot: Snapshot, node: Node, kind: NodeType) -> Node:
    """Return the node as it would be with the type's size, labels and price, as an original to copy."""
    twin = next((each for each in (node, *snapshot.nodes) if each.instance_type == kind.name), None)
    labels = {key: value for key, value in node.labels.items() if not _describes_machine(key)}
    if _ARM_TYPES.match(kind.name):
        labels[ARCH] = "arm64"
    elif _CLOUD_TYPES.match(kind.name) and ARCH in labels:
        labels[ARCH] = "amd64"
    if twin:
        labels |= {key: value for key, value in twin.labels.items() if _describes_machine(key) or key == ARCH}
    labels |= {key: kind.name for key in node.labels if key.endswith("/instance-type")}
    labels |= {INSTANCE_TYPE: kind.name, **kind.labels}
    if ARCH in labels and f"beta.{ARCH}" in labels:
        labels[f"beta.{ARCH}"] = labels[ARCH]
    of_pool = {name: node.allocatable[name] for name in _POOL_RESOURCES if name in node.allocatable}
    allocatable = of_pool | dict(kind.allocatable or _estimate_allocatable(kind, twin, node))
    capacity = allocatable | dict(kind.capacity)
    return replace(node, labels=labels, allocatable=allocatable, capacity=capacity, price=kind.price)


def _describes_machine(key: str) -> bool:
    return any(mark in key for mark in _MACHINE_LABELS)


def _estimate_allocatable(kind: NodeType, twin: Node | None, node: Node) -> dict[str, int]:
    """Go by a node of this very type. Or else keep back what the pool's node does, or more if larger.

    What a system reserves grows with the machine, but no faster, so the estimate errs on the small side.
    """
    if twin:
        return {name: size for name, size in twin.allocatable.items() if name not in _POOL_RESOURCES}
    estimate = dict(kind.capacity)
    for name in ("cpu", "memory"):
        own, nominal = node.capacity.get(name, 0), kind.capacity[name]
        # The kernel takes its part before the kubelet counts, so a node of "32 GiB" has a little less.
        own = -(-own // GIB) * GIB if name == "memory" else own
        reserved = own - node.allocatable.get(name, 0)
        estimate[name] = max(0, nominal - max(reserved, -(-reserved * nominal // max(1, own))))
    return estimate


def copies_of(snapshot: Snapshot, originals: Sequence[Node]) -> Iterator[Node]:
    """Yield a new node for each: Ready, open and without images."""
    taken, numbers = {node.name for node in snapshot.nodes}, count(1)
    for node in originals:
        name = next(name for number in numbers if (name := f"{node.name}-new-{number}") not in taken)
        own_names = {node.name, node.labels.get(HOSTNAME)}
        yield replace(
            node,
            name=name,
            like=node.name,
            uid="",
            labels={
                key: name if value in own_names and not any(mark in key for mark in _SHARED_LABELS) else value
                for key, value in node.labels.items()
            },
            taints=tuple(
                taint
                for taint in node.taints
                if not (taint.key.startswith(_PASSING_TAINTS) or is_start_up(taint))
            ),
            cordoned=False,
            ready=True,
            due_taints=(),
            terminating=False,
            images=(),
        )


def with_nodes(snapshot: Snapshot, nodes: Sequence[Node]) -> Snapshot:
    """Append the nodes, with the attach limits of those that they are like."""
    for node in nodes:
        if csi_node := snapshot.objects.get("CSINode", "", node.like):
            renamed = replace(csi_node, metadata=replace(csi_node.metadata, name=node.name))
            snapshot.objects.add("CSINode", renamed, snapshot.objects.source("CSINode", "", node.like))
    return dataclasses.replace(snapshot, nodes=[*snapshot.nodes, *nodes])


def declare_daemons(cluster: Cluster) -> dict[int, list[Pod]]:
    """Return the DaemonSet and static pods that each new node will get."""
    daemons = {
        place: [
            replace(pod, name=f"{pod.name}-{place}", node_name="", node=NOWHERE)
            for pod in cluster.residents[cluster.nodes.index[node.like]]
            if pod.template.stays_with_node and pod.active
        ]
        for place, node in enumerate(cluster.snapshot.nodes)
        if node.like
    }
    if daemons:
        cluster.add_pods([pod for pods in daemons.values() for pod in pods])
    return daemons
