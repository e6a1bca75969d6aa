"""What a snapshot holds, for a client that offers its nodes, pools and pods in a form."""

from datetime import datetime
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from app.planning.options import SafetyOptions
from app.planning.report.builder import placements
from app.planning.report.reply import Part, Placement
from app.planning.review.costs import pool_of
from app.planning.simulation.actions import SchedulePending
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import ZONE, Node, Snapshot


class ListedNode(Part):
    name: str
    pool: str
    takes_pods: Annotated[bool, Meta(description="It is Ready and open to pods that tolerate nothing")]
    pool_selector: Annotated[str | None, Meta(description="The label that makes it a pool")] = None
    instance_type: str | None = None
    zone: str | None = None


class Inventory(Part):
    component: ClassVar[str] = "InventoryReply"
    nodes: Annotated[list[ListedNode], Meta(description="By name")]
    namespaces: Annotated[list[str], Meta(description="Those that have pods")]
    pods: int
    pending: Annotated[list[Placement], Meta(description="The Pending pods that no node takes")]
    options: Annotated[dict[str, Any], Meta(description="Those of the envelope, unchecked")]


def take_inventory(snapshot: Snapshot, options: dict[str, Any], now: datetime) -> Inventory:
    simulation = Simulation(snapshot, SafetyOptions(), now)
    simulation.apply(SchedulePending())
    scheduler = simulation.scheduler
    return Inventory(
        [_listed(node) for node in sorted(snapshot.nodes, key=lambda node: node.name)],
        sorted({pod.template.namespace for pod in snapshot.pods}),
        len(snapshot.pods),
        [each for each in placements(scheduler, scheduler.pending) if each.node is None],
        options,
    )


def _listed(node: Node) -> ListedNode:
    pool, selector = pool_of(node)
    is_tainted = any(taint.effect != "PreferNoSchedule" for taint in node.taints)
    takes_pods = node.ready and not (node.cordoned or is_tainted or node.is_virtual)
    labels = selector or None, node.instance_type or None, node.labels.get(ZONE)
    return ListedNode(node.name, pool, takes_pods, *labels)
