"""The lenient decoder of pods, for what people write: nulls, numbers as names, and misplaced keys.

Recorded quotes store a pod's spec in this form, so keep the names and the order of its fields.
"""

from typing import Any

import msgspec
from msgspec import UNSET

_NoMapping = list[Any] | str | int | float | bool  # for a field whose wrong type gets only a warning


class Lenient(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class _Misplaced(Lenient):
    """Keys that slip out of `resources` when YAML is indented wrongly. Read only to be refused."""

    limits: Any = UNSET
    requests: Any = UNSET
    limit: Any = UNSET
    request: Any = UNSET
    cpu: Any = UNSET
    memory: Any = UNSET


MISPLACED_KEYS = _Misplaced.__struct_fields__


class LenientContainer(_Misplaced):
    name: str | int | None = None
    resources: dict[str, Any] | None = None
    restart_policy: str | None = None


class LenientNodeAffinity(Lenient, rename={"required": "requiredDuringSchedulingIgnoredDuringExecution"}):
    required: Any = None


class LenientAffinity(Lenient):
    node_affinity: LenientNodeAffinity | _NoMapping | None = None


class LenientPodSpec(_Misplaced):
    containers: list[LenientContainer] | None = None
    init_containers: list[LenientContainer] | None = None
    resources: dict[str, Any] | None = None
    overhead: dict[str, Any] | None = None
    runtime_class_name: str | None = None
    node_selector: Any = None
    affinity: LenientAffinity | _NoMapping | None = None
    active_deadline_seconds: Any = None
    # More misplaced or misspelt keys, read only to be refused.
    replicas: Any = UNSET
    init_container: list[LenientContainer] | None = None
    initcontainers: list[LenientContainer] | None = None


class LenientOwnerReference(Lenient):
    api_version: str | None = None
    kind: str | None = None
    name: str | int | None = None
    uid: str | None = None
    controller: bool | None = None


class LenientMetadata(Lenient):
    name: str | int | None = None
    generate_name: str | None = None
    namespace: str | int | None = None
    uid: str | None = None
    annotations: dict[str, Any] | None = None
    labels: dict[str, Any] | None = None
    owner_references: list[LenientOwnerReference] | None = None

    @property
    def shown_name(self) -> str:
        return str(self.generate_name or "" if self.name is None else self.name)

    @property
    def namespace_or_default(self) -> str:
        return "default" if self.namespace in (None, "") else str(self.namespace)

    def label(self, key: str) -> str | None:
        return None if (value := (self.labels or {}).get(key)) is None else str(value)


class _Condition(Lenient):
    type: str | None = None
    status: Any = None


class LenientContainerStatus(Lenient):
    name: str | int | None = None
    resources: dict[str, Any] | None = None


class LenientStatus(Lenient):
    phase: Any = None
    resources: dict[str, Any] | None = None
    conditions: list[_Condition] | None = None
    desired_number_scheduled: int | None = None
    observed_generation: Any = None
    container_statuses: list[LenientContainerStatus] | None = None
    init_container_statuses: list[LenientContainerStatus] | None = None

    def has_condition(self, *types: str) -> bool:
        return any(each.type in types and each.status in ("True", True) for each in self.conditions or ())


class LenientObject(Lenient):
    api_version: str | None = None
    metadata: LenientMetadata | None = None


class LenientPod(LenientObject):
    """A pod, or a workload's template for one."""

    spec: LenientPodSpec | None = None
    status: LenientStatus | None = None
