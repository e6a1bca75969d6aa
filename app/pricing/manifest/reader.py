"""From a manifest's objects to the sets of pods that are billed, each of them once."""

from collections.abc import Sequence

import msgspec
from msgspec import Raw

from app.errors import InvalidInputError, Notice, shown
from app.intake.objects import RawObject
from app.kube.lenient import LenientMetadata, LenientObject
from app.pricing.findings import Findings
from app.pricing.manifest import omissions
from app.pricing.manifest.fields import Field
from app.pricing.manifest.kinds import built_in
from app.pricing.manifest.kinds.object_reader import ObjectReader, UnpricedError
from app.pricing.manifest.kinds.registry import BUILT_IN_KINDS, read_pod_sets, rule_for
from app.pricing.manifest.kinds.scope import ObjectIndex
from app.pricing.manifest.modifiers import Modifiers
from app.pricing.manifest.objects import NamesOnly, group_of
from app.pricing.manifest.ownership import Owners
from app.pricing.manifest.pod_sets import Owned, PodSet, PodShape
from app.pricing.manifest.priced_fields import priced_fields
from app.pricing.manifest.usage import USAGE_KINDS, attach_usage
from app.pricing.reply import SkipCode, Skipped, Unpriced
from app.settings import Limits

_HEADER = msgspec.json.Decoder(LenientObject)
_NAMES = msgspec.json.Decoder(NamesOnly)
_HOOK_ANNOTATIONS = ("helm.sh/hook", "argocd.argoproj.io/hook")
_ON_RELEASE = ("install", "upgrade", "Sync")  # the endings of the hooks that run with each release


class Manifest(msgspec.Struct, gc=False):
    pod_sets: Sequence[PodSet]
    skipped: Sequence[Skipped]
    unpriced: Sequence[Unpriced]
    findings: Findings  # its faults are raised with those of sizing, so that all are listed together
    may_be_empty: bool = False


class ReadOptions(msgspec.Struct, frozen=True, gc=False):
    rules_path: str = ""
    may_be_empty: bool = False
    knows_run_time: bool = False  # whether the request says how long a Job runs


def read_manifest(
    objects: Sequence[RawObject], limits: Limits, notices: Sequence[Notice], options: ReadOptions
) -> Manifest:
    return _ManifestReader(limits, notices, options).read(objects)


def read_pod(json: bytes | Raw, limits: Limits) -> PodShape:
    """Read a single Pod outside a quote, as usage reports and the webhook do."""
    reader = open_object(RawObject("Pod", "", Raw(json)), limits, Findings())
    pod_sets = built_in.read_pod(reader)
    reader.findings.raise_faults()
    return pod_sets[0].shape


def open_object(raw: RawObject, limits: Limits, findings: Findings) -> ObjectReader:
    field = Field(raw.json, raw.path)
    if len(raw.json) > limits.max_workload_bytes:  # its labels alone could fill the memory
        header = _HEADER.decode(msgspec.json.encode(field.decode(_NAMES)))
    else:
        header = field.decode(_HEADER)
    metadata = header.metadata or LenientMetadata()
    return ObjectReader(field, group_of(header.api_version), raw.kind, metadata, limits, findings)


