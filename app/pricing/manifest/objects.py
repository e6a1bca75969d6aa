"""The fields of Kubernetes objects that a price depends on. Nothing else, such as `env`, is ever decoded."""

from typing import Any

import msgspec
from msgspec import UNSET

LONGEST_NAME = 253  # Kubernetes allows no more, so messages show no more
ANNOTATIONS = "metadata.annotations"
SIZING_ANNOTATIONS = ("cpu", "memory", "mem", "gpu-count", "cpu-type", "gpu-type")  # after a catalog's prefix
BUILT_IN = ""  # the API group of all of Kubernetes' own workloads

Quantities = dict[str, Any]
Count = int | float | str  # wider than Kubernetes allows, so that a fault can say how to mend it
_NoMapping = list[Any] | str | int | float | bool  # for a field whose wrong type gets only a warning


def group_of(api_version: str | None) -> str:
    """The groups of Kubernetes' own workloads count as one, since kinds have moved between them."""
    group = (api_version or "").partition("/")[0]
    return group if "." in group and group != "apps.openshift.io" else BUILT_IN


class _Fields(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class _Misplaced(_Fields):
    """Keys that slip out of `resources` when YAML is indented wrongly. Read only to be refused."""

    limits: Any = UNSET
    requests: Any = UNSET
    limit: Any = UNSET
    request: Any = UNSET
    cpu: Any = UNSET
    memory: Any = UNSET


MISPLACED_KEYS = _Misplaced.__struct_fields__


class Container(_Misplaced):
    name: str | int | None = None
    resources: dict[str, Any] | None = None
    restart_policy: str | None = None


class NodeAffinity(_Fields, rename={"required": "requiredDuringSchedulingIgnoredDuringExecution"}):
    required: Any = None


class Affinity(_Fields):
    node_affinity: NodeAffinity | _NoMapping | None = None


class PodSpec(_Misplaced):
    containers: list[Container] | None = None
    init_containers: list[Container] | None = None
    resources: dict[str, Any] | None = None
    overhead: Quantities | None = None
    runtime_class_name: str | None = None
    node_selector: Any = None
    affinity: Affinity | _NoMapping | None = None
    active_deadline_seconds: Any = None
    # More slips, read only to be refused.
    replicas: Any = UNSET
    init_container: list[Container] | None = None
    initcontainers: list[Container] | None = None


class OwnerReference(_Fields):
    api_version: str | None = None
    kind: str | None = None
    name: str | int | None = None
    uid: str | None = None
    controller: bool | None = None


class Metadata(_Fields):
    name: str | int | None = None
    generate_name: str | None = None
    namespace: str | int | None = None
    uid: str | None = None
    annotations: dict[str, Any] | None = None
    labels: dict[str, Any] | None = None
    owner_references: list[OwnerReference] | None = None

    @property
    def shown_name(self) -> str:
        return str(self.generate_name or "" if self.name is None else self.name)

    @property
    def namespace_or_default(self) -> str:
        return "default" if self.namespace in (None, "") else str(self.namespace)

    def label(self, key: str) -> str | None:
        return None if (value := (self.labels or {}).get(key)) is None else str(value)


class _Condition(_Fields):
    type: str | None = None
    status: Any = None


class ContainerStatus(_Fields):
    name: str | int | None = None
    resources: dict[str, Any] | None = None


class Status(_Fields):
    phase: Any = None
    conditions: list[_Condition] | None = None
    desired_number_scheduled: int | None = None
    observed_generation: Any = None
    container_statuses: list[ContainerStatus] | None = None
    init_container_statuses: list[ContainerStatus] | None = None

    def has_condition(self, *types: str) -> bool:
        return any(each.type in types and each.status in ("True", True) for each in self.conditions or ())


class Header(_Fields):
    api_version: str | None = None
    metadata: Metadata | None = None


class _Names(_Fields):
    name: str | int | None = None
    namespace: str | int | None = None


class NamesOnly(_Fields):
    api_version: str | None = None
    metadata: _Names | None = None


class Pod(Header):
    """A pod, or a workload's template for one."""

    spec: PodSpec | None = None
    status: Status | None = None


class ControllerSpec(_Fields):
    template: Pod | None = None
    replicas: Count | None = None
    parallelism: Count | None = None
    completions: Count | None = None
    active_deadline_seconds: Any = None
    suspend: bool | None = None
    job_template: "Controller | None" = None
    schedule: str | None = None
    time_zone: str | None = None
    concurrency_policy: str | None = None
    starting_deadline_seconds: int | None = None


class Controller(Header):
    spec: ControllerSpec | None = None
    status: Status | None = None


class CustomSpec(_Fields):
    template: Pod
    replicas: Count | None = None


class CustomController(Header, kw_only=True):
    """An unknown kind, whose other fields may mean anything."""

    spec: CustomSpec


class _ScaleTarget(_Fields):
    kind: str
    name: str | int


class AutoscalerSpec(_Fields):
    scale_target_ref: _ScaleTarget
    max_replicas: Count
    min_replicas: Count | None = None


class Autoscaler(Header, kw_only=True):
    spec: AutoscalerSpec


class _ScaledObjectTarget(_Fields):
    name: str | int
    kind: str = "Deployment"


class _ScaledObjectSpec(_Fields):
    scale_target_ref: _ScaledObjectTarget
    min_replica_count: Count | None = None
    max_replica_count: Count | None = None
    idle_replica_count: Count | None = None


class ScaledObject(Header, kw_only=True):
    spec: _ScaledObjectSpec


class LimitRangeItem(_Fields):
    type: str | None = None
    min: Quantities | None = None
    max: Quantities | None = None
    default: Quantities | None = None
    default_request: Quantities | None = None
    max_limit_request_ratio: Quantities | None = None


class _LimitRangeSpec(_Fields):
    limits: list[LimitRangeItem] | None = None


class LimitRange(Header):
    spec: _LimitRangeSpec | None = None


class _Overhead(_Fields):
    pod_fixed: Quantities | None = None


class RuntimeClass(Header):
    overhead: _Overhead | None = None
