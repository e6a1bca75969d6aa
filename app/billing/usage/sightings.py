"""Read Pods and watch events as sightings."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import UNSET, Meta, Raw
from msgspec.structs import replace

from app.billing.usage.facts import Evidence, PodState, Sighting
from app.billing.usage.options import NAME, UsageOptions
from app.catalogs.model import Catalog
from app.errors import Fault, InvalidInputError, TooLargeError, join_path, shown
from app.intake.objects import RawObject, decode
from app.intake.options import rfc3339
from app.kube.lenient import (
    MISPLACED_KEYS,
    Lenient,
    LenientAffinity,
    LenientContainer,
    LenientNodeAffinity,
    LenientPodSpec,
)
from app.kube.owners import implied_owner
from app.kube.wire import Time
from app.pricing.findings import Findings
from app.pricing.manifest.node_selection import required_labels, selected_labels
from app.pricing.manifest.objects import LONGEST_NAME, SIZING_ANNOTATIONS
from app.pricing.manifest.pod_sets import PodShape
from app.pricing.manifest.reader import read_pod
from app.pricing.sizing.annotations import is_sizing_annotation
from app.pricing.sizing.families import selects_nodes
from app.settings import Limits

_CLOCK_TOLERANCE = timedelta(hours=1)
# These mark a pod as disrupted whatever its phase, so on one that the kubelet had failed they come too late.
_OTHERS_DISRUPTIONS = ("DeletionByTaintManager", "EvictionByEvictionAPI", "PreemptionByScheduler")
_Name = Annotated[str, Meta(max_length=LONGEST_NAME)] | None
_Owner = TypeVar("_Owner", LenientContainer, LenientPodSpec)


class _ContainerRun(Lenient):
    started_at: Time | None = None
    finished_at: Time | None = None


class _ContainerState(Lenient):
    running: _ContainerRun | None = None
    terminated: _ContainerRun | None = None


class _ContainerLife(Lenient):
    state: _ContainerState | None = None
    last_state: _ContainerState | None = None

    @property
    def runs(self) -> list[_ContainerRun]:
        states = filter(None, (self.state, self.last_state))
        return [run for state in states for run in (state.running, state.terminated) if run is not None]

    @property
    def finished_at(self) -> datetime | None:
        return _if_known(self.state.terminated.finished_at) if self.state and self.state.terminated else None


class _Transition(Lenient):
    type: str | None = None
    reason: str | None = None
    last_transition_time: Time | None = None


class _PodLife(Lenient):
    phase: str | None = None
    reason: str | None = None
    start_time: Time | None = None
    conditions: list[_Transition] | None = None
    container_statuses: list[_ContainerLife] | None = None
    init_container_statuses: list[_ContainerLife] | None = None


class _Controller(Lenient):
    kind: _Name = None
    name: _Name = None
    controller: bool | None = None


class _Identity(Lenient):
    uid: str | None = None
    name: _Name = None
    namespace: _Name = None
    labels: dict[str, str] | None = None
    owner_references: list[_Controller] | None = None
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    deletion_grace_period_seconds: int | None = None


class ReportedPod(Lenient):
    """Who a pod is and when it ran. `read_pod` reads its size apart, since a fault there only holds it."""

    kind: str | None = None
    metadata: _Identity | None = None
    status: _PodLife | None = None


class _Event(Lenient):
    type: Any = None
    object: Raw = Raw()
    observed_at: Time | None = None


_POD, _EVENT = msgspec.json.Decoder(ReportedPod), msgspec.json.Decoder(_Event)
_SORTED = msgspec.json.Encoder(order="deterministic")


class SightingReader:
    def __init__(
        self,
        options: UsageOptions,
        catalog: str,
        catalogs: Collection[Catalog],
        now: datetime,
        limits: Limits,
    ) -> None:
        """`catalogs` are all that terms might name, so an annotation that any of them reads is kept."""
        self._options, self._catalogs, self._now, self._limits = options, catalogs, now, limits
        self._reported = PodState(catalog, options.plan and options.plan.casefold())
        self._observed_at = self.seconds(options.observed_at or now, "observedAt")
        self._kept: dict[str, bool] = {}  # by annotation

    def read(self, objects: Sequence[RawObject]) -> list[Sighting]:
        """A refusal names every faulty pod, so that the caller can send the others again."""
        sightings, faults = [], []
        for raw in objects:
            try:
                if sighting := self._pod_or_event(raw):
                    sightings.append(sighting)
            except InvalidInputError as error:
                faults.append(error.faults[0] if error.faults else Fault(raw.path, error.detail))
        if faults:
            raise InvalidInputError.of(faults)
        return sightings

    def seconds(self, time: datetime, path: str) -> int:
        if time > self._now + _CLOCK_TOLERANCE or time.timestamp() <= 0:
            problem = f"{rfc3339(time)} is {'in the future' if time > self._now else 'not after 1970'}"
            raise InvalidInputError.at(path, f"{problem}; check the clock and the time zone of its source")
        return int(time.timestamp())

    def _pod_or_event(self, raw: RawObject) -> Sighting | None:
        event = _Event() if raw.kind == "Pod" else decode(_EVENT, raw.json, raw.path)
        if not event.object:
            return self._pod(raw.json, raw.path, self._observed_at, is_deleted=False)
        if event.type == "BOOKMARK":
            return None
        if event.type not in ("ADDED", "MODIFIED", "DELETED"):
            message = f"{shown(event.type)} is no event of a pod; send ADDED, MODIFIED or DELETED"
            raise InvalidInputError.at(join_path(raw.path, "type"), message)
        seen_at = self._observed_at
        if event.observed_at:
            seen_at = self.seconds(event.observed_at, join_path(raw.path, "observedAt"))
        return self._pod(event.object, join_path(raw.path, "object"), seen_at, event.type == "DELETED")

    def _pod(self, json: Raw, path: str, seen_at: int, is_deleted: bool) -> Sighting:
        pod = decode(_POD, json, path)
        metadata = pod.metadata or _Identity()
        if pod.kind not in (None, "Pod"):
            message = f"{shown(pod.kind)} is not a Pod; send the output of kubectl get pods"
            raise InvalidInputError.at(join_path(path, "kind"), message)
        namespace, labels = metadata.namespace or "default", metadata.labels or {}
        workload = _workload(metadata)
        _check_metadata(metadata, workload, path)
        return Sighting(
            path,
            metadata.uid or "",
            self._options.account_of(namespace, labels),
            namespace,
            metadata.name or "",
            _SORTED.encode(labels).decode(),
            workload,
            seen_at,
            self._evidence(metadata, pod.status or _PodLife(), path, seen_at, is_deleted),
            self._state(json),
        )

    def _evidence(
        self, metadata: _Identity, status: _PodLife, path: str, seen_at: int, is_deleted: bool
    ) -> Evidence:
        def seconds(time: datetime | None, field: str) -> int | None:
            return None if time is None else self.seconds(time, join_path(path, field))

        found = Evidence(
            started_at=seconds(status.start_time, "status.startTime"),
            created_at=seconds(_if_known(metadata.creation_timestamp), "metadata.creationTimestamp"),
            has_stopped=status.phase in ("Succeeded", "Failed"),
            first_seen_deleted_at=seen_at if is_deleted else None,
        )
        is_gone = found.has_stopped or is_deleted
        if found.started_at:
            found.first_seen_started_at, found.last_seen_running_at = seen_at, None if is_gone else seen_at
        apps = [each for each in status.container_statuses or () if each.runs]
        inits = [each for each in status.init_container_statuses or () if each.runs]
        found.app_started = bool(apps) or status.phase == "Running"
        if deletion := _if_known(metadata.deletion_timestamp):
            is_confirmed = found.has_stopped and metadata.deletion_grace_period_seconds == 0
            found.deletion = is_confirmed, int(deletion.timestamp())
        if (is_gone or (deletion and apps)) and all(each.finished_at for each in apps or inits):
            last = max((each.finished_at for each in (*apps, *inits) if each.finished_at), default=None)
            finish = seconds(last, "status.containerStatuses")
            found.finished_at, found.init_finished_at = (finish, None) if apps else (None, finish)
        if found.has_stopped and found.started_at:
            found.status_at = seconds(_latest_time(status, [*apps, *inits]), "status")
        return found

    def _state(self, json: Raw) -> PodState:
        try:
            shape = read_pod(json, self._limits)
        except (InvalidInputError, TooLargeError) as error:
            return replace(self._reported, fault=str(error.faults[0] if error.faults else error))
        annotations = {
            key: _scalar(value) for key, value in (shape.annotations or {}).items() if self._keeps(key)
        }
        kept = PodShape(_priced_spec(shape.spec), annotations or None)
        return replace(self._reported, shape=_SORTED.encode(kept).decode())

    def _keeps(self, annotation: str) -> bool:
        if annotation not in self._kept:
            self._kept[annotation] = any(_bears_on_size(annotation, each) for each in self._catalogs)
        return self._kept[annotation]


def _bears_on_size(annotation: str, catalog: Catalog) -> bool:
    is_own = annotation.removeprefix(catalog.annotation_prefix) in SIZING_ANNOTATIONS
    is_own |= annotation == catalog.sizing.spec_annotation
    return is_own or is_sizing_annotation(annotation) or selects_nodes(annotation, catalog)


def _if_known(time: datetime | None) -> datetime | None:
    """A time that was never set may be written as the year 1 or 1970."""
    return time if time and time.timestamp() > 0 else None


def _latest_time(status: _PodLife, containers: Sequence[_ContainerLife]) -> datetime | None:
    times = [
        each.last_transition_time
        for each in status.conditions or ()
        if not (status.reason and each.type == "DisruptionTarget" and each.reason in _OTHERS_DISRUPTIONS)
    ]
    times += (time for each in containers for run in each.runs for time in (run.started_at, run.finished_at))
    return max(filter(None, [status.start_time, *times]), default=None)


def _workload(metadata: _Identity) -> str:
    owners = [each for each in metadata.owner_references or () if each.kind and each.name]
    owner = max(owners, key=lambda each: bool(each.controller), default=None)
    if not owner or owner.kind == "Node":
        return f"Pod/{metadata.name or ''}"
    made_by = implied_owner(owner.kind, owner.name or "", (metadata.labels or {}).get)
    return "{}/{}".format(*made_by or (owner.kind, owner.name))


def _check_metadata(metadata: _Identity, workload: str, path: str) -> None:
    if not NAME.match(metadata.uid or ""):
        problem = f"{shown(metadata.uid)} is not a UID" if metadata.uid else "missing"
        message = f"{problem}; send the pod as the API server has it, not its manifest"
        raise InvalidInputError.at(join_path(path, "metadata.uid"), message)
    texts = {"name": metadata.name, "namespace": metadata.namespace, "ownerReferences": workload}
    for field, text in texts.items():
        if text and "\0" in text:
            place = join_path(path, f"metadata.{field}")
            raise InvalidInputError.at(place, "holds a NUL character; remove it")


def _priced_spec(spec: LenientPodSpec) -> LenientPodSpec:
    """Leave out what differs between replicas, and whatever could be private."""
    kept = _priced_resources(spec)
    kept.containers = _priced_containers(spec.containers)
    kept.init_containers = _priced_containers(spec.init_containers) or None
    kept.node_selector, kept.active_deadline_seconds = selected_labels(spec, Findings()) or None, None
    required = required_labels(spec, Findings())
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": required[key]} for key in required]}
    kept.affinity = LenientAffinity(LenientNodeAffinity({"nodeSelectorTerms": [term]})) if required else None
    return kept


def _priced_containers(containers: list[LenientContainer] | None) -> list[LenientContainer]:
    return [replace(_priced_resources(each), name=None) for each in containers or ()]


def _priced_resources(owner: _Owner) -> _Owner:
    """Bad indentation can put even `env` here. A stray key stays, and holds the pod, but not its value."""
    resources = {
        key: {name: _scalar(each) for name, each in value.items()}
        if key in ("requests", "limits") and isinstance(value, dict)
        else bool(value) or None
        for key, value in (owner.resources or {}).items()
    }
    stray = {key: None for key in MISPLACED_KEYS if getattr(owner, key) is not UNSET}
    return replace(owner, resources=resources or None, **stray)


def _scalar(value: object) -> object:
    return [] if isinstance(value, dict | list) else value
