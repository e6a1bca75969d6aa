"""Requests that are far from what the pods were measured to use."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from app.errors import join_path
from app.kube.details import DetailedPod, DetailedWorkload
from app.kube.quantity import format_cpu, format_memory
from app.kube.resources import Resources
from app.planning.cluster.measured import MEASURED_RESOURCES, Measurements
from app.planning.review.findings import Advice, Found, Harm, Proposal, workload_patch
from app.planning.review.trials import creation_time, next_template, roll_out
from app.planning.review.workloads import ReviewedWorkload
from app.planning.simulation.blockers import Parameter
from app.planning.simulation.reserves import next_revision
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.decoding import decode_as
from app.planning.snapshot.model import Demand, Pod
from app.planning.snapshot.templates import resources_of
from app.settings import MIB

# One sample is noisy, so these are wide. CPU may burst without harm; a pod far above its memory request is
# the kubelet's first choice for an eviction.
_FAR_ABOVE, _FAR_BELOW = {"cpu": 1.5, "memory": 1.25}, 0.25
# Smaller gaps are not worth a rollout. The first is for a pod, the second for a whole workload.
_LEAST_EXCESS = {"cpu": 100, "memory": 128 * MIB}
_LEAST_WASTE = {"cpu": 400, "memory": 768 * MIB}
# A new request is this many times the sample. One that is lowered keeps more, since a peak may be unseen.
_RAISED, _LOWERED = 1.15, 2
_STEPS = {"cpu": 10, "memory": 16 * MIB}

Amounts = dict[str, int]


def findings(simulation: Simulation, workloads: Sequence[ReviewedWorkload]) -> Iterator[Found]:
    if not (measured := simulation.cluster.measured):
        return
    for workload in workloads:
        # A Job's use follows its work, and a pod that is not ready is not at its usual load.
        pods = [pod for pod in workload.placed if pod.serving and not pod.template.runs_once]
        if samples := {pod: used for pod in pods if (used := measured.pod_metrics(pod))}:
            yield from _judge(simulation, measured, workload, samples)


def _judge(
    simulation: Simulation, measured: Measurements, workload: ReviewedWorkload, samples: dict[Pod, Amounts]
) -> Iterator[Found]:
    # During a rollout the pods differ. The newest has the requests that count from now on.
    newest = max(samples, key=creation_time)
    requests = {name: newest.template.demand.requests.get(name, 0) for name in MEASURED_RESOURCES}
    peak = {name: max(each[name] for each in samples.values()) for name in MEASURED_RESOURCES}
    for harm, names in _misfits(requests, peak, len(samples)).items():
        parameters: dict[str, Parameter] = {
            "used": _listed(peak | {"memory": -(-peak["memory"] // MIB) * MIB}, names),
            "requested": _listed(requests, names),
            "pods": len(samples),
        }
        factor = _RAISED if harm is Harm.USES_MORE else _LOWERED
        body, wanted = _resized(measured, workload, newest, list(samples), names, factor)
        if body is None or harm in _misfits(wanted, peak, len(samples)):  # a sidecar may be the cause
            body = None
            wanted = requests | {name: _rounded(name, peak[name] * factor) for name in names}
        is_scaled = "cpu" in names and workload.identity in workload.snapshot.autoscalers
        proposal = Proposal(
            Advice.SET_SCALED_REQUESTS if is_scaled else Advice.SET_REQUESTS,
            {"requests": _listed(wanted, names)},
            workload_patch(workload, template=body) if body else None,
        )
        if not (newest.template.is_daemon or (newest.template.claims and len(workload.placed) > 1)):
            proposal.check = partial(_fits, simulation, workload, wanted)
        is_at_risk = harm is Harm.USES_MORE and "memory" in names
        yield Found(workload, harm, "medium" if is_at_risk else "low", parameters, proposal)


def _misfits(requests: Amounts, peak: Amounts, pods: int) -> dict[Harm, list[str]]:
    found: dict[Harm, list[str]] = {}
    for name in MEASURED_RESOURCES:
        request, used = requests[name], peak[name]
        if used >= request * _FAR_ABOVE[name] and used - request >= _LEAST_EXCESS[name]:
            found.setdefault(Harm.USES_MORE, []).append(name)
        elif used <= request * _FAR_BELOW and (request - used) * pods >= _LEAST_WASTE[name]:
            found.setdefault(Harm.USES_LESS, []).append(name)
    return found


def _resized(
    measured: Measurements,
    workload: ReviewedWorkload,
    newest: Pod,
    pods: Sequence[Pod],
    names: Sequence[str],
    factor: float,
) -> tuple[dict[str, Any] | None, Amounts]:
    """Return the patch of the pod template, if its containers can be told apart, and a pod's new requests."""
    snapshot, (namespace, kind, name) = workload.snapshot, workload.identity
    spec = decode_as(DetailedPod, newest.source).spec
    resources = resources_of(spec, join_path(newest.source.path, "spec"), snapshot.limits)
    written = spec.containers[:1]  # any other may have been injected, and a patch would add it again
    if workload.can_be_patched and snapshot.objects.get(kind, namespace, name):
        owner = decode_as(DetailedWorkload, snapshot.objects.source(kind, namespace, name))
        written = owner.spec.template.spec.containers or written
    usages, containers = [measured.container_metrics(pod) for pod in pods], []
    for container, own in zip(spec.containers, resources.containers, strict=True):
        samples = [each[container.name] for each in usages if container.name in each]
        if samples and container.name in {each.name for each in written}:
            peak = {name: max(each[name] for each in samples) for name in names}
            if changed := _resize(own, peak, factor):
                containers.append({"name": container.name, "resources": changed})
    patch = {"spec": {"containers": containers}} if containers and not spec.resources else None
    return patch, {name: resources.request(name) for name in MEASURED_RESOURCES}


def _resize(container: Resources, peak: Amounts, factor: float) -> dict[str, dict[str, str]]:
    """Change the container, and return the patch for that. No request may pass its limit."""
    patch: dict[str, dict[str, str]] = {}
    for name, used in peak.items():
        before = container.requests.get(name, container.limits.get(name, 0))
        after = _rounded(name, used * factor)
        if after > before if factor == _RAISED else after < before:
            container.requests = {**container.requests, name: after}
            patch.setdefault("requests", {})[name] = _written(name, after)
            if after > container.limits.get(name, after):
                patch.setdefault("limits", {})[name] = _written(name, after)
    return patch


def _fits(simulation: Simulation, workload: ReviewedWorkload, wanted: Amounts) -> bool:
    template = next_revision(next_template(simulation, workload.placed[0]))
    load = wanted["cpu"], wanted["memory"]
    requests = {name: amount for name, amount in (template.demand.requests | wanted).items() if amount}
    resized = replace(template, demand=Demand(requests, load * 2, template.demand.qos))
    return not roll_out(simulation, workload.placed, resized).blocker


def _rounded(name: str, amount: float) -> int:
    return max(1, -(-int(amount) // _STEPS[name])) * _STEPS[name]


def _written(name: str, amount: int) -> str:
    return format_cpu(amount) if name == "cpu" else format_memory(amount)


def _listed(amounts: Amounts, names: Sequence[str]) -> str:
    return ", ".join(f"{name}={_written(name, amounts[name])}" for name in names)
