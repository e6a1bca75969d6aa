"""Choose the policy to plan by: from the options, from `config`, or from the snapshot's own objects."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

from marshmallow import Schema, ValidationError

from app.errors import InvalidInputError, Notice, join_path, shown
from app.intake.options import load
from app.planning.policy.configs import (
    OPERATOR_KIND,
    POLICY_KIND,
    Config,
    embedded_objects,
    find_configs,
    operator_configs,
)
from app.planning.policy.model import ALL_NAMES, NameFilter, Policy
from app.planning.policy.native import read_policy
from app.planning.policy.operator_spec import KubeDeschedulerSpec, ProfileCustomizations
from app.planning.policy.profiles import (
    DEFAULT_PROFILE,
    KUBEVIRT,
    QUERIES,
    Customizations,
    policy_of,
)
from app.planning.policy.requirements import check_policy, no_migration_history
from app.planning.snapshot.model import Snapshot
from app.settings import Limits

_MIGRATION_SETTINGS = ("cooldown", "max_cooldown", "history_window")
_UNLIMITED = 2**31 - 1
_PRIORITY_SETTINGS = ("priority_threshold", "priority_class")


def choose_policy(options: dict[str, Any], snapshot: Snapshot, limits: Limits) -> Policy:
    policy = _chosen(options, snapshot, limits)
    check_policy(policy, snapshot)
    return policy


def _chosen(options: dict[str, Any], snapshot: Snapshot, limits: Limits) -> Policy:
    if "profiles" in options:
        return _from_profiles(_with_overrides(_readable_settings(options, snapshot), options), "", snapshot)
    if "config" in options:
        configs = find_configs(embedded_objects(options["config"], "config", limits), limits)
        if not configs:
            raise InvalidInputError.at(
                "config", f"give a {OPERATOR_KIND}, a {POLICY_KIND} or the ConfigMap that holds one"
            )
    elif configs := find_configs(snapshot.configs, limits):
        snapshot.notices.append(_follows_snapshot(configs[0]))
    else:
        return _from_profiles(options, "", snapshot)
    config = _single_config(configs)
    if config.kind == OPERATOR_KIND:
        path = join_path(config.path, "spec")
        spec = load(KubeDeschedulerSpec(), _not_overridden(config, options), path)
        return _from_profiles(_with_overrides(spec, options), path, snapshot)
    if "customizations" in options:
        raise InvalidInputError.at(
            "profileCustomizations", f"these do not apply to a {POLICY_KIND}; give profiles too"
        )
    policy = read_policy(config.data, config.path, snapshot)
    return replace(policy, limits=replace(policy.limits, **options.get("limits", {})))


def _follows_snapshot(config: Config) -> Notice:
    message = f"The plan follows the snapshot's {config.kind}, except where options are given"
    return Notice("config_from_snapshot", message)


def _single_config(configs: list[Config]) -> Config:
    first, *others = configs
    for other in others:
        if other.data.get("spec", other.data) != first.data.get("spec", first.data):
            message = (
                f"this {other.kind} differs from the one at {first.path}; keep one, or give it as config"
            )
            raise InvalidInputError.at(other.path, message)
    return first


def _readable_settings(options: dict[str, Any], snapshot: Snapshot) -> dict[str, Any]:
    """With profiles given outright, the snapshot's KubeDescheduler adds what it can, and never fails."""
    if not (configs := sorted(operator_configs(snapshot.configs), key=lambda each: repr(each.data))):
        return {}
    snapshot.notices.append(_follows_snapshot(configs[0]))
    schema, given = KubeDeschedulerSpec(), _not_overridden(configs[0], options)
    try:
        _single_config(configs)
        spec: dict[str, Any] = load(schema, given, join_path(configs[0].path, "spec"))
    except InvalidInputError as problem:
        message = f"The plan leaves out what cannot be read of the snapshot's {OPERATOR_KIND}"
        snapshot.notices.append(Notice("config_unreadable", f"{message}: {problem.detail}"))
        spec = _valid_part(schema, given)
    if snapshot.node_load is None and spec.get("customizations", {}).pop("load_profile", None):
        message = "devActualUtilizationProfile needs nodeLoad, so the plan goes by requests instead"
        snapshot.notices.append(Notice("setting_not_honoured", message))
    return spec


def _valid_part(schema: Schema, data: Any) -> dict[str, Any]:
    try:
        return dict(schema.load(data))
    except ValidationError as error:
        return dict(error.valid_data or {})


def _not_overridden(config: Config, options: dict[str, Any]) -> Any:
    """Return the spec without the fields that options replace, so that a fault in those does not matter."""
    spec = config.data.get("spec", {})
    if not isinstance(spec, dict):
        return spec
    spec, given = dict(spec), set(options.get("customizations", ()))
    if "profiles" in options:
        spec.pop("profiles", None)
    if given.intersection(_PRIORITY_SETTINGS):
        given.update(_PRIORITY_SETTINGS)
    for section, replaced in (
        ("profileCustomizations", set(map(_customization_key, given))),
        ("evictionLimits", options.get("limits", ())),
    ):
        if isinstance(spec.get(section), dict):
            spec[section] = {key: value for key, value in spec[section].items() if key not in replaced}
    return spec


def _customization_key(name: str) -> str:
    return ProfileCustomizations().fields[name].data_key or name


def _with_overrides(spec: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    merged = {part: spec.get(part, {}) | options.get(part, {}) for part in ("customizations", "limits")}
    return spec | options | merged


def _from_profiles(spec: dict[str, Any], path: str, snapshot: Snapshot) -> Policy:
    given, names = spec.get("customizations", {}), spec.get("profiles") or [DEFAULT_PROFILE]
    custom = {each.name: given[each.name] for each in fields(Customizations) if each.name in given}
    if name := given.get("priority_class"):
        place = join_path(path, "profileCustomizations.thresholdPriorityClassName")
        custom["priority_threshold"] = snapshot.priority_of(name, place)
    custom["namespaces"] = _namespace_filter(**given.get("namespaces", {}))
    limits = {scope: limit if limit >= 0 else _UNLIMITED for scope, limit in spec.get("limits", {}).items()}
    snapshot.notices += _warnings(spec, names)
    return policy_of(names, Customizations(**custom), limits, path)


def _namespace_filter(included: tuple[str, ...] = (), excluded: tuple[str, ...] = ()) -> NameFilter:
    """Only a resource that could not be read whole has both lists."""
    if wanted := tuple(name for name in included if name not in excluded):
        return NameFilter(include=wanted)
    return NameFilter(exclude=tuple(excluded)) if excluded else ALL_NAMES


def _warnings(spec: dict[str, Any], names: list[str]) -> Iterator[Notice]:
    given = spec.get("customizations", {})
    if spec.get("overrides"):
        yield Notice("setting_not_honoured", "The plan takes no account of unsupportedConfigOverrides")
    if KUBEVIRT in names:
        yield no_migration_history(
            [_customization_key(name) for name in _MIGRATION_SETTINGS if name in given]
        )
    if (name := given.get("load_profile")) and name not in QUERIES and not name.startswith("query:"):
        message = f"The operator knows no devActualUtilizationProfile {shown(name)}, and would not run it"
        yield Notice("descheduler_differs", message)
