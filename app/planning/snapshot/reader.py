"""Build a snapshot from objects in any order."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any

import msgspec
from msgspec.structs import replace

from app.errors import InvalidInputError, Notice, join_path
from app.intake.objects import RawObject
from app.kube import versions, wire
from app.kube.details import OWN_PREFIX, DetailedVolume, DetailedWorkload
from app.kube.owners import main_owner
from app.kube.selectors import selector_of
from app.kube.taints import CONDITION_TAINTS, NOT_READY, UNREACHABLE
from app.planning.snapshot import admission, owners, storage
from app.planning.snapshot.decoding import amounts, decode_as, decode_object, kind_of
from app.planning.snapshot.kinds import CLUSTER_SCOPED, KINDS, WORKLOAD_KINDS
from app.planning.snapshot.model import (
    NOWHERE,
    Identity,
    Node,
    Pod,
    ReplicaController,
    ReplicaRange,
    Snapshot,
    Template,
)
from app.planning.snapshot.templates import Templates
from app.settings import Limits

CONFIG_KINDS = ("KubeDescheduler", "DeschedulerPolicy", "ConfigMap")
SNAPSHOT_COMMAND = "kubectl get nodes,pods,pdb -A -o json"
_OWN_ANNOTATION = re.compile(f'"{OWN_PREFIX[:-1]}'.encode())
_REVISIONS = ("ReplicaSet", "ReplicationController")
_LEADER_WORKER_SET = "leaderworkerset.sigs.k8s.io"


def read_snapshot(objects: Iterable[RawObject], limits: Limits) -> Snapshot:
    """An object that appears twice counts once, in its newer version."""
    snapshot, templates = Snapshot(limits), Templates(limits)
    pods: dict[str, Pod] = {}
    others: dict[Identity, tuple[Any, RawObject]] = {}
    stated: list[int | None] = []
    for item in objects:
        kind = kind_of(item)
        if kind == "Pod":
            pod = read_pod(item, templates)
            # The space sorts before every character of a name, so keys sort by namespace first.
            earlier = pods.setdefault(key := f"{pod.template.namespace} {pod.name}", pod)
            if earlier is not pod and _is_newer(kind, item, earlier.source):
                pods[key] = pod
        elif kind in KINDS:
            fields = decode_object(kind, item)
            meta = fields.metadata
            meta.namespace = "" if kind in CLUSTER_SCOPED else meta.namespace or "default"
            identity = (meta.namespace, kind, meta.name)
            if identity not in others or _is_newer(kind, item, others[identity][1]):
                others[identity] = fields, item
        elif kind in CONFIG_KINDS:
            snapshot.configs.append(item)
        elif kind == "Version":
            stated.append(decode_as(versions.Version, item).minor())
        elif kind.endswith("List"):
            snapshot.empty_lists.add(kind)
    for identity in sorted(others):
        snapshot.objects.add(identity[1], *others[identity])
        _add(snapshot, identity[1], *others[identity], limits)
    if not snapshot.nodes:
        raise InvalidInputError.at("snapshot", f"it has no nodes; take it with: {SNAPSHOT_COMMAND}")
    snapshot.pods = [pods[key] for key in sorted(pods)]
    snapshot.dra_resources |= templates.dra_resources
    _set_version(snapshot, stated, templates)
    for identity in sorted(others):
        controller = snapshot.controllers.get(identity)
        # A Deployment keeps its old revisions as ReplicaSets at zero.
        is_at_zero = (
            controller and not controller.replicas and not (controller.owner and identity[1] in _REVISIONS)
        )
        if (is_at_zero or identity[1] == "CronJob") and (
            found := list(_dormant_pods(snapshot, identity, templates))
        ):
            snapshot.dormant[identity] = found
    _link(snapshot)
    return snapshot


def _set_version(snapshot: Snapshot, stated: list[int | None], templates: Templates) -> None:
    """No kubelet is newer than its API server, so the newest kubelet is the best guess at the server."""
    kubelets = (
        versions.minor_version(each.status.node_info.kubelet_version) for each in snapshot.objects.all("Node")
    )
    snapshot.version = max(filter(None, stated), default=0) or max(
        filter(None, kubelets), default=versions.ASSUMED
    )
    if snapshot.version > versions.NEWEST:
        message = (
            f"The cluster runs Kubernetes 1.{snapshot.version}, and forecasts follow 1.{versions.NEWEST}, "
            "the newest that podplan knows. They may be wrong where it has changed since; upgrade podplan"
        )
        snapshot.notices.append(Notice("version_not_modelled", message))
    for pod in snapshot.pods if snapshot.version >= versions.RESIZE_COMPARES_TOTALS else ():
        if specified := pod.template.as_specified:  # the version was not known when the pod was read
            fields = decode_object("Pod", pod.source)
            pod.template = templates.as_running(specified, fields, pod.source.path, snapshot.version)


def _is_newer(kind: str, item: RawObject, other: RawObject) -> bool:
    def version(each: RawObject) -> tuple[int, str, str]:
        fields = decode_object(kind, each)
        number = str(fields.metadata.resource_version)
        return len(number), number, repr(fields)

    return item.json != other.json and version(item) > version(other)


def read_pod(item: RawObject, templates: Templates) -> Pod:
    fields = decode_as(wire.V1Pod, item)
    meta, status = fields.metadata, fields.status
    node_name, fields.spec.node_name = fields.spec.node_name, ""
    template = templates.of(fields, item)
    # Plain loops and positional arguments: this runs once for every pod.
    ready, restarts, init_restarts, reports_resources = False, 0, 0, False
    for condition in status.conditions:
        if condition.type == "Ready":
            ready = condition.status in wire.TRUE
            break
    for container in status.container_statuses:
        restarts += container.restart_count
        if container.resources or container.allocated_resources:
            reports_resources = True
    for container in status.init_container_statuses:
        init_restarts += container.restart_count
    if claim := status.extended_resource_claim_status:
        templates.dra_resources.update(each.resource_name for each in claim.request_mappings)
    if reports_resources or (status.resources and fields.spec.resources):
        template = templates.as_running(template, fields, item.path)
    finished, terminating = status.phase in ("Succeeded", "Failed"), meta.deletion_timestamp is not None
    return Pod(
        meta.name,
        meta.uid,
        template,
        node_name,
        meta.creation_timestamp,
        status.start_time,
        status.phase,
        finished,
        ready,
        terminating,
        not (finished or terminating),
        status.qos_class or template.demand.qos,
        restarts,
        init_restarts,
        item,
        status.nominated_node_name,
    )


def _node(fields: wire.V1Node, path: str, limits: Limits) -> Node:
    status = fields.status
    readiness = [condition for condition in status.conditions if condition.type == "Ready"]
    capacity = amounts(status.capacity, join_path(path, "status.capacity"), limits)
    allocatable = amounts(status.allocatable, join_path(path, "status.allocatable"), limits)
    due = [CONDITION_TAINTS.get(condition.type) for condition in status.conditions if condition.holds]
    if (
        not (is_ready := all(condition.holds for condition in readiness))
        and UNREACHABLE not in fields.spec.taints
    ):
        due.append(NOT_READY)
    return Node(
        name=fields.metadata.name,
        labels=fields.metadata.labels,
        taints=fields.spec.taints,
        cordoned=fields.spec.unschedulable,
        ready=is_ready,
        heartbeat=readiness[0].last_heartbeat_time if readiness else None,
        allocatable=allocatable or capacity,
        capacity=capacity or allocatable,
        images=status.images,
        opt_out=fields.metadata.annotations.opt_out(),
        terminating=fields.metadata.deletion_timestamp is not None,
        uid=fields.metadata.uid,
        due_taints=tuple(taint for taint in due if taint and taint not in fields.spec.taints),
        declared_features=status.declared_features,
        created=fields.metadata.creation_timestamp,
    )


def _add(snapshot: Snapshot, kind: str, fields: wire.Object, item: RawObject, limits: Limits) -> None:
    meta = fields.metadata
    identity, owner = (meta.namespace, kind, meta.name), main_owner(meta.owner_references)
    match fields:
        case wire.V1Node():
            snapshot.nodes.append(_node(fields, item.path, limits))
        case wire.PodDisruptionBudget():
            snapshot.budgets.append(fields)
        case owners.Deployment(spec=own):
            snapshot.controllers[identity] = ReplicaController(
                own.count, wire.selector(own.selector), owner, own.strategy.type, *own.surge_and_unavailable()
            )
        case owners.HorizontalPodAutoscaler(spec=scaling):
            target = meta.namespace, scaling.scale_target_ref.kind, scaling.scale_target_ref.name
            snapshot.autoscalers[target] = ReplicaRange(meta.name, scaling.min_replicas, scaling.max_replicas)
        case owners.Replicated(spec=spec):
            snapshot.controllers[identity] = ReplicaController(
                spec.count, wire.selector(spec.selector), owner
            )
        case wire.Service():
            snapshot.services.append((meta.namespace, selector_of(fields.spec.selector)))
        case owners.ReplicationController(spec=plain):
            snapshot.controllers[identity] = ReplicaController(
                plain.count, selector_of(plain.selector), owner
            )
        case storage.VolumeClaim():
            snapshot.claims[meta.namespace, meta.name] = fields.spec
        case admission.PriorityClass():
            snapshot.priorities[meta.name] = fields.value
        case admission.DeviceClass():
            snapshot.dra_resources.add(f"deviceclass.resource.kubernetes.io/{meta.name}")
            snapshot.dra_resources.add(fields.spec.extended_resource_name)
        case admission.Namespace():
            snapshot.namespace_labels[meta.name] = meta.labels
            snapshot.namespace_uids[meta.name] = meta.uid
    if kind in WORKLOAD_KINDS and _OWN_ANNOTATION.search(item.json):
        snapshot.annotations[identity] = decode_as(DetailedWorkload, item).metadata.own_annotations()


def _dormant_pods(snapshot: Snapshot, identity: Identity, templates: Templates) -> Iterator[Pod]:
    """Yield the workload's next pod or, of a StatefulSet, each one whose claims are still there."""
    namespace, kind, name = identity
    fields, item = snapshot.objects.get(kind, namespace, name), snapshot.objects.source(kind, namespace, name)
    spec = fields.spec.job_template.spec if kind == "CronJob" else decode_as(DetailedWorkload, item).spec
    path = join_path(item.path, "spec.jobTemplate.spec.template" if kind == "CronJob" else "spec.template")
    if not spec.template.spec.containers or fields.metadata.deletion_timestamp:
        return
    claims: dict[str, list[str]] = {}  # by pod
    if kind == "StatefulSet":
        for pod_name in (f"{name}-{ordinal}" for ordinal in count(fields.spec.ordinals.start)):
            names = (f"{each.metadata.name}-{pod_name}" for each in fields.spec.volume_claim_templates)
            if not (found := [each for each in names if (namespace, each) in snapshot.claims]):
                break
            claims[pod_name] = found
    owner = wire.OwnerReference(kind, name, fields.metadata.uid, controller=True)
    for pod_name, found in (claims or {name: []}).items():
        metadata = wire.Metadata(
            pod_name, namespace, labels=spec.template.metadata.labels, owner_references=(owner,)
        )
        volumes = [DetailedVolume(persistent_volume_claim=wire.ClaimSource(each)) for each in found]
        pod = wire.V1Pod(
            metadata, replace(spec.template.spec, volumes=(*spec.template.spec.volumes, *volumes))
        )
        yield read_pod(RawObject("Pod", path, msgspec.Raw(msgspec.json.encode(pod))), templates)


