"""Read one object that runs pods: its template, and how many pods it has."""

import re
from typing import Any, TypeVar

import msgspec

from app.errors import join_path, shown, suggestion
from app.intake.objects import RawObject, decode
from app.pricing import annotations
from app.pricing.cron import parse_schedule, parse_zone, split_zone
from app.pricing.findings import Findings
from app.pricing.limit_ranges import NamespaceRules
from app.pricing.objects import (
    LONGEST_NAME,
    Controller,
    ControllerSpec,
    Count,
    CustomController,
    Metadata,
    Pod,
    PodSpec,
    Status,
)
from app.pricing.runs import POLICIES, Timetable
from app.pricing.spelling import refuse_near_misses
from app.settings import Limits

T = TypeVar("T")

DEFAULT_NAMESPACE = "default"
_REPLICATED = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "DeploymentConfig")
KINDS = ("Pod", *_REPLICATED, "DaemonSet", "Job", "CronJob")

_POD = msgspec.json.Decoder(Pod)
_POD_SPEC = msgspec.json.Decoder(PodSpec)
_CONTROLLER = msgspec.json.Decoder(Controller)
_CUSTOM = msgspec.json.Decoder(CustomController)
_IN_POD = ("", "spec")
_IN_CONTROLLER = ("spec.template", "spec.template.spec")
_IN_CRON_JOB = ("spec.jobTemplate.spec.template", "spec.jobTemplate.spec.template.spec")
_NO_METADATA = Metadata()
_BUILT_IN_GROUP = re.compile(r"(?:[^./]*|apps\.openshift\.io)(?:/.*)?", re.DOTALL)


class Workload(msgspec.Struct, gc=False):
    kind: str
    namespace: str
    name: str
    metadata: Metadata
    path: str
    template_path: str
    spec_path: str
    spec: PodSpec
    annotations: dict[str, Any] | None  # the template's
    replicas: int = 1
    finished: bool = False
    suspended: bool = False
    nodes_seen: int | None = None  # a live DaemonSet's own count
    timetable: Timetable | None = None
    scale: tuple[int, int] | None = None  # an autoscaler's least and most replicas
    rules: NamespaceRules | None = None

    @property
    def subject(self) -> str:
        return (f"{self.kind} {self.namespace}/{self.name}" if self.name else self.kind)[: 2 * LONGEST_NAME]

    def locate(self, path: str) -> str:
        return locate(self.template_path, self.spec_path, path)


def locate(template_path: str, spec_path: str, path: str) -> str:
    """Complete a path that starts at a pod's spec, or else at its annotations."""
    parent = template_path if path.startswith(annotations.PATH) else spec_path
    return f"{parent}.{path}" if parent else path


def name_of(metadata: Metadata) -> str:
    return str(metadata.generate_name or "" if metadata.name is None else metadata.name)


def namespace_of(metadata: Metadata) -> str:
    return DEFAULT_NAMESPACE if metadata.namespace in (None, "") else str(metadata.namespace)


def read_count(value: Count | None, path: str, limits: Limits, findings: Findings) -> int:
    if value is None:
        return 1
    if isinstance(value, str):
        findings.refuse(path, f"{shown(value)} is text; write a whole number, without quotes")
        return 0
    if value > limits.max_replicas:
        raise limits.exceeded("max_replicas", "The number of pods", "write a smaller number", path)
    if value < 0 or value % 1:
        findings.refuse(path, f"{shown(value)} is not a number of pods; write a whole number, 0 or more")
        return 0
    return int(value)


def read_bare_spec(raw: RawObject, limits: Limits, findings: Findings) -> Workload | None:
    template = Pod(spec=_decode(_POD_SPEC, raw, limits))
    return _workload(raw._replace(kind="PodSpec"), None, template, ("", ""), limits, findings)


def read_custom(raw: RawObject, limits: Limits, findings: Findings) -> Workload | None:
    custom = _decode(_CUSTOM, raw, limits)
    if workload := _workload(raw, custom.metadata, custom.spec.template, _IN_CONTROLLER, limits, findings):
        workload.replicas = read_count(
            custom.spec.replicas, join_path(raw.path, "spec.replicas"), limits, findings
        )
    return workload


def is_built_in(api_version: str | None) -> bool:
    """Other projects reuse kinds such as Job, with other fields."""
    return _BUILT_IN_GROUP.fullmatch(api_version or "") is not None


