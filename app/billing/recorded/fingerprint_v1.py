"""What version 1 of the fingerprint reads from a request. Stored digests depend on it, so never change it.

It repeats the first release's reading of a manifest on purpose, which leaves pricing free to change.
It ignores the order of workloads, objects that it does not bill, and every field that is not named here.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from difflib import SequenceMatcher
from typing import Any

import msgspec
from marshmallow import ValidationError

from app.intake.options import Time, Whole
from app.kube.quantity import format_cpu, format_memory, parse_milli, whole

# What a request of a shape that version 1 never recorded can raise here.
UNREADABLE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, ValidationError)

Fields = dict[str, Any]
_Key = tuple[str, str, str]  # kind, namespace and name

_REPLICATED = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "DeploymentConfig")
_NOT_SCALABLE = ("Pod", "DaemonSet", "Job", "CronJob")
_ANNOTATIONS = ("cpu", "memory", "mem", "gpu-count", "cpu-type", "gpu-type")
_MISPLACED = ("limits", "requests", "limit", "request", "cpu", "memory")
_encode = msgspec.json.Encoder(order="sorted").encode


def priced_input(options: Sequence[tuple[str, Any]], manifests: Mapping[str, list[tuple[str, Any]]]) -> bytes:
    workloads = {name: map(_encode, _billed(objects)) for name, objects in manifests.items()}
    fields = {name: [*map(msgspec.Raw, sorted(encoded))] for name, encoded in workloads.items()}
    return _encode({"options": _options(options), **fields})


def _options(given: Sequence[tuple[str, Any]]) -> Fields:
    readers: Fields = dict.fromkeys(("durationSeconds", "replicas", "nodes", "runSeconds"), Whole())
    readers |= dict.fromkeys(("start", "end", "at"), Time())
    options = {name: readers[name].deserialize(value) if name in readers else value for name, value in given}
    if "end" in options:
        options.setdefault("durationSeconds", -((options["start"] - options["end"]) // timedelta(seconds=1)))
    elif "start" in options:
        options["end"] = options["start"] + timedelta(seconds=options["durationSeconds"])
    return options


def _billed(objects: list[tuple[str, Fields]]) -> Iterator[Fields]:
    owners: dict[_Key, tuple[Fields, bool]] = {}
    workloads: dict[object, tuple[Fields, Fields]] = {}
    finished = set()
    for kind, body in objects:
        if not kind:
            kind, body = ("PodSpec", {"spec": body}) if "containers" in body else ("Pod", body)
        metadata, workload = _at(body, "metadata"), _workload(kind, body, alone=len(objects) == 1)
        key = (kind, _namespace(body), _name(body))
        if metadata.get("name") is not None and (workload or key not in owners):
            owners[key] = (body, bool(workload))
        if workload:
            identity: object = id(body) if metadata.get("name") in (None, "") else key
            if workloads.setdefault(identity, (body, workload))[1] != workload:
                raise ValueError(key)
            if _is_finished(kind, _at(body, "status")):
                finished.add(identity)
    modifiers = _Modifiers(objects)
    for identity, (body, workload) in workloads.items():
        if identity not in finished and not _is_owned(body, owners):
            yield modifiers.apply(workload)


def _workload(kind: str, body: Fields, alone: bool) -> Fields | None:
    spec = job = _at(body, "spec")
    has_template = "containers" in _at(spec, "template", "spec")
    built_in = re.fullmatch(r"(?s)(?:[^./]*|apps\.openshift\.io)(?:/.*)?", body.get("apiVersion") or "")
    known = kind in (*_REPLICATED, *_NOT_SCALABLE, "PodSpec")
    if not has_template and not (known and (built_in or "jobTemplate" in spec or (alone and kind == "Pod"))):
        return None
    fields: Fields = {"kind": kind, "namespace": _namespace(body), "name": _name(body), "replicas": 1}
    if kind == "CronJob":
        job = _at(spec, "jobTemplate", "spec")
        fields["timetable"] = None if spec.get("schedule") is None else _timetable(spec)
    template = body if kind in ("Pod", "PodSpec") else _at(job, "template")
    if kind in ("Job", "CronJob"):
        pods = _count(job, "parallelism")
        fields["replicas"] = pods if job.get("completions") is None else min(pods, _count(job, "completions"))
        fields["suspended"] = spec.get("suspend") or job.get("suspend") or None
    elif kind in _REPLICATED or not known:
        fields["replicas"] = _count(spec, "replicas", check_spelling=known)
    annotations = _at(template, "metadata", "annotations").items()
    fields["annotations"] = {key: value for key, value in annotations if key.endswith(_ANNOTATIONS)} or None
    return fields | {"spec": _pod_spec(template["spec"])}


def _pod_spec(spec: Fields) -> Fields:
    fields = _sized(spec, "overhead", "runtimeClassName", "initContainer", "initcontainers")
    for name in filter(spec.get, ("containers", "initContainers")):
        fields[name] = [_sized(each, "name", "restartPolicy") for each in spec[name]]
        for each in spec[name]:
            if each.get("resources") is None:
                _check_spelling(each, "resources")
    return fields | {key: spec[key] for key in spec.keys() & {"replicas"}}


def _sized(owner: Fields, *names: str) -> Fields:
    resources = {
        key: {name: None if isinstance(each, dict | list) else each for name, each in value.items()}
        if key in ("requests", "limits") and isinstance(value, dict)
        else None
        for key, value in (owner.get("resources") or {}).items()
    }
    fields = _present({name: owner.get(name) for name in names} | {"resources": resources or None})
    return fields | {key: owner[key] for key in _MISPLACED if key in owner}


def _timetable(spec: Fields) -> Fields:
    ((zone, schedule),) = re.findall(r"(?s)^(?:(?:CRON_)?TZ=(\S+)\s+)?(.*)", spec["schedule"].strip())
    return {
        "schedule": schedule,
        "timeZone": zone or spec.get("timeZone") or "UTC",
        "policy": spec.get("concurrencyPolicy") or "Allow",
        "startingDeadline": spec.get("startingDeadlineSeconds"),
    }


def _is_finished(kind: str, status: Fields) -> bool:
    if kind != "Job":
        return kind == "Pod" and status.get("phase") in ("Succeeded", "Failed")
    true = [each for each in status.get("conditions") or () if each.get("status") in ("True", True)]
    return any(each.get("type") in ("Complete", "Failed") for each in true)


def _is_owned(body: Fields, owners: Mapping[_Key, tuple[Fields, bool]]) -> bool:
    owned = False
    for _ in range(16):
        if not (owner := next(_owners(body, owners), None)):
            return owned
        body, owned = owner[0], owned or owner[1]
    return False


def _owners(body: Fields, owners: Mapping[_Key, tuple[Fields, bool]]) -> Iterator[tuple[Fields, bool]]:
    metadata, namespace = _at(body, "metadata"), _namespace(body)
    for reference in sorted(
        metadata.get("ownerReferences") or (), key=lambda each: not each.get("controller")
    ):
        kind, name, uid = reference.get("kind"), str(reference.get("name")), reference.get("uid")
        stem, _, suffix = name.rpartition("-")
        if owner := owners.get((kind, namespace, name)):
            if uid and owner[0]["metadata"].get("uid") not in (None, "", uid):
                continue
        elif kind == "ReplicaSet" and str(_at(metadata, "labels").get("pod-template-hash")) == suffix:
            owner = owners.get(("Deployment", namespace, stem))
        elif kind == "Job" and suffix.isdecimal() and len(suffix) >= 8:
            owner = owners.get(("CronJob", namespace, stem))
        if owner:
            yield owner


class _Modifiers:
    def __init__(self, objects: list[tuple[str, Fields]]) -> None:
        self._rules: dict[str, Fields] = {}
        self._overheads: Fields = {}
        self._scales: dict[_Key, tuple[int, int]] = {}
        for kind, body in sorted(objects, key=lambda each: _name(each[1])):
            spec, namespace = _at(body, "spec"), _namespace(body)
            if kind == "LimitRange":
                rules = self._rules.setdefault(namespace, {"container": {}, "pod": {}})
                _add_limit_range(rules, spec.get("limits") or ())
            elif kind == "RuntimeClass" and body.get("overhead") is not None:
                self._overheads[_name(body)] = {
                    name: format_memory(whole(milli)) if name == "memory" else format_cpu(milli)
                    for name, milli in _amounts(body["overhead"], "podFixed").items()
                }
            elif kind == "HorizontalPodAutoscaler":
                key = (spec["scaleTargetRef"]["kind"], namespace, str(spec["scaleTargetRef"]["name"]))
                own = [_count(spec, name, check_spelling=False) for name in ("minReplicas", "maxReplicas")]
                least, most = self._scales.get(key, own)
                self._scales[key] = (min(least, own[0]), max(most, own[1]))

    def apply(self, workload: Fields) -> Fields:
        spec, key = workload["spec"], (workload["kind"], workload["namespace"], workload["name"])
        if (name := spec.get("runtimeClassName")) in self._overheads:
            spec.setdefault("overhead", self._overheads[name])
        scale = None if key[0] in _NOT_SCALABLE else self._scales.pop(key, None)
        return _present(workload | {"autoscaling": scale, "limitRanges": self._rules.get(key[1])})


def _add_limit_range(rules: Fields, items: Iterable[Fields]) -> None:
    defaults: Fields = {"limits": {}, "requests": {}}
    for item in (each for each in items if each["type"] in ("Container", "Pod")):
        least, most = _amounts(item, "min"), _amounts(item, "max")
        ratios = {name: parse_milli(value) for name, value in _at(item, "maxLimitRequestRatio").items()}
        ratios = {name: ratio for name, ratio in ratios.items() if ratio}
        for field, amounts, tighter in (("least", least, max), ("most", most, min), ("ratio", ratios, min)):
            for name, milli in amounts.items():
                bounds = rules[item["type"].lower()].setdefault(field, {})
                bounds[name] = tighter(milli, bounds.get(name, milli))
        if item["type"] == "Container":
            default = most | _amounts(item, "default")
            defaults["limits"] |= default
            defaults["requests"] |= least | default | _amounts(item, "defaultRequest")
    rules |= {name: amounts | rules.get(name, {}) for name, amounts in defaults.items() if amounts}


def _amounts(parent: Fields, key: str) -> dict[str, int]:
    given = _at(parent, key)
    return {name: parse_milli(given[name]) for name in ("cpu", "memory", "nvidia.com/gpu") if name in given}


def _count(parent: Fields, field: str, check_spelling: bool = True) -> Any:
    if (count := parent.get(field)) is not None:
        return count if count % 1 else int(count)
    if check_spelling:
        _check_spelling(parent, field)
    return 1


def _check_spelling(parent: Fields, field: str) -> None:
    for key in parent.keys() - {field}:
        lower = key[:40].lower()
        if (lower, field) == ("replicacount", "replicas") or SequenceMatcher(
            None, lower, field
        ).ratio() >= 0.8:
            raise ValueError(key)


def _name(body: Fields) -> str:
    metadata = _at(body, "metadata")
    return str(metadata.get("generateName") or "" if metadata.get("name") is None else metadata["name"])


def _namespace(body: Fields) -> str:
    namespace = _at(body, "metadata").get("namespace")
    return "default" if namespace in (None, "") else str(namespace)


def _at(value: Any, *keys: str) -> Fields:
    """The mapping at this path, or an empty one."""
    for key in keys:
        value = value[key] if isinstance(value.get(key), dict) else {}
    return dict(value)


def _present(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}