def _link(snapshot: Snapshot) -> None:
    places = {node.name: index for index, node in enumerate(snapshot.nodes)}
    not_ready = {node.name for node in snapshot.nodes if not node.ready}
    for index, pod in enumerate(snapshot.pods):
        pod.index, pod.node = index, places.get(pod.node_name, NOWHERE)
        pod.serving = pod.ready and pod.active and pod.node_name not in not_ready
    templates = {pod.template for pod in chain(snapshot.pods, *snapshot.dormant.values())}
    for template in templates | {each.as_specified for each in templates if each.as_specified}:
        if template.priority is None and template.priority_class:
            _fill_in_priority(snapshot, template)
        if name := template.labels.get(f"{_LEADER_WORKER_SET}/name"):
            template.restart_group = _restart_group(snapshot, template, name)


def _restart_group(snapshot: Snapshot, template: Template, name: str) -> tuple[str, str] | None:
    """Under any policy, a leader owns its workers, and so takes them with it."""
    found: owners.LeaderWorkerSet | None = snapshot.objects.get("LeaderWorkerSet", template.namespace, name)
    spares_others = found and found.spec.leader_worker_template.restart_policy in ("None", "Default")
    if spares_others and template.labels.get(f"{_LEADER_WORKER_SET}/worker-index") != "0":
        return None
    return name, template.labels.get(f"{_LEADER_WORKER_SET}/group-index", "")


def _fill_in_priority(snapshot: Snapshot, template: Template) -> None:
    """A pod that was written by hand has not had its class resolved by admission."""
    template.priority = snapshot.priorities.get(template.priority_class)
    if found := snapshot.objects.get("PriorityClass", "", template.priority_class):
        template.preempts &= found.preemption_policy != "Never"
