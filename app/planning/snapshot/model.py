"""A cluster snapshot as planning sees it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from app.errors import InvalidInputError, Notice, shown, suggestion
from app.intake.objects import RawObject
from app.kube import versions, wire
from app.kube.local_data import NO_LOCAL_DATA, LocalData
from app.kube.selectors import NodeTerm, Selector
from app.kube.taints import Taint, Toleration
from app.planning.snapshot.admission import V1PodGroup
from app.planning.snapshot.decoding import decode_object
from app.settings import Limits

NOWHERE = -1  # the node index of a pod that is on no node of the snapshot
LARGEST_AMOUNT = 2**52  # larger amounts are cut to this, so that running totals stay exact in a float64
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
ARCH = "kubernetes.io/arch"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_VIRTUAL_NODE_LABELS = (
    ("type", "virtual-kubelet"),
    ("eks.amazonaws.com/compute-type", "fargate"),
    ("node.kubernetes.io/instance-type", "eklet"),
    ("liqo.io/type", "virtual-node"),
)
_CONTROL_PLANE_LABELS = (
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
    "node-role.kubernetes.io/controlplane",  # RKE
    "node.kubernetes.io/microk8s-controlplane",
)
_CAPACITY_TYPE_LABELS = (
    "karpenter.sh/capacity-type",
    "eks.amazonaws.com/capacityType",
    "cloud.google.com/gke-provisioning",
    "kubernetes.azure.com/scalesetpriority",
)
# As in cloud.google.com/gke-spot, and machine.openshift.io/interruptible-instance, which is empty.
_SPOT_FLAG = re.compile(r"\b(spot|preemptible|interruptible-instance)$")
_QOS_RANKS = {"BestEffort": 0, "Burstable": 1, "Guaranteed": 2}


class Node(msgspec.Struct, eq=False, gc=False):
    name: str
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    cordoned: bool
    ready: bool
    heartbeat: datetime | None
    allocatable: dict[str, int]
    capacity: dict[str, int]
    images: tuple[wire.Image, ...]
    opt_out: str | None = None  # the annotation that asks to leave it alone
    terminating: bool = False
    uid: str = ""
    # Those that its conditions call for and that it lacks, as it does just before its controller adds them.
    due_taints: tuple[Taint, ...] = ()
    declared_features: tuple[str, ...] = ()
    created: datetime | None = None
    like: str = ""  # for a node that a plan may add, the one that it is modelled on
    price: Decimal | None = None  # for an hour, if it is of a type that is for sale

    @property
    def is_control_plane(self) -> bool:
        return self.runs_etcd or self.runs_api_server

    @property
    def runs_api_server(self) -> bool:
        has_role = self.labels.get("kubernetes.io/role") in ("master", "control-plane")  # the older spelling
        return has_role or any(label in self.labels for label in _CONTROL_PLANE_LABELS)

    @property
    def is_spot(self) -> bool:
        """A provider's own label decides. Failing that, go by the words that other labels use."""
        if kind := next(filter(None, map(self.labels.get, _CAPACITY_TYPE_LABELS)), None):
            return kind.lower() in ("spot", "preemptible")
        return any(
            value.lower() == "spot" or (_SPOT_FLAG.search(key) and value.lower() in ("", "true"))
            for key, value in self.labels.items()
        )

    @property
    def runs_etcd(self) -> bool:
        """Rancher's distributions say so. In others, the control plane nodes run it."""
        return self.labels.get("node-role.kubernetes.io/etcd", "false") != "false"

    @property
    def instance_type(self) -> str:
        return self.labels.get(INSTANCE_TYPE) or self.labels.get("beta.kubernetes.io/instance-type", "")

    @property
    def is_virtual(self) -> bool:
        """Tell whether it stands for a serverless pool, whose capacity is nominal and is not paid for."""
        return any(self.labels.get(key) == value for key, value in _VIRTUAL_NODE_LABELS) or any(
            taint.key == "virtual-kubelet.io/provider" for taint in self.taints
        )


