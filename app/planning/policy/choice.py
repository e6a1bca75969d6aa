"""Choose the policy to plan by: from the options, from `config`, or from the snapshot's own objects."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from app.errors import InvalidInputError, Notice, join_path
from app.intake.envelope import embedded_documents
from app.intake.objects import RawObject, flatten
from app.intake.options import load
from app.planning.options import KubeDeschedulerSpec
from app.planning.policy.model import ALL_NAMES, EvictionLimits, NameFilter, Policy
from app.planning.policy.native import read_policy
from app.planning.policy.profiles import DEFAULT_PROFILE, Customizations, policy_of
from app.planning.snapshot.decoding import decode_any
from app.planning.snapshot.model import Snapshot
from app.settings import Limits

_OPERATOR_KIND, _POLICY_KIND = "KubeDescheduler", "DeschedulerPolicy"


class _Config(NamedTuple):
    kind: str
    path: str
    data: dict[str, Any]


def choose_policy(options: dict[str, Any], snapshot: Snapshot, limits: Limits) -> Policy:
    if "config" in options:
        configs = list(_configs(_objects(options["config"], "config", limits), limits))
        if not configs:
            raise InvalidInputError.at(
                "config", f"give a {_OPERATOR_KIND}, a {_POLICY_KIND} or the ConfigMap that holds one"
            )
    else:
        configs = list(_configs(snapshot.configs, limits))
    # The operator generates its policy from the KubeDescheduler, so the KubeDescheduler wins.
    if any(each.kind == _OPERATOR_KIND for each in configs) or "profiles" in options:
        configs = [each for each in configs if each.kind == _OPERATOR_KIND]
    if not configs:
        return _from_profiles(options, "", snapshot)
    config = _single_config(configs)
    if "config" not in options:
        message = f"The plan follows the snapshot's {config.kind}, except where options are given"
        snapshot.notices.append(Notice("config_from_snapshot", message))
    if config.kind == _OPERATOR_KIND:
        path = join_path(config.path, "spec")
        spec = load(KubeDeschedulerSpec(), config.data.get("spec", {}), path)
        return _from_profiles(_with_overrides(spec, options), "" if "profiles" in options else path, snapshot)
    if "customizations" in options:
        raise InvalidInputError.at(
            "profileCustomizations", f"these do not apply to a {_POLICY_KIND}; give profiles too"
        )
    policy = read_policy(config.data, config.path, snapshot)
    return replace(policy, limits=replace(policy.limits, **options.get("limits", {})))


def _objects(value: object, path: str, limits: Limits) -> list[RawObject]:
    documents = embedded_documents(Raw(msgspec.json.encode(value)), path, limits)
    found = flatten(documents, limits, "max_manifest_objects", [])
    return [each._replace(path=join_path(path, each.path)) for each in found]


def _configs(objects: Iterable[RawObject], limits: Limits) -> Iterator[_Config]:
    for item in objects:
        if item.kind in (_OPERATOR_KIND, _POLICY_KIND):
            yield _Config(item.kind, item.path, decode_any(item))
        elif item.kind == "ConfigMap" and _POLICY_KIND.encode() in bytes(item.json):
            files = decode_any(item).get("data")
            for name, text in files.items() if isinstance(files, dict) else ():
                if isinstance(text, str) and _POLICY_KIND in text and "descheduler/v1alpha" in text:
                    inner = _objects(text, join_path(item.path, f"data.{name}"), limits)
                    yield from _configs((each for each in inner if each.kind == _POLICY_KIND), limits)


def _single_config(configs: list[_Config]) -> _Config:
    first, *others = configs
    for other in others:
        if other.data.get("spec", other.data) != first.data.get("spec", first.data):
            message = (
                f"this {other.kind} differs from the one at {first.path}; keep one, or give it as config"
            )
            raise InvalidInputError.at(other.path, message)
    return first


def _with_overrides(spec: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    own, given = spec.get("customizations", {}), options.get("customizations", {})
    if "priority_threshold" in given:
        own.pop("priority_class", None)
    return {
        "profiles": options.get("profiles") or spec.get("profiles"),
        "customizations": own | given,
        "limits": spec.get("limits", {}) | options.get("limits", {}),
    }


def _from_profiles(spec: dict[str, Any], path: str, snapshot: Snapshot) -> Policy:
    custom = dict(spec.get("customizations", {}))
    custom.pop("in_background", None)
    if name := custom.pop("priority_class", None):
        place = join_path(path, "profileCustomizations.thresholdPriorityClassName")
        custom["priority_threshold"] = snapshot.priority_of(name, place)
    lists = custom.get("namespaces")
    custom["namespaces"] = (
        NameFilter(tuple(lists.get("included", ())), tuple(lists.get("excluded", ()))) if lists else ALL_NAMES
    )
    names = spec.get("profiles") or [DEFAULT_PROFILE]
    return policy_of(
        names, Customizations(**custom), EvictionLimits(**spec.get("limits", {})), join_path(path, "profiles")
    )