class _ManifestReader:
    def __init__(self, limits: Limits, notices: Sequence[Notice], options: ReadOptions) -> None:
        self._limits, self._options = limits, options
        self._findings = Findings(notices=list(notices))
        self._owners = Owners()
        self._modifiers = Modifiers(limits, self._findings)
        self._objects: list[ObjectReader] = []
        self._index = ObjectIndex(self._objects)
        self._pod_sets: list[PodSet] = []
        self._usage: list[ObjectReader] = []
        self._skipped: list[Skipped] = []
        self._unpriced = [
            Unpriced("List", "", "", "list_cut_short", each.message)
            for each in notices
            if each.code == "list_cut_short"
        ]
        self._unread: list[tuple[ObjectReader, UnpricedError]] = []
        self._owned: Owned = []

    def read(self, objects: Sequence[RawObject]) -> Manifest:
        for raw in objects:
            try:
                self._objects.append(open_object(raw, self._limits, self._findings))
            except InvalidInputError as error:
                self._findings.faults += error.faults
        for reader in self._objects:
            try:
                self._read_object(reader)
            except InvalidInputError as error:
                self._findings.faults += error.faults
        if not (self._pod_sets or self._unread or self._findings.faults or self._options.may_be_empty):
            found = ", ".join(sorted({shown(raw.kind) for raw in objects})[:10]) or "no objects"
            kinds = ", ".join(BUILT_IN_KINDS)
            self._findings.refuse("", f"there is nothing to price: found {found}; send one of {kinds}")
        replaced = {pods.replaces: pods for pods in self._pod_sets if pods.replaces is not None}
        billed = [pods for pods in self._distinct() if self._is_billed(pods, replaced.get(pods.path))]
        self._list_unpriced(billed)
        omissions.warn_of_other_costs(self._objects, billed, self._findings)
        self._modifiers.apply(billed)
        if self._owned:
            omissions.warn_of_extra_pods(self._owned, self._findings)
            omissions.warn_of_injected_containers(self._owned, self._findings)
        if self._usage:
            attach_usage(self._usage, billed, self._owned, self._findings)
        return Manifest(billed, self._skipped, self._unpriced, self._findings, self._options.may_be_empty)

    def _read_object(self, reader: ObjectReader) -> None:
        rule = rule_for(reader, self._options.rules_path)
        try:
            if self._modifiers.add(reader):
                self._skip_object(reader, "applied", "It is applied to the workloads that it concerns")
            elif reader.kind in USAGE_KINDS:
                self._usage.append(reader)
                self._skip_object(reader, "applied", "Hints use its figures")
            elif pod_sets := read_pod_sets(reader, rule, self._index):
                self._pod_sets += pod_sets
                reader.pod_sets = pod_sets
            elif reader.gap:
                raise reader.gap
            else:
                self._skip_object(reader, "not_a_workload", "It runs no pods")
        except UnpricedError as error:
            self._unread.append((reader, error))
            reader.gap = None
        self._owners.add(reader, rule.pod_label if rule else None)

    def _distinct(self) -> list[PodSet]:
        """Drop the objects that repeat an earlier one."""
        if len(self._pod_sets) == 1:
            return self._pod_sets
        copies: dict[object, dict[str, list[PodSet]]] = {}
        for pods in self._pod_sets:
            named = pods.metadata.name not in (None, "")
            identity = (pods.group, pods.kind, pods.namespace, pods.name) if named else pods.path
            copies.setdefault(identity, {}).setdefault(pods.path, []).append(pods)
        distinct = []
        for first, *repeats in map(dict.values, copies.values()):
            distinct += first
            for again in repeats:
                self._skip_repeat(first, again)
        return distinct

    def _skip_repeat(self, first: list[PodSet], again: list[PodSet]) -> None:
        subject, path = again[0].object_name, again[0].path
        if list(map(priced_fields, again)) != list(map(priced_fields, first)):
            self._findings.faults.append(first[0].conflict_with(again[0]))
        for pods, repeat in zip(first, again, strict=False):
            pods.finished |= repeat.finished
            pods.repeats.append(repeat)
        self._skip(again[0], "duplicate", "It is counted once")
        self._findings.warn("duplicate_object", path, f"{subject} is repeated, and counted once")

    def _is_billed(self, pods: PodSet, replacement: PodSet | None) -> bool:
        if pods.finished:
            self._skip(pods, "finished", "It has finished")
        elif owner := self._owners.billed_owner(pods.kind, pods.metadata):
            self._skip(pods, "owned", f"It belongs to {owner.pod_sets[0].object_name}")
            self._owned.append((pods, owner.pod_sets))
        elif replacement:
            self._skip(pods, "owned", f"{replacement.object_name} runs its template, and scales it down")
        elif reason := self._reason_to_skip_hook(pods):
            self._skip(pods, "hook", reason)
        else:
            return True
        return False

    def _reason_to_skip_hook(self, pods: PodSet) -> str | None:
        """A hook is billed as one run if it runs with each release, and for a time that is known."""
        annotations = pods.metadata.annotations
        if not annotations or pods.kind not in ("Pod", "Job"):
            return None
        hooks = [annotations[key] for key in _HOOK_ANNOTATIONS if isinstance(annotations.get(key), str)]
        if not hooks:
            return None
        if not any(name.strip().endswith(_ON_RELEASE) for hook in hooks for name in hook.split(",")):
            return f"It is a hook that runs only on {shown(hooks[0])}"
        if pods.batch and (self._options.knows_run_time or pods.batch.deadline_seconds is not None):
            return None
        remedy = "; set runSeconds to price one run" if pods.kind == "Job" else ""
        return f"It is a hook that runs briefly with each release{remedy}"

    def _list_unpriced(self, billed: Sequence[PodSet]) -> None:
        """An object that was not read lacks nothing if its owner is priced, or the workloads that it owns."""
        billed_paths = {pods.path for pods in billed}
        for reader in self._objects:
            if reader.gap and reader.object.path in billed_paths:
                warning = "unknown_kind" if reader.gap.code == "unknown_kind" else "containers_not_priced"
                self._add_unpriced(reader, reader.gap, warning, "is priced only in part")
        if not self._unread:
            return
        chains = (self._owners.chain(pods.kind, pods.metadata) for pods in billed)
        with_pods = {owner.object.path for chain in chains for owner in chain}
        for reader, error in self._unread:
            if owner := self._owners.billed_owner(reader.kind, reader.metadata):
                self._skip_object(reader, "owned", f"It belongs to {owner.pod_sets[0].object_name}")
            elif reader.object.path in with_pods and error.code != "missing_object":
                self._skip_object(
                    reader, "priced_by_its_pods", "The workloads that it owns are priced instead"
                )
            else:
                self._add_unpriced(reader, error, "containers_not_priced", "is left out of the total")
                self._skip_object(reader, "unpriced", error.reason)

    def _add_unpriced(self, reader: ObjectReader, error: UnpricedError, warning: str, effect: str) -> None:
        namespace, name = reader.metadata.namespace_or_default, reader.metadata.shown_name
        self._unpriced.append(Unpriced(reader.kind, namespace, name, error.code, error.reason))
        message = f"{reader.subject} {effect}. {error.reason}"
        self._findings.warn(warning, reader.object.path, message)

    def _skip(self, pods: PodSet, code: SkipCode, reason: str) -> None:
        skipped = Skipped(pods.kind, pods.namespace, pods.name, code, reason)
        if not (pods.role and self._skipped[-1:] == [skipped]):  # an object is listed once, not for each role
            self._skipped.append(skipped)

    def _skip_object(self, reader: ObjectReader, code: SkipCode, reason: str) -> None:
        namespace = None if reader.metadata.namespace is None else str(reader.metadata.namespace)
        self._skipped.append(Skipped(reader.kind, namespace, reader.metadata.shown_name, code, reason))
