"""Build a snapshot from objects in any order."""

from collections.abc import Iterable
from typing import Any

from app.errors import InvalidInputError, join_path
from app.intake.objects import RawObject
from app.kube.selectors import selector_of
from app.planning.snapshot import wire
from app.planning.snapshot.decoding import amounts, decode_object, kind_of
from app.planning.snapshot.model import NOWHERE, Controller, Node, Pod, Snapshot
from app.planning.snapshot.templates import Templates, main_owner
from app.settings import Limits

CONFIG_KINDS = ("KubeDescheduler", "DeschedulerPolicy", "ConfigMap")
SNAPSHOT_COMMAND = "kubectl get nodes,pods,pdb -A -o json"
_CLUSTER_SCOPED = ("Node", "Namespace", "PersistentVolume", "PriorityClass")
_TRUE = ("True", "true", True)


def read_snapshot(objects: Iterable[RawObject], limits: Limits) -> Snapshot:
    """An object that appears twice counts once, in its newer version."""
    snapshot, templates = Snapshot(), Templates(limits)
    pods: dict[str, Pod] = {}
    others: dict[tuple[str, str, str], tuple[Any, RawObject]] = {}
    for item in objects:
        kind = kind_of(item)
        if kind == "Pod":
            pod = _pod(item, templates)
            # The space sorts before every character of a name, so keys sort by namespace first.
            earlier = pods.setdefault(key := f"{pod.template.namespace} {pod.name}", pod)
            if earlier is not pod and _is_newer(kind, item, earlier.source):
                pods[key] = pod
        elif kind in wire.KINDS:
            fields = decode_object(kind, item)
            meta = fields.metadata
            meta.namespace = "" if kind in _CLUSTER_SCOPED else meta.namespace or "default"
            identity = (kind, meta.namespace, meta.name)
            if identity not in others or _is_newer(kind, item, others[identity][1]):
                others[identity] = fields, item
        elif kind in CONFIG_KINDS:
            snapshot.configs.append(item)
    for identity in sorted(others):
        _add(snapshot, identity[0], *others[identity], limits)
    if not snapshot.nodes:
        raise InvalidInputError.at("snapshot", f"it has no nodes; take it with: {SNAPSHOT_COMMAND}")
    snapshot.pods = [pods[key] for key in sorted(pods)]
    _link(snapshot)
    return snapshot


def _is_newer(kind: str, item: RawObject, other: RawObject) -> bool:
    def version(each: RawObject) -> tuple[int, str, str]:
        fields = decode_object(kind, each)
        number = str(fields.metadata.resource_version)
        return len(number), number, repr(fields)

    return item.json != other.json and version(item) > version(other)


def _pod(item: RawObject, templates: Templates) -> Pod:
    fields: wire.Pod = decode_object("Pod", item)
    meta, status = fields.metadata, fields.status
    node_name, fields.spec.node_name = fields.spec.node_name, ""
    template = templates.of(fields, item.path)
    # Plain loops and positional arguments: this runs once for every pod.
    ready, restarts, init_restarts = False, 0, 0
    for condition in status.conditions:
        if condition.type == "Ready":
            ready = condition.status in _TRUE
            break
    for container in status.container_statuses:
        restarts += container.restart_count
    for container in status.init_container_statuses:
        init_restarts += container.restart_count
    return Pod(
        meta.name,
        meta.uid,
        template,
        node_name,
        meta.creation_timestamp,
        status.start_time,
        status.phase,
        status.phase in ("Succeeded", "Failed"),
        ready,
        meta.deletion_timestamp is not None,
        status.qos_class or template.demand.qos,
        restarts,
        init_restarts,
        item,
    )


def _node(fields: wire.Node, path: str, limits: Limits) -> Node:
    status = fields.status
    readiness = [condition for condition in status.conditions if condition.type == "Ready"]
    capacity = amounts(status.capacity, join_path(path, "status.capacity"), limits)
    allocatable = amounts(status.allocatable, join_path(path, "status.allocatable"), limits)
    return Node(
        name=fields.metadata.name,
        labels=fields.metadata.labels,
        taints=fields.spec.taints,
        cordoned=fields.spec.unschedulable,
        ready=all(condition.status in _TRUE for condition in readiness),
        heartbeat=readiness[0].last_heartbeat_time if readiness else None,
        allocatable=allocatable or capacity,
        capacity=capacity or allocatable,
        images=status.images,
    )


def _add(snapshot: Snapshot, kind: str, fields: wire.Object, item: RawObject, limits: Limits) -> None:
    meta = fields.metadata
    identity, owner = (meta.namespace, kind, meta.name), main_owner(meta.owner_references)
    match fields:
        case wire.Node():
            snapshot.nodes.append(_node(fields, item.path, limits))
        case wire.Budget():
            snapshot.budgets.append(fields)
        case wire.Controller(spec=spec):
            snapshot.controllers[identity] = Controller(spec.replicas, wire.selector(spec.selector), owner)
        case wire.PlainSelectorObject(spec=plain) if kind == "Service":
            snapshot.services.append((meta.namespace, selector_of(plain.selector)))
        case wire.PlainSelectorObject(spec=plain):
            snapshot.controllers[identity] = Controller(plain.replicas, selector_of(plain.selector), owner)
        case wire.VolumeClaim():
            snapshot.claims[meta.namespace, meta.name] = fields.spec
        case wire.PersistentVolume():
            required = fields.spec.node_affinity.required
            snapshot.volume_affinity[meta.name] = required.terms() if required else None
        case wire.PriorityClass():
            snapshot.priorities[meta.name] = fields.value
        case _:
            snapshot.namespace_labels[meta.name] = meta.labels


def _link(snapshot: Snapshot) -> None:
    places = {node.name: index for index, node in enumerate(snapshot.nodes)}
    for index, pod in enumerate(snapshot.pods):
        pod.index, pod.home = index, places.get(pod.node_name, NOWHERE)
        if pod.template.priority is None:
            pod.template.priority = snapshot.priorities.get(pod.template.priority_class)
