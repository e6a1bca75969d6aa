"""A pod's requests and limits, after the defaulting that Kubernetes applies."""

from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from app.catalogs.model import Sizing
from app.kube.limit_ranges import NamespaceLimits
from app.kube.quantity import MILLI
from app.kube.resources import PodResources, Resources, effective_request
from app.pricing.quantities import CPU, GPU, LABELS, MEMORY, RESOURCES, STORAGE, ResourceList, written

Role = Literal["app", "sidecar", "init", "pod"]
NO_LIMIT_RANGES = NamespaceLimits()


class ResourceBlock(Resources):
    """The `resources` of a container or of the pod itself, as written."""

    role: Role
    name: str
    path: str


class RequestAndLimit(msgspec.Struct, gc=False):
    """One block's request and limit for one resource, after defaulting."""

    block: ResourceBlock
    request: int | None
    limit: int | None
    counted: int = 0  # what the catalog counts for it: the request, unless it has rules for each container


class ResourceSummary(msgspec.Struct, gc=False):
    """What a pod needs of one resource."""

    name: str  # as the pod writes it
    requirements: list[RequestAndLimit]  # the containers', then the pod's own if it has `resources`
    containers_request: int
    request: int  # with pod-level resources and overhead
    largest_limit: int
    computed: int  # what the spec has to cover

    def containers_counted(self) -> int:
        amounts = [(each.counted, each.block.role) for each in self.requirements]
        inits = [(amount, role == "sidecar") for amount, role in amounts if role in ("sidecar", "init")]
        return effective_request([amount for amount, role in amounts if role == "app"], inits)


class PodRequirements(msgspec.Struct, gc=False):
    blocks: Sequence[ResourceBlock]  # the containers', then the pod's own if it has one
    overhead: ResourceList
    limit_ranges: NamespaceLimits
    sizing: Sizing
    accelerator: str = GPU  # the name under which the pod asks for cards

    def summaries(self) -> dict[str, ResourceSummary]:
        """GPUs are left out unless the pod names them."""
        resources = RESOURCES if self.names(self.accelerator) else (CPU, MEMORY)
        pod = self._resources()
        return {resource: self.summary(resource, pod) for resource in resources}

    def _resources(self) -> PodResources:
        return PodResources(
            [block for block in self.blocks if block.role == "app"],
            [(block, block.role == "sidecar") for block in self.blocks if block.role in ("sidecar", "init")],
            self.blocks[-1] if self.blocks[-1].role == "pod" else None,
            self.overhead,
            self.sizing.missing_request == "limit",
        )

    def summary(self, resource: str, pod: PodResources | None = None) -> ResourceSummary:
        pod, name = pod or self._resources(), self.accelerator if resource == GPU else resource
        default, default_limit = self.limit_ranges.requests.get(name), self.limit_ranges.limits.get(name)
        requirements, largest, containers = [], 0, 0
        for block in self.blocks:
            if block.role == "pod":
                request, limit = pod.pod_level_request(name), block.limits.get(name)
            else:
                own = pod.written_request(block, name)
                request, limit = default if own is None else own, block.limits.get(name, default_limit)
            requirements.append(RequestAndLimit(block, request, limit, request or 0))
            containers += request or 0
            if limit and limit > largest:
                largest = limit
        if pod.init_containers or pod.pod_level:
            containers = pod.containers_request(name, default or 0)
        total = pod.request(name, default or 0) if pod.pod_level else containers + self.overhead.get(name, 0)
        summary = ResourceSummary(name, requirements, containers, total, largest, total)
        if self.sizing.counts_each_container and resource != STORAGE:
            self._count_each_container(summary)
        if self.sizing.use_limits and resource != STORAGE:
            summary.computed = max(summary.computed, largest)
        return summary

    def _count_each_container(self, summary: ResourceSummary) -> None:
        sizing, name = self.sizing, summary.name
        default = {CPU: sizing.container_millicores, MEMORY: sizing.container_memory_bytes * MILLI}
        step = (name == CPU and sizing.container_cpu_step) or 1
        for each in summary.requirements:
            if sizing.sum_limits:
                each.counted = max(each.counted, each.limit or 0)
            if self.states_nothing(each.block):
                each.counted = default.get(name, 0)
            each.counted = -(-each.counted // step) * step
        last = summary.requirements[-1]
        own = last.counted if last.block.role == "pod" else 0
        # A pod's own limit bounds its containers, whatever they add up to.
        total = own if own and last.limit else max(own, summary.containers_counted())
        summary.computed = total + self.overhead.get(name, 0)

    def default_pod_limits(self) -> ResourceList:
        """Return the pod-level limits that newer versions of Kubernetes would add."""
        if self.blocks[-1].role != "pod":
            return {}
        pod, defaults = self._resources(), self.limit_ranges.limits
        return {
            name: limit
            for name in (CPU, MEMORY)
            if (limit := pod.default_pod_limit(name, defaults.get(name)))
        }

    def states_nothing(self, block: ResourceBlock) -> bool:
        """An init container gets no default, since it uses what the others will."""
        stated = (block.requests, block.limits, self.limit_ranges.requests)
        is_running = block.role in ("app", "sidecar") and self.blocks[-1].role != "pod"
        has_default = bool(self.sizing.container_millicores or self.sizing.container_memory_bytes)
        return has_default and is_running and not any(CPU in each or MEMORY in each for each in stated)

    def names(self, name: str) -> bool:
        for block in self.blocks:
            if name in block.requests or name in block.limits:
                return True
        return name in self.overhead or name in self.limit_ranges.requests

    def violations(self, resource: str, summary: ResourceSummary) -> Iterator[tuple[str, str, str]]:
        """Yield a warning's code, path and cause for each reason that the API server has to refuse it."""
        name, label, ranges = summary.name, LABELS[resource], self.limit_ranges
        for each in summary.requirements:
            block, request, limit = each.block, each.request, each.limit
            if limit is not None and request is not None and request > limit:
                figures = f"{written(resource, request)} is above its limit of {written(resource, limit)}"
                yield "request_above_limit", block.path, f"the {label} request of {figures}"
            elif resource == GPU and name in block.requests and request != limit:
                yield "gpu_request_not_limit", block.path, "a GPU request needs a limit equal to it"
            if block.role == "pod":
                for cause in _pod_level_conflicts(resource, each, summary):
                    yield "pod_resources_conflict", block.path, cause
            elif ranges is not NO_LIMIT_RANGES:
                for cause in ranges.container.breaches(name, label, request, limit):
                    yield "outside_limit_range", block.path, cause
        if ranges is not NO_LIMIT_RANGES:
            request = summary.request - self.overhead.get(name, 0)
            is_limited = any(each.limit is not None for each in summary.requirements)
            limit = self._resources().limit(name, ranges.limits.get(name, 0)) if is_limited else None
            for cause in ranges.pod_breaches(name, label, request, limit):
                yield "outside_limit_range", "containers", f"for the pod as a whole, {cause}"


def _pod_level_conflicts(resource: str, pod: RequestAndLimit, summary: ResourceSummary) -> Iterator[str]:
    label = LABELS[resource]
    if resource == GPU and (pod.request or pod.limit):
        yield "GPUs belong in a container's resources, not the pod's"
    if pod.request is not None and pod.request < summary.containers_request:
        needed = written(resource, summary.containers_request)
        yield f"the pod's {label} request is below its containers' {needed}"
    if pod.limit is not None and pod.limit < summary.largest_limit:
        yield f"the pod's {label} limit is below a container's {written(resource, summary.largest_limit)}"
