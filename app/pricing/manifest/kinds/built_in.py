"""The kinds of Kubernetes itself that run pods."""

import msgspec

from app.errors import join_path, shown, suggestion
from app.kube.lenient import LenientPod, LenientPodSpec
from app.kube.resize import take_size_from_status
from app.pricing.manifest.fields import Field
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.manifest.misplaced import PRICED_KEYS, refuse_misplaced, refuse_near_misses
from app.pricing.manifest.objects import Controller, ControllerSpec, Count, CustomController
from app.pricing.manifest.pod_sets import Batch, PodPaths, PodSet
from app.pricing.quantities import RESOURCES
from app.pricing.schedules.cron import api_server_objection, parse_schedule, parse_zone, split_zone
from app.pricing.schedules.runs import POLICIES, Schedule

_POD = msgspec.json.Decoder(LenientPod)
_POD_SPEC = msgspec.json.Decoder(LenientPodSpec)
_CONTROLLER = msgspec.json.Decoder(Controller)
_CUSTOM = msgspec.json.Decoder(CustomController)
_JOB = "spec.jobTemplate.spec"

# The parent of each priced field of a workload.
_HOMES = {"replicas": "spec"}
_JOB_HOMES = dict.fromkeys(("parallelism", "completions", "activeDeadlineSeconds", "suspend"), "spec")
_CRON_JOB_HOMES = {
    **dict.fromkeys(("parallelism", "completions", "activeDeadlineSeconds"), _JOB),
    **dict.fromkeys(("timeZone", "concurrencyPolicy"), "spec"),
}


def read_pod_spec(reader: ObjectReader) -> list[PodSet]:
    paths = PodPaths(reader.at("metadata"), reader.object.path)
    return _checked(reader, reader.pod_set(LenientPod(spec=reader.decode(_POD_SPEC)), paths), {})


def read_pod(reader: ObjectReader) -> list[PodSet]:
    pod = reader.decode(_POD)
    if pods := reader.pod_set(pod, PodPaths(reader.at("metadata"), reader.at("spec"))):
        deadline = reader.deadline(
            pods.shape.spec.active_deadline_seconds, reader.at("spec.activeDeadlineSeconds")
        )
        pods.batch = None if deadline is None else Batch(None, deadline)
        if pod.status:
            pods.finished = pod.status.phase in ("Succeeded", "Failed")
            if take_size_from_status(pods.shape.spec, pod.status, RESOURCES):
                derived = tuple(range(len(pods.shape.spec.containers or ())))
                pods.paths = msgspec.structs.replace(pods.paths, derived=derived)
                pods.steps = ("Size: the pod's status differs from its spec, and says what it holds",)
            if pod.status.phase and reader.metadata.uid:  # the API server has dropped any misplaced field
                return [pods]
    return _checked(reader, pods, {})


def read_replicated(reader: ObjectReader) -> list[PodSet]:
    spec = reader.decode(_CONTROLLER).spec or ControllerSpec()
    if pods := _template(reader, spec.template, "spec"):
        pods.replicas = _count(reader, spec.replicas, reader.at("spec"), "replicas")
    return _checked(reader, pods, _HOMES, spec.replicas is not None)


def read_unknown(reader: ObjectReader) -> list[PodSet]:
    """Read a kind that has a template where a Deployment has one. Its other fields may mean anything."""
    spec = reader.decode(_CUSTOM).spec
    if not (pods := _template(reader, spec.template, "spec")):
        return []
    pods.replicas = reader.count(spec.replicas, reader.at("spec.replicas"))
    check_template(reader, pods, reader.object.get("spec.template"), {"replicas": reader.at("spec")})
    return [pods]


def read_daemon_set(reader: ObjectReader) -> list[PodSet]:
    daemon_set = reader.decode(_CONTROLLER)
    if pods := _template(reader, (daemon_set.spec or ControllerSpec()).template, "spec"):
        pods.is_scalable = False
        # Generators write a status of zeros into objects that no cluster has seen.
        if (status := daemon_set.status) and (
            status.desired_number_scheduled or status.observed_generation or reader.metadata.uid
        ):
            seen, path = status.desired_number_scheduled, reader.at("status.desiredNumberScheduled")
            pods.nodes_seen = None if seen is None else reader.count(seen, path)
    return _checked(reader, pods, _HOMES)


