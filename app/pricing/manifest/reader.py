"""From a manifest's objects to the sets of pods that are billed, each of them once."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Raw

from app.errors import InvalidInputError, Notice, join_path, shown
from app.intake.objects import RawObject, decode
from app.pricing.findings import Findings
from app.pricing.manifest.kinds import built_in
from app.pricing.manifest.kinds.registry import BUILT_IN, BUILT_IN_KINDS, READERS, group_of
from app.pricing.manifest.modifiers import MODIFIER_KINDS, Modifiers
from app.pricing.manifest.objects import Header, Metadata
from app.pricing.manifest.ownership import Owners
from app.pricing.manifest.pod_sets import ObjectReader, PodSet
from app.pricing.manifest.priced_fields import priced_fields
from app.pricing.reply import SkipCode, Skipped
from app.settings import Limits

_HEADER = msgspec.json.Decoder(Header)
_MAPPING = msgspec.json.Decoder(dict[str, Raw])
_RUNS_PODS = re.compile(rb'"containers"\s*:\s*\[|"workloadRef"\s*:\s*\{\s*"(?:apiVersion|kind|name)"')
_BY_LOWER_CASE = {kind.lower(): kind for kind in (*BUILT_IN_KINDS, *MODIFIER_KINDS)}


class Manifest(msgspec.Struct, gc=False):
    pod_sets: Sequence[PodSet]
    skipped: Sequence[Skipped]
    findings: Findings  # its faults are raised with those of sizing, so that all are listed together


def read_manifest(
    objects: Sequence[RawObject], limits: Limits, notices: Sequence[Notice] = (), may_be_empty: bool = False
) -> Manifest:
    return _ManifestReader(limits, Findings(notices=list(notices))).read(objects, may_be_empty)


class _ManifestReader:
    def __init__(self, limits: Limits, findings: Findings) -> None:
        self._limits = limits
        self._findings = findings
        self._owners = Owners()
        self._modifiers = Modifiers(limits, findings)
        self._skipped: list[Skipped] = []
        self._unknown_kinds: set[str] = set()

    def read(self, objects: Sequence[RawObject], may_be_empty: bool) -> Manifest:
        pod_sets = []
        for raw in objects:
            try:
                for pods in self._read_object(ObjectReader(raw, self._limits, self._findings)):
                    pod_sets.append(pods)
                    self._owners.add(pods.kind, pods.metadata, pods)
            except InvalidInputError as error:
                self._findings.faults += error.faults
        if not (pod_sets or self._findings.faults or may_be_empty):
            found = ", ".join(sorted({shown(raw.kind) for raw in objects})[:10]) or "no objects"
            kinds = ", ".join(BUILT_IN_KINDS)
            self._findings.refuse("", f"there is nothing to price: found {found}; send one of {kinds}")
        billed = [pods for pods in self._distinct(pod_sets) if self._is_billed(pods)]
        self._modifiers.apply(billed)
        return Manifest(billed, self._skipped, self._findings)

    def _read_object(self, reader: ObjectReader) -> list[PodSet]:
        if not (raw := reader.raw).kind:
            return _read_without_kind(reader)
        header = decode(_HEADER, raw.json, raw.path)
        group = group_of(header.api_version)
        if read := READERS.get((group, raw.kind)):
            return read(reader)
        has_template = _has(raw, "spec", "template", "spec", "containers")
        # Projects such as OpenKruise extend the built-in kinds under groups of their own.
        if raw.kind in BUILT_IN_KINDS and (has_template or _has(raw, "spec", "jobTemplate")):
            return BUILT_IN_KINDS[raw.kind](reader)
        if group == BUILT_IN and (meant := _BY_LOWER_CASE.get(raw.kind.lower(), raw.kind)) != raw.kind:
            reader.refuse("kind", f"{shown(raw.kind)} is not a kind; write {meant}")
        elif has_template:
            self._unknown_kinds.add(raw.kind)
            return built_in.read_unknown(reader)
        else:
            self._skip_other(reader, header.metadata or Metadata())
        return []

    def _skip_other(self, reader: ObjectReader, metadata: Metadata) -> None:
        raw, namespace = reader.raw, None if metadata.namespace is None else str(metadata.namespace)
        self._owners.add(raw.kind, metadata)
        skipped = Skipped(raw.kind, namespace, metadata.shown_name, "not_a_workload", "It runs no pods")
        self._skipped.append(skipped)
        if raw.kind in MODIFIER_KINDS:
            skipped.code, skipped.reason = "applied", "It is applied to the workloads that it concerns"
            self._modifiers.add(reader, metadata)
        elif raw.kind != "ControllerRevision" and _RUNS_PODS.search(raw.json):
            skipped.reason = "It has no pod template at spec.template"
            message = f"{raw.kind} {skipped.name} is not priced: its containers are not at spec.template"
            self._findings.warn("containers_not_priced", raw.path, message)

    def _distinct(self, pod_sets: list[PodSet]) -> list[PodSet]:
        firsts: dict[object, PodSet] = {}
        for each in pod_sets:
            named = each.metadata.name not in (None, "")
            first = firsts.setdefault((each.kind, each.namespace, each.name) if named else id(each), each)
            if first is not each:
                self._skip_repeat(first, each)
        return list(firsts.values())

    def _skip_repeat(self, first: PodSet, again: PodSet) -> None:
        if priced_fields(again) != priced_fields(first):
            message = f"{first.subject} is also at {first.path}, but differs; remove or rename one"
            self._findings.refuse(join_path(again.path, "metadata.name"), message)
        first.finished |= again.finished
        self._skip(again, "duplicate", "It is counted once")
        self._findings.warn("duplicate_object", again.path, f"{again.subject} is repeated, and counted once")

    def _is_billed(self, pods: PodSet) -> bool:
        if pods.finished:
            self._skip(pods, "finished", "It has finished")
            return False
        if owner := self._owners.billed_owner(pods):
            self._skip(pods, "owned", f"It belongs to {owner.subject}")
            return False
        if pods.kind in self._unknown_kinds:
            message = f"{pods.subject} is of an unknown kind, priced by its template and replicas"
            self._findings.warn("unknown_kind", pods.path, message)
        return True

    def _skip(self, pods: PodSet, code: SkipCode, reason: str) -> None:
        self._skipped.append(Skipped(pods.kind, pods.namespace, pods.name, code, reason))


def _read_without_kind(reader: ObjectReader) -> list[PodSet]:
    if _has(reader.raw, "containers"):
        reader.raw = reader.raw._replace(kind="PodSpec")
        return built_in.read_pod_spec(reader)
    if _has(reader.raw, "spec", "containers"):
        reader.raw = reader.raw._replace(kind="Pod")
        return built_in.read_pod(reader)
    remedy = "name one such as Deployment or, if this is an envelope, put the objects under manifest"
    reader.refuse("kind", f"the kind is missing; {remedy}")
    return []


def _has(raw: RawObject, *keys: str) -> bool:
    value = raw.json
    for key in keys:
        if memoryview(value)[0] != ord("{") or key not in (mapping := decode(_MAPPING, value, raw.path)):
            return False
        value = mapping[key]
    return True
