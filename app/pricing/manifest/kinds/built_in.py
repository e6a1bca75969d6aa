"""The kinds of Kubernetes itself that run pods."""

import msgspec

from app.errors import shown, suggestion
from app.pricing.manifest.objects import Controller, ControllerSpec, Count, CustomController, Pod, PodSpec
from app.pricing.manifest.pod_sets import ObjectReader, PodSet
from app.pricing.manifest.spelling import refuse_near_misses
from app.pricing.schedules.cron import parse_schedule, parse_zone, split_zone
from app.pricing.schedules.runs import POLICIES, Schedule

_POD = msgspec.json.Decoder(Pod)
_POD_SPEC = msgspec.json.Decoder(PodSpec)
_CONTROLLER = msgspec.json.Decoder(Controller)
_CUSTOM = msgspec.json.Decoder(CustomController)
_TEMPLATE = ("spec.template", "spec.template.spec")
_JOB_TEMPLATE = ("spec.jobTemplate.spec.template", "spec.jobTemplate.spec.template.spec")


def read_pod_spec(reader: ObjectReader) -> list[PodSet]:
    return reader.pod_sets(None, Pod(spec=reader.decode(_POD_SPEC)), "", "")


def read_pod(reader: ObjectReader) -> list[PodSet]:
    pod = reader.decode(_POD)
    for pods in (found := reader.pod_sets(pod.metadata, pod, "", "spec")):
        pods.finished = pod.status is not None and pod.status.phase in ("Succeeded", "Failed")
    return found


def read_replicated(reader: ObjectReader) -> list[PodSet]:
    _, spec, found = _controller(reader)
    for pods in found:
        pods.replicas = _count(reader, spec.replicas, "spec", "replicas")
    return found


def read_unknown(reader: ObjectReader) -> list[PodSet]:
    """Read a kind that has a template where a Deployment has one. Its other fields may mean anything."""
    custom = reader.decode(_CUSTOM)
    for pods in (found := reader.pod_sets(custom.metadata, custom.spec.template, *_TEMPLATE)):
        pods.replicas = reader.count(custom.spec.replicas, "spec.replicas")
    return found


def read_daemon_set(reader: ObjectReader) -> list[PodSet]:
    daemon_set, _, found = _controller(reader)
    for pods in found:
        pods.nodes_seen = daemon_set.status.desired_number_scheduled if daemon_set.status else None
    return found


def read_job(reader: ObjectReader) -> list[PodSet]:
    job, spec, found = _controller(reader)
    for pods in found:
        pods.replicas = _parallel_pods(reader, spec, "spec")
        pods.suspended = bool(spec.suspend)
        pods.finished = job.status is not None and job.status.has_condition("Complete", "Failed")
    return found


def read_cron_job(reader: ObjectReader) -> list[PodSet]:
    cron_job = reader.decode(_CONTROLLER)
    metadata, spec = cron_job.metadata, cron_job.spec or ControllerSpec()
    job = spec.job_template or Controller()
    job_spec = job.spec or ControllerSpec()
    # Sizing annotations on the job template are misplaced too, and get the same warning.
    if metadata and job.metadata and job.metadata.annotations:
        metadata.annotations = job.metadata.annotations | (metadata.annotations or {})
    for pods in (found := reader.pod_sets(metadata, job_spec.template, *_JOB_TEMPLATE)):
        pods.replicas = _parallel_pods(reader, job_spec, "spec.jobTemplate.spec")
        pods.suspended = bool(spec.suspend or job_spec.suspend)
        pods.schedule = _schedule(reader, spec)
    return found


def _controller(reader: ObjectReader) -> tuple[Controller, ControllerSpec, list[PodSet]]:
    controller = reader.decode(_CONTROLLER)
    spec = controller.spec or ControllerSpec()
    return controller, spec, reader.pod_sets(controller.metadata, spec.template, *_TEMPLATE)


def _count(reader: ObjectReader, count: Count | None, parent: str, field: str) -> int:
    if count is None:
        refuse_near_misses(reader.raw, parent, field, reader.findings)
    return reader.count(count, f"{parent}.{field}")


def _parallel_pods(reader: ObjectReader, job: ControllerSpec, path: str) -> int:
    pods = _count(reader, job.parallelism, path, "parallelism")
    if isinstance(job.completions, str) or (job.completions is not None and job.completions < pods):
        return _count(reader, job.completions, path, "completions")
    return pods


def _schedule(reader: ObjectReader, spec: ControllerSpec) -> Schedule | None:
    """A CronJob without a schedule can still be priced as one run."""
    policy = spec.concurrency_policy or POLICIES[0]
    if policy not in POLICIES:
        reader.refuse("spec.concurrencyPolicy", f"{shown(policy)} is unknown; {suggestion(policy, POLICIES)}")
    if spec.schedule is None:
        return None
    cron, prefixed_zone = split_zone(spec.schedule)
    zone = prefixed_zone or spec.time_zone or "UTC"
    zone_field = "schedule" if prefixed_zone else "timeZone"
    for field, parse, text in (("schedule", parse_schedule, cron), (zone_field, parse_zone, zone)):
        try:
            parse(text)
        except ValueError as error:
            reader.refuse(f"spec.{field}", str(error))
    return Schedule(cron, zone, policy, spec.starting_deadline_seconds)