class NodeRules(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """What a pod asks of a node's labels. `required` is None if it has no required affinity."""

    selector: Selector
    required: tuple[NodeTerm, ...] | None
    preferred: tuple[tuple[int, NodeTerm], ...]


class PodTerm(NamedTuple):
    """An affinity term. It covers `namespaces`, and those that `namespace_selector` matches."""

    topology_key: str
    selector: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None


class Spread(NamedTuple):
    topology_key: str
    selector: Selector
    max_skew: int
    hard: bool
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False


class HostPort(NamedTuple):
    protocol: str
    port: int
    address: str  # empty for every address


class Demand(msgspec.Struct, eq=False, gc=False):
    """What a pod takes from a node."""

    requests: dict[str, int]  # those above zero, `pods` among them
    # CPU and memory as requested, then as scored, which counts a missing request as 100m and 200Mi.
    load: tuple[int, ...]
    qos: str


class Template(msgspec.Struct, eq=False, gc=False):
    """The metadata and spec of a pod, without its name and node. Replicas share one instance."""

    namespace: str
    labels: dict[str, str]
    owners: tuple[wire.OwnerReference, ...]
    owner: wire.OwnerReference | None  # the controller, or else the first owner
    annotations: wire.Annotations
    demand: Demand
    priority: int | None
    priority_class: str
    images: tuple[str, ...]
    init_images: tuple[str, ...]
    node_rules: NodeRules
    tolerations: tuple[Toleration, ...]
    affinity: tuple[PodTerm, ...]
    anti_affinity: tuple[PodTerm, ...]
    preferences: tuple[tuple[int, PodTerm], ...]  # a negative weight repels
    spreads: tuple[Spread, ...]
    host_ports: tuple[HostPort, ...]
    has_local_storage: bool  # any emptyDir or hostPath, as the descheduler has it
    claims: tuple[str, ...]
    has_resource_claims: bool
    scheduler: str
    inline_disks: tuple[str, ...]
    ephemeral_claims: tuple[wire.ClaimSpec, ...]  # each new pod gets new ones
    required_features: tuple[str, ...]  # that its node has to declare
    pod_group: str
    preempts: bool
    gated: bool
    restarts_in_place: bool  # its restartPolicy is Always
    local_data: LocalData = NO_LOCAL_DATA  # the volumes that keep it out of a safe plan
    # The LeaderWorkerSet's name and the group's index, if losing this pod restarts that whole group.
    restart_group: tuple[str, str] | None = None
    # During a resize, `demand` is what the node still holds, and this is the template by the spec alone.
    as_specified: "Template | None" = None
    # These follow from the fields above. A plan asks for them several times for each eviction.
    runs_once: bool = False
    is_static: bool = False
    is_daemon: bool = False
    stays_with_node: bool = False

    def __post_init__(self) -> None:
        annotations = self.annotations
        self.runs_once = not self.restarts_in_place or self.owned_by("Job")
        self.is_static = (
            annotations.mirror is not None or annotations.source != "api" or self.owned_by("Node")
        )
        self.is_daemon = self.owned_by("DaemonSet") or annotations.daemonset_pod in wire.TRUE
        self.stays_with_node = self.is_static or self.is_daemon

    @property
    def is_critical(self) -> bool:
        return self.priority_class in SYSTEM_PRIORITIES or (self.priority or 0) >= min(
            SYSTEM_PRIORITIES.values()
        )

    def owned_by(self, *kinds: str) -> bool:
        for owner in self.owners:  # noqa: SIM110 (three times as fast as `any`)
            if owner.kind in kinds:
                return True
        return False


class Pod(msgspec.Struct, eq=False, gc=False):
    name: str
    uid: str
    template: Template
    node_name: str
    created: datetime | None
    started: datetime | None
    phase: str
    finished: bool
    ready: bool  # by its own condition, which lags behind its node's
    terminating: bool
    active: bool  # neither finished nor terminating
    qos: str
    restarts: int
    init_restarts: int
    source: RawObject
    nominated_node: str = ""
    index: int = 0  # its index in `Snapshot.pods`
    node: int = NOWHERE  # its node's index in `Snapshot.nodes`
    serving: bool = False  # active and ready, and not on a node that has stopped being Ready

    @property
    def key(self) -> str:
        return f"{self.template.namespace}/{self.name}"

    @property
    def is_movable(self) -> bool:
        """Tell whether it needs another node if it has to leave its own."""
        return self.active and not self.template.stays_with_node

    def opt_out(self, now: datetime) -> str | None:
        """Return the annotation by which it asks not to be disrupted at this time, if any."""
        return self.template.annotations.opt_out(
            (now - self.started).total_seconds() if self.started else None
        )

    def expendability(self) -> tuple[int, int, bool]:
        """Sort key: lower priority first, then BestEffort, Burstable, Guaranteed."""
        template = self.template
        prefers_no_eviction = template.annotations.prefer_no_eviction is not None
        return template.priority or 0, _QOS_RANKS.get(self.qos, 1), prefers_no_eviction

    def status(self) -> wire.PodStatus:
        """Decode the whole status again: few policies read it, and keeping it would double the memory."""
        pod: wire.V1Pod = decode_object("Pod", self.source)
        return pod.status


class ReplicaController(NamedTuple):
    replicas: int
    selector: Selector
    owner: wire.OwnerReference | None
    # A Deployment's strategy, with its bounds in pods. Other controllers have none.
    strategy: str = ""
    max_surge: int = 0
    max_unavailable: int = 0


class ReplicaRange(NamedTuple):
    autoscaler: str  # the HorizontalPodAutoscaler's name
    least: int
    most: int


class Objects:
    """Each value is of its kind's struct in `kinds.KINDS`. Cluster-scoped objects have the namespace ""."""

    def __init__(self) -> None:
        self._decoded: dict[str, dict[str, dict[str, Any]]] = {}
        self._sources: dict[tuple[str, str, str], RawObject] = {}

    def __contains__(self, kind: str) -> bool:
        return kind in self._decoded

    def add(self, kind: str, fields: wire.Object, source: RawObject) -> None:
        namespace, name = fields.metadata.namespace, fields.metadata.name
        self._decoded.setdefault(kind, {}).setdefault(namespace, {})[name] = fields
        self._sources[kind, namespace, name] = source

    def get(self, kind: str, namespace: str, name: str) -> Any:
        return self._decoded.get(kind, {}).get(namespace, {}).get(name)

    def all(self, kind: str, namespace: str = "") -> Collection[Any]:
        return self.by_name(kind, namespace).values()

    def by_name(self, kind: str, namespace: str = "") -> Mapping[str, Any]:
        return self._decoded.get(kind, {}).get(namespace, {})

    def source(self, kind: str, namespace: str, name: str) -> RawObject:
        return self._sources[kind, namespace, name]


Identity = tuple[str, str, str]  # namespace, kind and name


@dataclass(slots=True)
class Snapshot:
    """Lists are sorted by namespace and name, so nothing depends on the order of the input."""

    limits: Limits = field(default_factory=Limits)
    objects: Objects = field(default_factory=Objects)  # all but the pods, as decoded
    version: int = versions.ASSUMED  # Kubernetes' minor version
    nodes: list[Node] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)
    budgets: list[wire.PodDisruptionBudget] = field(default_factory=list)
    namespace_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    namespace_uids: dict[str, str] = field(default_factory=dict)
    controllers: dict[Identity, ReplicaController] = field(default_factory=dict)
    autoscalers: dict[Identity, ReplicaRange] = field(default_factory=dict)  # by their targets
    annotations: dict[Identity, dict[str, str]] = field(default_factory=dict)  # workloads' `podplan/` ones
    # The pods that CronJobs and workloads at zero would create, before admission. They are not in `pods`.
    dormant: dict[Identity, list[Pod]] = field(default_factory=dict)
    services: list[tuple[str, Selector]] = field(default_factory=list)
    claims: dict[tuple[str, str], wire.ClaimSpec] = field(default_factory=dict)
    dra_resources: set[str] = field(default_factory=set)  # extended resources that DRA serves
    priorities: dict[str, int] = field(default_factory=SYSTEM_PRIORITIES.copy)
    configs: list[RawObject] = field(default_factory=list)  # these may hold a descheduler policy
    empty_lists: set[str] = field(default_factory=set)  # their kinds, such as PodList
    notices: list[Notice] = field(default_factory=list)
    node_load: dict[str, float] | None = None  # from 0 to 1 by node name, if the request has nodeLoad

    def priority_of(self, name: str, path: str) -> int:
        """Return a priority class's value, from the class itself or else from a pod that has it."""
        users = (pod.template.priority for pod in self.pods if pod.template.priority_class == name)
        value = self.priorities[name] if name in self.priorities else next(users, None)
        if value is None:
            cure = "add the output of: kubectl get priorityclasses -o json"
            raise InvalidInputError.at(
                path, f"the priority class {shown(name)} is not in the snapshot; {cure}"
            )
        return value

    def gang_size(self, template: Template) -> int:
        """Return how many pods of its PodGroup have to have a node before any is bound."""
        group: V1PodGroup | None = self.objects.get("PodGroup", template.namespace, template.pod_group)
        return gang.min_count if group and (gang := group.spec.scheduling_policy.gang) else 1

    def unseen_claim(self, template: Template) -> str | None:
        """Return a claim of the pod's whose volume is not in the snapshot, if any."""
        for name in template.claims:
            claim = self.claims.get((template.namespace, name))
            if claim is None or not self.objects.get("PersistentVolume", "", claim.volume_name):
                return name
        return None

    def pods_in(self, namespace: str) -> list[Pod]:
        start = bisect_left(self.pods, namespace, key=lambda pod: pod.template.namespace)
        return self.pods[start : bisect_right(self.pods, namespace, key=lambda pod: pod.template.namespace)]

    def find_pod(self, key: str, path: str) -> Pod:
        namespace, slash, name = key.partition("/")
        if not slash:
            raise InvalidInputError.at(path, f"{shown(key)} has no namespace; write namespace/name")
        place = bisect_left(self.pods, (namespace, name), key=lambda pod: (pod.template.namespace, pod.name))
        if place < len(self.pods) and self.pods[place].key == key:
            return self.pods[place]
        neighbours = [pod.key for pod in self.pods[max(0, place - 5) : place + 5]]
        raise InvalidInputError.at(
            path, f"the pod {shown(key)} is not in the snapshot; {suggestion(key, neighbours)}"
        )
