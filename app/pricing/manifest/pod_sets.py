"""A set of identical pods, and the steps that every kind shares in reading one."""

from typing import Any, TypeVar

import msgspec

from app.errors import join_path, shown
from app.intake.objects import RawObject, decode
from app.pricing.findings import Findings
from app.pricing.manifest.limit_ranges import NamespaceLimits
from app.pricing.manifest.objects import ANNOTATIONS, LONGEST_NAME, Count, Metadata, Pod, PodSpec
from app.pricing.manifest.spelling import refuse_near_misses
from app.pricing.schedules.runs import Schedule
from app.settings import Limits

T = TypeVar("T")


class PodShape(msgspec.Struct, omit_defaults=True, gc=False):
    """All that a pod's size depends on, apart from the catalog."""

    spec: PodSpec
    annotations: dict[str, Any] | None = None
    limit_ranges: NamespaceLimits | None = None


class PodSet(msgspec.Struct, gc=False):
    """The pods that one object makes from one template."""

    kind: str
    namespace: str
    name: str
    metadata: Metadata  # the object's, not the template's
    path: str
    template_path: str
    spec_path: str
    shape: PodShape
    replicas: int = 1
    finished: bool = False
    suspended: bool = False
    nodes_seen: int | None = None  # a live DaemonSet's own count
    schedule: Schedule | None = None
    scale: tuple[int, int] | None = None  # an autoscaler's least and most replicas

    @property
    def subject(self) -> str:
        return (f"{self.kind} {self.namespace}/{self.name}" if self.name else self.kind)[: 2 * LONGEST_NAME]

    def locate(self, path: str) -> str:
        return locate(self.template_path, self.spec_path, path)


def locate(template_path: str, spec_path: str, path: str) -> str:
    """Complete a path that starts at a pod's spec, or else at its annotations."""
    return join_path(template_path if path.startswith(ANNOTATIONS) else spec_path, path)


class ObjectReader(msgspec.Struct, gc=False):
    """Reads one object of a manifest. The paths that it takes start at that object."""

    raw: RawObject
    limits: Limits
    findings: Findings

    def refuse(self, path: str, message: str) -> None:
        self.findings.refuse(join_path(self.raw.path, path), message)

    def decode(self, decoder: msgspec.json.Decoder[T]) -> T:
        if len(self.raw.json) > self.limits.max_workload_bytes:
            what, remedy = (
                "The size of one workload in bytes",
                "Kubernetes itself stores no more than 1.5 MiB",
            )
            raise self.limits.exceeded("max_workload_bytes", what, remedy, self.raw.path)
        return decode(decoder, self.raw.json, self.raw.path)

    def count(self, value: Count | None, path: str) -> int:
        if value is None:
            return 1
        if isinstance(value, str):
            self.refuse(path, f"{shown(value)} is text; write a whole number, without quotes")
        elif value > self.limits.max_replicas:
            path = join_path(self.raw.path, path)
            raise self.limits.exceeded("max_replicas", "The number of pods", "write a smaller number", path)
        elif value < 0 or value % 1:
            self.refuse(path, f"{shown(value)} is not a number of pods; write a whole number, 0 or more")
        else:
            return int(value)
        return 0

    def pod_sets(
        self, metadata: Metadata | None, template: Pod | None, path: str, spec_path: str
    ) -> list[PodSet]:
        """Return the one set of the template at `path`, or none if it has no containers."""
        raw, metadata, template = self.raw, metadata or Metadata(), template or Pod()
        spec = template.spec or PodSpec()
        shape = PodShape(spec, template.metadata.annotations if template.metadata else None)
        paths = raw.path, join_path(raw.path, path), join_path(raw.path, spec_path)
        where = join_path(paths[2], "containers")
        if not spec.containers:
            self.findings.refuse(where, "there are no containers here; check the indentation")
            return []
        containers = spec.containers + (spec.init_containers or [])
        if len(containers) > self.limits.max_pod_containers:
            remedy = "split the pod"
            raise self.limits.exceeded("max_pod_containers", "The number of containers", remedy, where)
        if any(container.resources is None for container in containers):
            refuse_near_misses(raw, spec_path, "resources", self.findings, ("containers", "initContainers"))
        return [PodSet(raw.kind, metadata.namespace_or_default, metadata.shown_name, metadata, *paths, shape)]