def read_job(reader: ObjectReader) -> list[PodSet]:
    job = reader.decode(_CONTROLLER)
    spec = job.spec or ControllerSpec()
    if pods := _template(reader, spec.template, "spec"):
        apply_job_spec(reader, pods, spec, reader.at("spec"))
        pods.finished = job.status is not None and job.status.has_condition("Complete", "Failed")
    return _checked(reader, pods, _JOB_HOMES)


def read_cron_job(reader: ObjectReader) -> list[PodSet]:
    spec = reader.decode(_CONTROLLER).spec or ControllerSpec()
    job = spec.job_template or Controller()
    job_spec = job.spec or ControllerSpec()
    # Sizing annotations on the job template are misplaced too, and get the same warning.
    if job.metadata and job.metadata.annotations:
        reader.metadata.annotations = job.metadata.annotations | (reader.metadata.annotations or {})
    if pods := _template(reader, job_spec.template, _JOB):
        apply_job_spec(reader, pods, job_spec, reader.at(_JOB))
        pods.suspended |= bool(spec.suspend)
        pods.schedule = _schedule(reader, spec)
    return _checked(reader, pods, _CRON_JOB_HOMES)


def apply_job_spec(reader: ObjectReader, pods: PodSet, job: ControllerSpec, path: str) -> None:
    parallel = _count(reader, job.parallelism, path, "parallelism")
    completions = (
        parallel if job.completions is None else _count(reader, job.completions, path, "completions")
    )
    deadline = reader.deadline(job.active_deadline_seconds, f"{path}.activeDeadlineSeconds")
    pods.replicas, pods.suspended = min(parallel, completions), bool(job.suspend)
    pods.batch = Batch(completions if completions > parallel else None, deadline)


def check_template(reader: ObjectReader, pods: PodSet, template: Field | None, homes: dict[str, str]) -> None:
    """Of a custom kind, only the template has known fields."""
    if template:
        refuse_misplaced(template, pods.paths.metadata, pods.paths.spec, homes, reader.findings)


def _template(reader: ObjectReader, template: LenientPod | None, parent: str) -> PodSet | None:
    path = reader.at(f"{parent}.template")
    return reader.pod_set(template, PodPaths(f"{path}.metadata", f"{path}.spec"))


def _checked(
    reader: ObjectReader, pods: PodSet | None, homes: dict[str, str], has_replicas: bool = False
) -> list[PodSet]:
    """Look for misplaced fields, unless each key that bears on the price has been read in its place."""
    if not pods:
        return []
    read = has_replicas + sum([each.resources is not None for each in pods.shape.spec.containers or ()])
    if len(PRICED_KEYS.pattern.findall(reader.object.json)) > read:
        whole = {key: reader.at(parent) for key, parent in homes.items()}
        refuse_misplaced(reader.object, pods.paths.metadata, pods.paths.spec, whole, reader.findings)
    return [pods]


def _count(reader: ObjectReader, count: Count | None, parent: str, name: str) -> int:
    if count is None:
        refuse_near_misses(reader.object.get(parent.removeprefix(reader.object.path)), name, reader.findings)
    return reader.count(count, join_path(parent, name))


def _schedule(reader: ObjectReader, spec: ControllerSpec) -> Schedule | None:
    """A CronJob without a schedule can still be priced as one run."""
    policy, findings = spec.concurrency_policy or POLICIES[0], reader.findings
    if policy not in POLICIES:
        message = f"{shown(policy)} is unknown; {suggestion(policy, POLICIES)}"
        findings.refuse(reader.at("spec.concurrencyPolicy"), message)
    if spec.schedule is None:
        return None
    cron, prefixed_zone = split_zone(spec.schedule)
    zone = prefixed_zone or spec.time_zone or "UTC"
    zone_field = "schedule" if prefixed_zone else "timeZone"
    for field, parse, text in (("schedule", parse_schedule, cron), (zone_field, parse_zone, zone)):
        try:
            parse(text)
        except ValueError as error:
            findings.refuse(reader.at(f"spec.{field}"), str(error))
    if objection := api_server_objection(cron, prefixed_zone):
        message = f"{reader.subject}: Kubernetes would refuse this schedule; {objection}"
        findings.warn("schedule_refused", reader.at("spec.schedule"), message)
    return Schedule(cron, zone, policy, spec.starting_deadline_seconds)
