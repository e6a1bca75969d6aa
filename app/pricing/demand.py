"""A pod's requests and limits: as written, and as Kubernetes completes and adds them."""

from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec
from msgspec import UNSET

from app.errors import join_path
from app.kube.resources import effective_request
from app.pricing.findings import Findings
from app.pricing.limit_ranges import NamespaceRules
from app.pricing.objects import LONGEST_NAME, MISPLACED_KEYS, Container, PodSpec
from app.pricing.quantities import GPU, LABELS, Amounts, read_amounts, refuse_unknown_keys, written
from app.settings import Limits

Role = Literal["app", "sidecar", "init", "pod"]


class Holder(msgspec.Struct, gc=False):
    """A container, or the pod itself, with the `resources` written on it."""

    role: Role
    name: str
    path: str
    requests: Amounts
    limits: Amounts


class Ask(msgspec.Struct, gc=False):
    """One holder's request and limit for one resource, after defaulting."""

    holder: Holder
    request: int | None
    limit: int | None


class Measure(msgspec.Struct, gc=False):
    """What a pod asks of one resource."""

    asks: list[Ask]  # the containers', then the pod's own if it has `resources`
    containers_request: int
    request: int  # with pod-level resources and overhead
    largest_limit: int


class Demand(msgspec.Struct, gc=False):
    containers: Sequence[Holder]
    pod: Holder | None
    overhead: Amounts
    rules: NamespaceRules | None
    limit_is_request: bool  # False counts a missing request as 0

    def measure(self, resource: str) -> Measure:
        asks = [self._defaulted(holder, resource) for holder in self.containers]
        request = containers_request = _effective(asks)
        if self.pod:
            own = self._pod_level(self.pod, resource)
            asks.append(own)
            request = containers_request if own.request is None else own.request
        largest = max([ask.limit or 0 for ask in asks])
        return Measure(asks, containers_request, request + self.overhead.get(resource, 0), largest)

    def mentions(self, resource: str) -> bool:
        holders = [*self.containers, self.pod] if self.pod else self.containers
        for holder in holders:
            if resource in holder.requests or resource in holder.limits:
                return True
        return resource in self.overhead or bool(self.rules and resource in self.rules.requests)

    def _as_written(self, holder: Holder, resource: str) -> Ask:
        request, limit = holder.requests.get(resource), holder.limits.get(resource)
        if request is None and limit is not None:
            request = limit if self.limit_is_request else 0
        return Ask(holder, request, limit)

    def _defaulted(self, holder: Holder, resource: str) -> Ask:
        ask = self._as_written(holder, resource)
        if self.rules:
            if ask.request is None:
                ask.request = self.rules.requests.get(resource)
            if ask.limit is None:
                ask.limit = self.rules.limits.get(resource)
        return ask

    def _pod_level(self, pod: Holder, resource: str) -> Ask:
        ask = self._as_written(pod, resource)
        if pod.limits and resource not in pod.requests and resource != GPU:
            # The API server fills this in from the containers before any LimitRange is applied.
            asks = [self._as_written(holder, resource) for holder in self.containers]
            if any(each.request is not None for each in asks):
                ask.request = _effective(asks)
        return ask

    def objections(self, resource: str, measure: Measure) -> Iterator[tuple[str, str, str]]:
        """Yield the code, path and cause of each thing that Kubernetes would refuse the pod for."""
        for ask in measure.asks:
            holder, request, limit = ask.holder, ask.request, ask.limit
            if limit is not None and request is not None and request > limit:
                figures = f"{written(resource, request)} is above its limit of {written(resource, limit)}"
                yield "request_above_limit", holder.path, f"the {LABELS[resource]} request of {figures}"
            elif resource == GPU and GPU in holder.requests and request != limit:
                yield "gpu_request_not_limit", holder.path, "a GPU request needs a limit equal to it"
            if holder.role == "pod":
                for cause in _pod_level_objections(resource, ask, measure):
                    yield "pod_resources_conflict", holder.path, cause
            elif self.rules:
                for cause in self.rules.container.breaches(resource, request, limit):
                    yield "outside_limit_range", holder.path, cause
        if self.rules:
            for cause in self.rules.pod.breaches(resource, measure.request, _pod_limit(measure)):
                yield "outside_limit_range", "containers", f"for the pod as a whole, {cause}"


def _effective(asks: Sequence[Ask]) -> int:
    apps, inits = [], []
    for ask in asks:
        if ask.holder.role == "app":
            apps.append(ask.request or 0)
        else:
            inits.append((ask.request or 0, ask.holder.role == "sidecar"))
    return effective_request(apps, inits)


def _pod_limit(measure: Measure) -> int | None:
    last = measure.asks[-1]
    if last.holder.role == "pod" and last.limit is not None:
        return last.limit
    limited = [Ask(ask.holder, ask.limit, None) for ask in measure.asks if ask.limit is not None]
    return _effective(limited) if limited else None


def _pod_level_objections(resource: str, pod: Ask, measure: Measure) -> Iterator[str]:
    label = LABELS[resource]
    if resource == GPU and (pod.request or pod.limit):
        yield "GPUs belong in a container's resources, not the pod's"
    if pod.request is not None and pod.request < measure.containers_request:
        needed = written(resource, measure.containers_request)
        yield f"the pod's {label} request is below its containers' {needed}"
    if pod.limit is not None and pod.limit < measure.largest_limit:
        yield f"the pod's {label} limit is below a container's {written(resource, measure.largest_limit)}"


def read_holders(spec: PodSpec, limits: Limits, findings: Findings) -> tuple[list[Holder], Holder | None]:
    """Return the containers, and the pod if it has resources of its own. Paths start at the pod's spec."""
    holders = [
        _holder("app", container, f"containers[{index}]", limits, findings)
        for index, container in enumerate(spec.containers or ())
    ]
    for index, container in enumerate(spec.init_containers or ()):
        role: Role = "sidecar" if container.restart_policy == "Always" else "init"
        holders.append(_holder(role, container, f"initContainers[{index}]", limits, findings))
    if spec.replicas is not UNSET:
        findings.refuse(
            "replicas", "replicas is not read in a pod's spec; set it on the workload, or as an option"
        )
    if spec.init_container or spec.initcontainers:
        key = "initContainer" if spec.init_container else "initcontainers"
        findings.refuse(key, f"{key} is not a field; did you mean initContainers?")
    pod = _holder("pod", spec, "", limits, findings)
    return holders, pod if pod.requests or pod.limits else None


def _holder(role: Role, owner: Container | PodSpec, path: str, limits: Limits, findings: Findings) -> Holder:
    for key in MISPLACED_KEYS:
        if getattr(owner, key) is not UNSET:
            place = "under resources.requests" if key in LABELS else "under resources"
            findings.refuse(join_path(path, key), f"{key} is not read here; indent it {place}")
    name = "the pod" if isinstance(owner, PodSpec) else str(owner.name or path)[:LONGEST_NAME]
    path = f"{path}.resources" if path else "resources"
    if not (given := owner.resources):
        return Holder(role, name, path, {}, {})
    refuse_unknown_keys(given, path, findings)
    requests = read_amounts(given.get("requests"), f"{path}.requests", limits, findings)
    return Holder(
        role, name, path, requests, read_amounts(given.get("limits"), f"{path}.limits", limits, findings)
    )