def read_workload(raw: RawObject, limits: Limits, findings: Findings) -> Workload | None:
    """Read an object of one of the KINDS. None means that it has a fault."""
    if raw.kind == "Pod":
        pod = _decode(_POD, raw, limits)
        if workload := _workload(raw, pod.metadata, pod, _IN_POD, limits, findings):
            workload.finished = pod.status is not None and pod.status.phase in ("Succeeded", "Failed")
        return workload
    controller = _decode(_CONTROLLER, raw, limits)
    spec = controller.spec or ControllerSpec()
    if raw.kind == "CronJob":
        return _cron_job(raw, controller.metadata, spec, limits, findings)
    if not (workload := _workload(raw, controller.metadata, spec.template, _IN_CONTROLLER, limits, findings)):
        return None
    if raw.kind in _REPLICATED:
        workload.replicas = _pods(raw, spec.replicas, "spec", "replicas", limits, findings)
    elif raw.kind == "DaemonSet":
        workload.nodes_seen = controller.status.desired_number_scheduled if controller.status else None
    else:
        workload.replicas = _parallel_pods(raw, spec, "spec", limits, findings)
        workload.suspended = bool(spec.suspend)
        workload.finished = _job_is_over(controller.status)
    return workload


def _cron_job(
    raw: RawObject, metadata: Metadata | None, spec: ControllerSpec, limits: Limits, findings: Findings
) -> Workload | None:
    job = spec.job_template or Controller()
    job_spec = job.spec or ControllerSpec()
    if metadata and job.metadata and job.metadata.annotations:  # as misplaced there as on the CronJob
        metadata.annotations = job.metadata.annotations | (metadata.annotations or {})
    if workload := _workload(raw, metadata, job_spec.template, _IN_CRON_JOB, limits, findings):
        workload.replicas = _parallel_pods(raw, job_spec, "spec.jobTemplate.spec", limits, findings)
        workload.suspended = bool(spec.suspend or job_spec.suspend)
        workload.timetable = _timetable(spec, join_path(raw.path, "spec"), findings)
    return workload


def _decode(decoder: msgspec.json.Decoder[T], raw: RawObject, limits: Limits) -> T:
    if len(raw.json) > limits.max_workload_bytes:
        cure = "Kubernetes itself stores no more than 1.5 MiB"
        raise limits.exceeded("max_workload_bytes", "The size of one workload in bytes", cure, raw.path)
    return decode(decoder, raw.json, raw.path)


def _workload(
    raw: RawObject,
    metadata: Metadata | None,
    template: Pod | None,
    paths: tuple[str, str],
    limits: Limits,
    findings: Findings,
) -> Workload | None:
    """`paths` lead from the object to the template and to the pod's spec."""
    metadata = metadata or _NO_METADATA
    spec = (template and template.spec) or PodSpec()
    given = template.metadata.annotations if template and template.metadata else None
    template_path, spec_path = (join_path(raw.path, each) for each in paths) if raw.path else paths
    namespace, name = namespace_of(metadata), name_of(metadata)
    workload = Workload(raw.kind, namespace, name, metadata, raw.path, template_path, spec_path, spec, given)
    if not spec.containers:
        findings.refuse(workload.locate("containers"), "there are no containers here; check the indentation")
        return None
    containers = spec.containers + spec.init_containers if spec.init_containers else spec.containers
    if len(containers) > limits.max_pod_containers:
        path = workload.locate("containers")
        raise limits.exceeded("max_pod_containers", "The number of containers", "split the pod", path)
    for container in containers:
        if container.resources is None:
            refuse_near_misses(raw, paths[1], "resources", findings, ("containers", "initContainers"))
            break
    return workload


def _pods(
    raw: RawObject, count: Count | None, parent: str, field: str, limits: Limits, findings: Findings
) -> int:
    if count is None:
        refuse_near_misses(raw, parent, field, findings)
    return read_count(count, f"{raw.path}.{parent}.{field}".lstrip("."), limits, findings)


def _parallel_pods(raw: RawObject, job: ControllerSpec, path: str, limits: Limits, findings: Findings) -> int:
    pods = _pods(raw, job.parallelism, path, "parallelism", limits, findings)
    if isinstance(job.completions, str) or (job.completions is not None and job.completions < pods):
        return _pods(raw, job.completions, path, "completions", limits, findings)
    return pods


def _job_is_over(status: Status | None) -> bool:
    conditions = (status and status.conditions) or ()
    return any(each.type in ("Complete", "Failed") and each.status in ("True", True) for each in conditions)


def _timetable(spec: ControllerSpec, path: str, findings: Findings) -> Timetable | None:
    """A CronJob without a schedule can still be priced as one run."""
    policy = spec.concurrency_policy or POLICIES[0]
    if policy not in POLICIES:
        findings.refuse(
            f"{path}.concurrencyPolicy", f"{shown(policy)} is unknown; {suggestion(policy, POLICIES)}"
        )
    if spec.schedule is None:
        return None
    schedule, prefixed_zone = split_zone(spec.schedule)
    zone = prefixed_zone or spec.time_zone or "UTC"
    zone_field = "schedule" if prefixed_zone else "timeZone"
    for field, parse, text in (("schedule", parse_schedule, schedule), (zone_field, parse_zone, zone)):
        try:
            parse(text)
        except ValueError as error:
            findings.refuse(f"{path}.{field}", str(error))
    return Timetable(schedule, zone, policy, spec.starting_deadline_seconds)
