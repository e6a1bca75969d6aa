"""The steps that every kind shares in reading one object."""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from app.errors import join_path, shown
from app.kube.lenient import LenientContainer, LenientMetadata, LenientPod, LenientPodSpec
from app.pricing.findings import Findings
from app.pricing.manifest.fields import Field
from app.pricing.manifest.misplaced import refuse_near_misses
from app.pricing.manifest.objects import Count
from app.pricing.manifest.pod_sets import PodPaths, PodSet, PodShape
from app.pricing.quantities import LIKELY_SLIP
from app.pricing.reply import UnpricedCode
from app.settings import Limits

T = TypeVar("T")


class UnpricedError(Exception):
    """The object runs pods, but the manifest does not tell how many or how large."""

    def __init__(self, code: UnpricedCode, reason: str) -> None:
        self.code, self.reason = code, reason


class ObjectReader(msgspec.Struct, gc=False):
    object: Field
    group: str
    kind: str
    metadata: LenientMetadata
    limits: Limits
    findings: Findings
    pod_sets: Sequence[PodSet] = ()  # once it has been read
    gap: UnpricedError | None = None  # why the pods that were read may not be all
    has_claims: bool = False
    has_load_balancers: bool = False

    @property
    def subject(self) -> str:
        return f"{self.kind} {self.metadata.shown_name}".strip()[:300]

    def price_in_part(self, code: UnpricedCode, reason: str) -> None:
        self.gap = self.gap or UnpricedError(code, reason)

    def at(self, path: str) -> str:
        """Complete a path that starts at the object. The other methods take complete paths."""
        return join_path(self.object.path, path)

    @property
    def is_oversized(self) -> bool:
        return len(self.object.json) > self.limits.max_workload_bytes

    def check_size(self) -> None:
        """Call this before decoding anything, which takes many times the size in memory."""
        if self.is_oversized:
            what = "The size of one workload in bytes"
            remedy = "Kubernetes itself stores no more than 1.5 MiB"
            raise self.limits.exceeded("max_workload_bytes", what, remedy, self.object.path)

    def check_count(self, count: int, parts: str) -> None:
        if count > self.limits.max_pod_containers:
            what = f"The number of {parts} in one object"
            raise self.limits.exceeded("max_pod_containers", what, "split it", self.object.path)

    def decode(self, decoder: msgspec.json.Decoder[T]) -> T:
        self.check_size()
        return self.object.decode(decoder)

    def count(self, value: Count | None, path: str) -> int:
        if value is None:
            return 1
        if isinstance(value, str):
            self.findings.refuse(path, f"{shown(value)} is text; write a whole number, without quotes")
        elif value > self.limits.max_replicas:
            raise self.limits.exceeded("max_replicas", "The number of pods", "write a smaller number", path)
        elif value < 0 or value % 1:
            self.findings.refuse(
                path, f"{shown(value)} is not a number of pods; write a whole number, 0 or more"
            )
        else:
            return int(value)
        return 0

    def deadline(self, value: Any, path: str) -> int | None:
        """Read a deadline. One beyond the longest period is as good as none."""
        if value is None or (type(value) is int and value >= 0):
            return None if value is None or value > self.limits.max_period_seconds else value
        self.findings.refuse(path, f"{shown(value)} is not a number of seconds; write a whole number")
        return None

    def pod_set(
        self, template: LenientPod | None, paths: PodPaths, origin: Field | None = None
    ) -> PodSet | None:
        """None means that the template has no containers, which is a fault."""
        spec = (template and template.spec) or LenientPodSpec()
        own = (template and template.metadata) or LenientMetadata()
        if not spec.containers:
            self.findings.refuse(
                paths.locate("containers"), "there are no containers here; check the indentation"
            )
            return None
        if len(spec.containers) + len(spec.init_containers or ()) > self.limits.max_pod_containers:
            what, where = "The number of containers", paths.locate("containers")
            raise self.limits.exceeded("max_pod_containers", what, "split the pod", where)
        shape, origin = PodShape(spec, own.annotations), origin or self.object
        if any(each.resources is None for each in spec.containers + (spec.init_containers or [])):
            self._refuse_misspelt_resources(origin.get(paths.spec.removeprefix(origin.path)))
        if spec.resources and not self.metadata.uid:
            self._warn_of_outdented_resources(spec.containers, paths)
        identity = self.group, self.kind, self.metadata.namespace_or_default, self.metadata.shown_name
        return PodSet(*identity, self.metadata, self.object.path, shape, paths, origin, own.labels)

    def _warn_of_outdented_resources(self, containers: list[LenientContainer], paths: PodPaths) -> None:
        """Two spaces to the left, the last container's resources become the pod's, and replace the sum."""
        *others, last = containers
        if last.resources is None and any(each.resources for each in others):
            home = paths.locate(f"containers[{len(others)}]")
            message = (
                f"{self.subject}: these resources are the whole pod's, and its last container has none; "
                f"if they are that container's, indent them under {home}"
            )
            self.findings.warn(LIKELY_SLIP, paths.locate("resources"), message)

    def _refuse_misspelt_resources(self, spec: Field | None) -> None:
        for listed in filter(None, map(spec.get, ("containers", "initContainers")) if spec else ()):
            for container in listed.children().values():
                refuse_near_misses(container, "resources", self.findings)
