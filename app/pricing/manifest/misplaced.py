"""Find priced fields that are misspelt or wrongly indented, which Kubernetes would drop."""

import re
from collections.abc import Collection, Container, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from types import UnionType
from typing import Any

from app.errors import join_path, shown
from app.pricing.findings import Findings
from app.pricing.manifest.fields import Entry, Field, Keys
from app.pricing.manifest.objects import SIZING_ANNOTATIONS
from app.pricing.quantities import RESOURCES

_NUMBERS = ("replicas", "parallelism", "completions", "activeDeadlineSeconds")
_TEXTS = ("runtimeClassName", "timeZone", "concurrencyPolicy")
_POD_FIELDS = ("initContainers", "nodeSelector", "affinity", "runtimeClassName", "activeDeadlineSeconds")
PRICED_KEYS = Keys(*_NUMBERS, *_TEXTS, *_POD_FIELDS, "resources", "suspend", "annotations")

_CONTAINER = re.compile(r"(.*(?:containers|initContainers|ephemeralContainers)\[\d+\])(.*)", re.DOTALL)
# Mappings whose keys are the user's own.
_FREE_FORM = (
    "labels",
    "matchLabels",
    "annotations",
    "nodeSelector",
    "selector",
    "volumeAttributes",
    "options",
    "envVars",
)
_LEAST_LIKENESS = 0.8  # it takes in one wrong letter in a name of five or more
_OTHER_NAMES = {"replicas": ("replicacount",), "instances": ("replicas", "replicacount")}


def refuse_misplaced(
    within: Field, metadata: str, spec: str, homes: Mapping[str, str], findings: Findings
) -> None:
    """`metadata` and `spec` are the pod's paths. `homes` has the parent of each of the workload's fields."""
    for entry in within.search(PRICED_KEYS, skip=("status", "managedFields")):
        if _is_priced(entry) and (home := _home(entry.parent_path, entry.key, metadata, spec, homes)):
            refuse_indentation(entry, home, findings)


def refuse_wrong_levels(
    within: Field,
    missing: Collection[tuple[str, str]],
    types: type | UnionType,
    findings: Findings,
    read: Container[str] = (),
) -> None:
    """Look for values of these `types` around the places of `missing` fields, each a key and its parent.

    `read` are the paths of fields that are in place.
    """
    keys = Keys(*sorted({key for key, _ in missing}))
    for entry in within.search(keys, skip=("status", "managedFields")) if missing else ():
        homes = (home for key, home in missing if key == entry.key and _is_meant_for(entry, home, types))
        if entry.path not in read and (home := next(homes, None)):
            refuse_indentation(entry, home, findings)


def _is_meant_for(entry: Entry, home: str, types: type | UnionType) -> bool:
    if "/" in entry.key:  # an annotation with a prefix has one meaning, wherever it stands
        return entry.parent_path.endswith("annotations") and entry.parent_path != home
    is_users_own = isinstance(entry.value, str) and entry.parent_path.endswith(_FREE_FORM)
    return isinstance(entry.value, types) and not is_users_own and is_wrong_level(entry.parent_path, home)


def refuse_indentation(entry: Entry, home: str, findings: Findings) -> None:
    findings.refuse(entry.path, f"{entry.key} is not read here; indent it directly under {home}")


def is_within(path: str, parent: str) -> bool:
    return not parent or f"{path}.".startswith((f"{parent}.", f"{parent}["))


def is_wrong_level(parent: str, home: str) -> bool:
    """Whether `parent` is above `home`, or directly below it. Deeper down, a name may mean anything."""
    return parent != home and (is_within(home, parent) or parent.rpartition(".")[0] == home)


def holds_priced_resources(value: Any) -> bool:
    parts = (value.get("requests"), value.get("limits")) if isinstance(value, dict) else ()
    return any(name in part for part in parts if isinstance(part, dict) for name in RESOURCES)


def _is_priced(entry: Entry) -> bool:
    """Tell the field from a label, a volume's size or anything else that shares its name."""
    parent, _, key, value = entry
    if parent.endswith("spec.strategy") and key != "replicas":
        return False  # a DeploymentConfig describes its deployer pod there
    if key == "resources":
        return holds_priced_resources(value)
    if key == "annotations":
        is_misplaced = isinstance(value, dict) and not parent.endswith("metadata")
        return is_misplaced and any(name.partition("/")[2] in SIZING_ANNOTATIONS for name in value)
    if key in _NUMBERS or key == "suspend":
        return isinstance(value, float | bool)
    if key in _TEXTS:
        return isinstance(value, str) and not parent.endswith(_FREE_FORM)
    return bool(value) and isinstance(value, dict | list)


def _home(parent: str, key: str, metadata: str, spec: str, homes: Mapping[str, str]) -> str | None:
    """Return where the key belongs, or None if it is there."""
    if key == "annotations":
        return metadata or "the pod's metadata"
    if key == "resources":
        container = _CONTAINER.fullmatch(parent)
        if container:
            return container[1] if container[2] else None
        return None if parent == spec else f"a container in {join_path(spec, 'containers')}"
    if key == "replicas" and key not in homes and "parallelism" in homes:
        return None  # a Job has no replicas, so none are lost
    if parent == homes.get(key) or (parent == spec and key in (*_POD_FIELDS, "replicas")):
        return None  # sizing has its own message for `replicas` in a pod's spec
    if key in _POD_FIELDS and key not in homes:
        return spec or "the pod's spec"
    return homes.get(key) or ("the workload" if key == "replicas" else None)


def refuse_near_misses(mapping: Field | None, name: str, findings: Findings) -> None:
    """Refuse the keys that look like the missing field `name`."""
    for key, field in mapping.children().items() if mapping else ():
        if key != name and _is_near(key[:40], name):
            findings.refuse(field.path, f"{shown(key)} is not a field; did you mean {name}?")


@lru_cache(maxsize=1024)
def _is_near(key: str, name: str) -> bool:
    key = key.lower()
    if key in (f"min{name}", f"max{name}"):
        return False
    return (
        key in _OTHER_NAMES.get(name, ())
        or SequenceMatcher(None, key, name.lower()).ratio() >= _LEAST_LIKENESS
    )
