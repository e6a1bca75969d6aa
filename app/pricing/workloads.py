"""Read one object that runs pods: its template, and how many pods it has."""

import re
from typing import Any

import msgspec

from app.errors import join_path, shown, suggestion
from app.intake.objects import RawObject, decode
from app.pricing import annotations
from app.pricing.cron import parse_schedule, parse_zone, split_zone
from app.pricing.findings import Findings
from app.pricing.limit_ranges import NamespaceRules
from app.pricing.objects import Controller, ControllerSpec, CustomController, Metadata, Pod, PodSpec, Status
from app.pricing.runs import POLICIES, Timetable
from app.pricing.spelling import refuse_near_misses
from app.settings import Limits

DEFAULT_NAMESPACE = "default"
BARE_SPEC = "PodSpec"
_REPLICATED = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "DeploymentConfig")
KINDS = ("Pod", *_REPLICATED, "DaemonSet", "Job", "CronJob")

_POD = msgspec.json.Decoder(Pod)
_POD_SPEC = msgspec.json.Decoder(PodSpec)
_CONTROLLER = msgspec.json.Decoder(Controller)
_CUSTOM = msgspec.json.Decoder(CustomController)
_NO_METADATA = Metadata()
_BUILT_IN_GROUP = re.compile(r"(?:[^./]*|apps\.openshift\.io)(?:/.*)?", re.DOTALL)


class Workload(msgspec.Struct, gc=False):
    kind: str
    namespace: str
    name: str
    metadata: Metadata
    path: str
    template_path: str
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
        return f"{self.kind} {self.namespace}/{self.name}" if self.name else self.kind

    def locate(self, path: str) -> str:
        """Complete a path that starts at the pod's spec, or else at its annotations."""
        if self.kind != BARE_SPEC and not path.startswith(annotations.PATH):
            path = f"spec.{path}"
        return f"{self.template_path}.{path}" if self.template_path else path


def name_of(metadata: Metadata) -> str:
    return str(metadata.generate_name or "" if metadata.name is None else metadata.name)


def namespace_of(metadata: Metadata) -> str:
    return DEFAULT_NAMESPACE if metadata.namespace in (None, "") else str(metadata.namespace)


def read_count(value: float | None, path: str, limits: Limits, findings: Findings) -> int:
    if value is None:
        return 1
    if value > limits.max_replicas:
        raise limits.exceeded("max_replicas", "The number of pods", "write a smaller number", path)
    if value < 0 or value % 1:
        findings.refuse(path, f"{shown(value)} is not a number of pods; write a whole number, 0 or more")
        return 0
    return int(value)


def read_bare_spec(raw: RawObject, findings: Findings) -> Workload | None:
    template = Pod(spec=decode(_POD_SPEC, raw.json, raw.path))
    return _workload(raw._replace(kind=BARE_SPEC), None, template, "", findings)


def read_custom(raw: RawObject, limits: Limits, findings: Findings) -> Workload | None:
    custom = decode(_CUSTOM, raw.json, raw.path)
    if workload := _workload(raw, custom.metadata, custom.spec.template, "spec.template", findings):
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
        pod = decode(_POD, raw.json, raw.path)
        if workload := _workload(raw, pod.metadata, pod, "", findings):
            workload.finished = pod.status is not None and pod.status.phase in ("Succeeded", "Failed")
        return workload
    controller = decode(_CONTROLLER, raw.json, raw.path)
    outer = spec = controller.spec or ControllerSpec()
    spec_path = "spec"
    if raw.kind == "CronJob":
        spec, spec_path = (
            (outer.job_template and outer.job_template.spec) or ControllerSpec(),
            "spec.jobTemplate.spec",
        )
    workload = _workload(raw, controller.metadata, spec.template, f"{spec_path}.template", findings)
    if workload is None:
        return None
    path = f"{raw.path}.{spec_path}" if raw.path else spec_path
    if raw.kind in _REPLICATED:
        workload.replicas = read_count(spec.replicas, f"{path}.replicas", limits, findings)
        if spec.replicas is None:
            refuse_near_misses(raw, spec_path, "replicas", findings)
    elif raw.kind == "DaemonSet":
        workload.nodes_seen = controller.status.desired_number_scheduled if controller.status else None
    else:
        workload.replicas = _parallel_pods(spec, path, limits, findings)
        workload.suspended = bool(outer.suspend or spec.suspend)
        workload.finished = _job_is_over(controller.status)
        if spec.parallelism is None:
            refuse_near_misses(raw, spec_path, "parallelism", findings)
        if raw.kind == "CronJob":
            workload.timetable = _timetable(outer, join_path(raw.path, "spec"), findings)
            if outer.job_template and (job := outer.job_template.metadata) and job.annotations:
                merged = job.annotations | (workload.metadata.annotations or {})
                workload.metadata = msgspec.structs.replace(workload.metadata, annotations=merged)
    return workload


def _workload(
    raw: RawObject, metadata: Metadata | None, template: Pod | None, template_path: str, findings: Findings
) -> Workload | None:
    metadata = metadata or _NO_METADATA
    spec = (template and template.spec) or PodSpec()
    given = template.metadata.annotations if template and template.metadata else None
    whole_path = join_path(raw.path, template_path)
    workload = Workload(
        raw.kind, namespace_of(metadata), name_of(metadata), metadata, raw.path, whole_path, spec, given
    )
    if not spec.containers:
        findings.refuse(workload.locate("containers"), "there are no containers here; check the indentation")
        return None
    for container in spec.containers + spec.init_containers if spec.init_containers else spec.containers:
        if container.resources is None:
            spec_path = "" if raw.kind == BARE_SPEC else join_path(template_path, "spec")
            refuse_near_misses(raw, spec_path, "resources", findings, ("containers", "initContainers"))
            break
    return workload


def _parallel_pods(spec: ControllerSpec, path: str, limits: Limits, findings: Findings) -> int:
    pods = read_count(spec.parallelism, f"{path}.parallelism", limits, findings)
    if spec.completions is not None and spec.completions < pods:
        return read_count(spec.completions, f"{path}.completions", limits, findings)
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
            return None
    return Timetable(schedule, zone, policy, spec.starting_deadline_seconds)
