"""A set of identical pods: what every kind of object is read into."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

from app.errors import Fault, join_path
from app.kube.lenient import LenientMetadata, LenientPodSpec
from app.kube.limit_ranges import NamespaceLimits
from app.pricing.manifest.fields import Field
from app.pricing.manifest.objects import ANNOTATIONS, LONGEST_NAME
from app.pricing.quantities import ResourceList
from app.pricing.reply import UsageSource
from app.pricing.schedules.runs import Schedule

AutoscalerTarget = Literal["replicas", "times", "nothing"]  # times are the pods of each replica


class PodShape(msgspec.Struct, omit_defaults=True, gc=False):
    """All that a pod's size depends on, apart from the catalog."""

    spec: LenientPodSpec
    annotations: dict[str, Any] | None = None
    limit_ranges: NamespaceLimits | None = None


class PodPaths(msgspec.Struct, frozen=True, gc=False):
    """Where the parts of a pod stand in the input."""

    metadata: str
    spec: str
    containers: tuple[str, ...] = ()  # set if an operator gathers them from several places
    derived: tuple[int, ...] = ()  # the containers whose priced resources no single field holds
    first_added_init: int | None = None  # the init containers from this one on are the operator's

    def locate(self, path: str) -> str:
        """Complete a path that starts at a pod's spec, or else at its annotations."""
        if path.startswith(ANNOTATIONS):
            return join_path(self.metadata, path.removeprefix("metadata."))
        if self.containers and path.startswith("containers"):
            index, _, rest = path.removeprefix("containers").lstrip("[").partition("]")
            return self.containers[int(index or 0)] + ("" if int(index or 0) in self.derived else rest)
        return self.spec if self._is_added_init(path) else join_path(self.spec, path)

    def is_editable(self, path: str) -> bool:
        is_derived = any(path.startswith(f"containers[{index}]") for index in self.derived)
        return not (is_derived or self._is_added_init(path))

    def _is_added_init(self, path: str) -> bool:
        if self.first_added_init is None or not path.startswith("initContainers["):
            return False
        return int(path.removeprefix("initContainers[").partition("]")[0]) >= self.first_added_init


class Batch(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel", gc=False):
    """Marks pods that run to completion."""

    completions: int | None = None  # set if more pods have to succeed than run at once
    deadline_seconds: int | None = None
    lingers_seconds: int = 0  # how long the pods stay once their job has ended


UNNAMED = ""  # holds the sum of a sample whose containers have no names


class Usage(msgspec.Struct, gc=False):
    """What the pods were measured to use."""

    source: UsageSource
    containers: dict[str, ResourceList]  # by name
    samples: int | None = None


class PodSet(msgspec.Struct, gc=False):
    """The pods that one object makes from one template."""

    group: str
    kind: str
    namespace: str
    name: str
    metadata: LenientMetadata  # the object's, not the template's
    path: str
    shape: PodShape
    paths: PodPaths
    origin: Field  # the object that holds the template
    labels: Mapping[str, Any] | None = None  # the template's
    role: str | None = None
    replicas: int = 1
    pods_per_replica: int = 1
    is_scalable: bool = True  # whether an autoscaler or the option `replicas` can change the replicas
    autoscaler_sets: AutoscalerTarget = "replicas"
    scale: tuple[int, int] | None = None  # an autoscaler's least and most replicas
    nodes_seen: int | None = None  # a live DaemonSet's own count
    finished: bool = False
    suspended: bool = False
    batch: Batch | None = None
    schedule: Schedule | None = None
    replaces: str | None = None  # the path of a workload that this one scales down
    repeats: list["PodSet"] = []  # its later copies, which differ in nothing that every catalog reads
    added_containers: str | None = None
    steps: tuple[str, ...] = ()  # for the explanation
    takes_annotations: bool = True  # False where an operator has no field for its pods' annotations
    usage: Usage | None = None
    has_unmatched_usage: bool = False  # a measurement may be of these pods or of others

    @property
    def object_name(self) -> str:
        return (f"{self.kind} {self.namespace}/{self.name}" if self.name else self.kind)[: 2 * LONGEST_NAME]

    @property
    def subject(self) -> str:
        return f"{self.object_name} ({self.role})" if self.role else self.object_name

    @property
    def per_node(self) -> bool:
        return self.kind == "DaemonSet"

    @property
    def running(self) -> int:
        """How many pods the manifest itself asks for."""
        return 0 if self.finished or self.suspended else self.scaled_replicas() * self.pods_per_replica

    def conflict_with(self, repeat: "PodSet") -> Fault:
        message = f"{repeat.object_name} is also at {self.path}, but differs; remove or rename one"
        return Fault(join_path(repeat.path, "metadata.name"), message)

    def scaled_replicas(self) -> int:
        """An autoscaler holds the replicas within its range, but leaves a workload at 0 alone."""
        if self.scale and self.replicas:
            return min(max(self.replicas, self.scale[0]), self.scale[1])
        return self.replicas


Owned = list[tuple[PodSet, Sequence[PodSet]]]  # each with the sets of the owner that is billed for it
