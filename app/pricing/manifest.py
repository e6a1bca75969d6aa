"""From a manifest's objects to the workloads that are billed, each of them once."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Raw

from app.errors import InvalidInputError, Notice, join_path, shown
from app.intake.objects import RawObject, decode
from app.pricing.findings import Findings
from app.pricing.modifiers import MODIFIER_KINDS, Modifiers
from app.pricing.objects import Header, Metadata
from app.pricing.ownership import Owners
from app.pricing.priced_fields import priced_fields
from app.pricing.reply import SkipCode, Skipped
from app.pricing.workloads import (
    KINDS,
    Workload,
    is_built_in,
    name_of,
    read_bare_spec,
    read_custom,
    read_workload,
)
from app.settings import Limits

_HEADER = msgspec.json.Decoder(Header)
_MAPPING = msgspec.json.Decoder(dict[str, Raw])
_RUNS_PODS = re.compile(rb'"containers"\s*:\s*\[|"workloadRef"\s*:\s*\{\s*"(?:apiVersion|kind|name)"')
_BY_LOWER_CASE = {kind.lower(): kind for kind in (*KINDS, *MODIFIER_KINDS)}


class Manifest(msgspec.Struct, gc=False):
    workloads: Sequence[Workload]
    skipped: Sequence[Skipped]
    findings: Findings  # its faults are raised with those of sizing, so that all are listed together
    has_autoscalers: bool = False


def read_manifest(
    objects: Sequence[RawObject], limits: Limits, notices: Sequence[Notice] = (), may_be_empty: bool = False
) -> Manifest:
    findings = Findings([], [], list(notices))
    if len(objects) == 1 and objects[0].kind in KINDS and (manifest := _alone(objects[0], limits, findings)):
        return manifest
    return _Reader(limits, findings).read(objects, may_be_empty)


def _alone(raw: RawObject, limits: Limits, findings: Findings) -> Manifest | None:
    """The usual preview is one sound workload, which nothing else can own, repeat or modify."""
    try:
        workload = read_workload(raw, limits, findings)
    except InvalidInputError:
        workload = None
    if workload and not workload.finished:
        return Manifest((workload,), (), findings)
    findings.faults.clear()
    return None


class _Reader:
    def __init__(self, limits: Limits, findings: Findings) -> None:
        self._limits = limits
        self._findings = findings
        self._owners = Owners()
        self._modifiers = Modifiers(limits, findings)
        self._skipped: list[Skipped] = []
        self._unknown_kinds: set[str] = set()

    def read(self, objects: Sequence[RawObject], may_be_empty: bool) -> Manifest:
        workloads = []
        for raw in objects:
            try:
                if workload := self._object(raw):
                    workloads.append(workload)
                    self._owners.add(workload.kind, workload.metadata, workload)
            except InvalidInputError as error:
                self._findings.faults += error.faults
        if not (workloads or self._findings.faults or may_be_empty):
            found = ", ".join(sorted({shown(raw.kind) for raw in objects})[:10]) or "no objects"
            self._findings.refuse(
                "", f"there is nothing to price: found {found}; send one of {', '.join(KINDS)}"
            )
        billed = [workload for workload in self._distinct(workloads) if self._is_billed(workload)]
        self._modifiers.apply(billed)
        return Manifest(billed, self._skipped, self._findings, any(each.scale for each in billed))

    def _object(self, raw: RawObject) -> Workload | None:
        if not raw.kind:
            return self._without_kind(raw)
        header = decode(_HEADER, raw.json, raw.path)
        metadata = header.metadata or Metadata()
        built_in = is_built_in(header.api_version)
        has_template = _has(raw, "spec", "template", "spec", "containers")
        if raw.kind in KINDS and (built_in or has_template or _has(raw, "spec", "jobTemplate")):
            return read_workload(raw, self._limits, self._findings)
        if built_in and (meant := _BY_LOWER_CASE.get(raw.kind.lower(), raw.kind)) != raw.kind:
            raise InvalidInputError.at(
                join_path(raw.path, "kind"), f"{shown(raw.kind)} is not a kind; write {meant}"
            )
        if has_template:
            self._unknown_kinds.add(raw.kind)
            return read_custom(raw, self._limits, self._findings)
        self._note_other(raw, metadata)
        return None

    def _note_other(self, raw: RawObject, metadata: Metadata) -> None:
        self._owners.add(raw.kind, metadata)
        namespace = None if metadata.namespace is None else str(metadata.namespace)
        skipped = Skipped(raw.kind, namespace, name_of(metadata), "not_a_workload", "It runs no pods")
        self._skipped.append(skipped)
        if raw.kind in MODIFIER_KINDS:
            skipped.code, skipped.reason = "applied", "It is applied to the workloads that it concerns"
            self._modifiers.add(raw, metadata)
        elif raw.kind != "ControllerRevision" and _RUNS_PODS.search(raw.json):
            skipped.reason = "It has no pod template at spec.template"
            message = f"{raw.kind} {skipped.name} is not priced: its containers are not at spec.template"
            self._findings.warn("containers_not_priced", raw.path, message)

    def _without_kind(self, raw: RawObject) -> Workload | None:
        if _has(raw, "containers"):
            return read_bare_spec(raw, self._limits, self._findings)
        if _has(raw, "spec", "containers"):
            return read_workload(raw._replace(kind="Pod"), self._limits, self._findings)
        cure = "name one such as Deployment or, if this is an envelope, put the objects under manifest"
        raise InvalidInputError.at(join_path(raw.path, "kind"), f"the kind is missing; {cure}")

    def _distinct(self, workloads: list[Workload]) -> list[Workload]:
        firsts: dict[object, Workload] = {}
        for each in workloads:
            named = each.metadata.name not in (None, "")
            first = firsts.setdefault((each.kind, each.namespace, each.name) if named else id(each), each)
            if first is not each:
                self._note_repeat(first, each)
        return list(firsts.values())

    def _note_repeat(self, first: Workload, again: Workload) -> None:
        if priced_fields(again) != priced_fields(first):
            message = f"{first.subject} is also at {first.path}, but differs; remove or rename one"
            self._findings.refuse(join_path(again.path, "metadata.name"), message)
        first.finished |= again.finished
        self._skip(again, "duplicate", "It is counted once")
        self._findings.warn("duplicate_object", again.path, f"{again.subject} is repeated, and counted once")

    def _is_billed(self, workload: Workload) -> bool:
        if workload.finished:
            self._skip(workload, "finished", "It has finished")
            return False
        if payer := self._owners.payer(workload):
            self._skip(workload, "owned", f"It belongs to {payer.subject}")
            return False
        if workload.kind in self._unknown_kinds:
            message = f"{workload.subject} is of an unknown kind, priced by its template and replicas"
            self._findings.warn("unknown_kind", workload.path, message)
        return True

    def _skip(self, workload: Workload, code: SkipCode, reason: str) -> None:
        self._skipped.append(Skipped(workload.kind, workload.namespace, workload.name, code, reason))


def _has(raw: RawObject, *keys: str) -> bool:
    value = raw.json
    for key in keys:
        if memoryview(value)[0] != ord("{") or key not in (mapping := decode(_MAPPING, value, raw.path)):
            return False
        value = mapping[key]
    return True
