"""Choose the policy to plan by: from the options, from `config`, or from the snapshot's own objects."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from marshmallow import ValidationError, fields, validates_schema

from app.errors import InvalidInputError, Notice, join_path, shown
from app.intake.options import about, load
from app.planning.descheduler.cycle import PlanOptions
from app.planning.descheduler.policy import ALL_NAMES, NameFilter, Policy
from app.planning.options import SafetySchema
from app.planning.policy.configs import (
    OPERATOR_KIND,
    POLICY_KIND,
    Config,
    embedded_objects,
    find_configs,
    operator_configs,
)
from app.planning.policy.native import read_policy
from app.planning.policy.operator_spec import KubeDeschedulerSpec, ProfileOptions, customization_key
from app.planning.policy.profiles import (
    DEFAULT_PROFILE,
    KUBEVIRT,
    Customizations,
    is_load_profile,
    policy_of,
)
from app.planning.policy.requirements import check_policy, no_migration_history
from app.planning.snapshot.model import Snapshot

_MIGRATION_SETTINGS = ("cooldown", "max_cooldown", "history_window")
_UNLIMITED = 2**31 - 1
# Of each pair, only one may be set. An option for either replaces both.
_PRIORITY_SETTINGS = {"priority_threshold", "priority_class"}
_KUBEVIRT_THRESHOLDS = {"low_thresholds", "deviation_thresholds"}


class PlanOptionsSchema(ProfileOptions, SafetySchema):
    loads_into = PlanOptions
    config = fields.Raw(
        **about("A KubeDescheduler, a DeschedulerPolicy or its ConfigMap: an object, or YAML text")
    )
    forecast = fields.Boolean(**about("Predict where each pod lands; true by default"))
    safe = fields.Boolean(**about("Recommend only evictions that help, in waves; false by default"))
    explain = fields.String(**about("namespace/name of a pod to give every verdict for"))

    def arguments(self, data: dict[str, Any]) -> dict[str, Any]:
        policy = {name: data.pop(name) for name in ("config", *ProfileOptions().fields) if name in data}
        if "namespaces" in policy.get("customizations", {}):  # they replace the KubeDescheduler's own
            data.setdefault("excluded_namespaces", [])
        return {"policy": policy, **data}

    @validates_schema
    def _consistent(self, data: dict[str, Any], **_: object) -> None:
        if data.get("safe") and not data.get("forecast", True):
            raise ValidationError("a safe plan is made from forecasts; leave this out", "forecast")
        if "config" in data and not data.keys().isdisjoint(("profiles", "customizations", "limits")):
            raise ValidationError(
                "give this or profiles, profileCustomizations and evictionLimits, not both", "config"
            )
        if data.get("profiles") == []:
            raise ValidationError("name at least one profile, or leave this out", "profiles")


def excluded_by_operator(snapshot: Snapshot) -> list[str]:
    """Return the namespaces that the snapshot's KubeDescheduler keeps its hands off."""
    chosen = (
        _read_valid_part(config, {}).get("customizations", {})
        for config in operator_configs(snapshot.configs)
    )
    filters = [_namespace_filter(**each.get("namespaces", {})) for each in chosen]
    names = {pod.template.namespace for pod in snapshot.pods} if filters else ()
    return sorted(name for name in names if not all(each.admits(name) for each in filters))


def choose_policy(options: dict[str, Any], snapshot: Snapshot, now: datetime) -> Policy:
    policy = _chosen(options, snapshot)
    check_policy(policy, snapshot, now)
    return policy


def _chosen(options: dict[str, Any], snapshot: Snapshot) -> Policy:
    limits = snapshot.limits
    if "profiles" in options:
        return _from_profiles(_with_overrides(_readable_settings(options, snapshot), options), "", snapshot)
    if "config" in options:
        configs = find_configs(embedded_objects(options["config"], "config", limits), limits)
        if not configs:
            raise InvalidInputError.at(
                "config", f"give a {OPERATOR_KIND}, a {POLICY_KIND} or the ConfigMap that holds one"
            )
    elif configs := _without_outdated(find_configs(snapshot.configs, limits), snapshot):
        snapshot.notices.append(_follows_snapshot(configs[0]))
    else:
        return _from_profiles(options, "", snapshot)
    config = _single_config(configs)
    if config.kind == OPERATOR_KIND:
        spec = _with_overrides(_read_spec(config, options), options)
        return _from_profiles(spec, join_path(config.path, "spec"), snapshot)
    if "customizations" in options:
        raise InvalidInputError.at(
            "profileCustomizations", f"these do not apply to a {POLICY_KIND}; give profiles too"
        )
    policy = read_policy(config.data, config.path, snapshot)
    return replace(policy, limits=replace(policy.limits, **options.get("limits", {})))


def _without_outdated(configs: list[Config], snapshot: Snapshot) -> list[Config]:
    """A policy in a format that the descheduler has dropped often lies about in a cluster, unused."""
    outdated = [each for each in configs if each.data.get("apiVersion") == "descheduler/v1alpha1"]
    if outdated:
        message = f"The plan does not follow the snapshot's v1alpha1 {POLICY_KIND}; convert it to v1alpha2"
        snapshot.notices.append(Notice("config_unreadable", message))
    return [each for each in configs if each not in outdated]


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
    """With profiles given outright, the snapshot's KubeDescheduler adds whatever of it can be read."""
    if not (configs := sorted(operator_configs(snapshot.configs), key=lambda each: repr(each.data))):
        return {}
    snapshot.notices.append(_follows_snapshot(configs[0]))
    try:
        spec = _read_spec(_single_config(configs), options)
    except InvalidInputError as problem:
        message = f"The plan leaves out what cannot be read of the snapshot's {OPERATOR_KIND}"
        snapshot.notices.append(Notice("config_unreadable", f"{message}: {problem.detail}"))
        spec = _read_valid_part(configs[0], options)
    if snapshot.node_load is None and spec.get("customizations", {}).pop("load_profile", None):
        message = "devActualUtilizationProfile needs nodeLoad, so the plan goes by requests instead"
        snapshot.notices.append(Notice("setting_not_honoured", message))
    _replace_absent_class(spec.get("customizations", {}), snapshot)
    return spec


def _replace_absent_class(customizations: dict[str, Any], snapshot: Snapshot) -> None:
    """The threshold's class may have any value, so every pod above the default priority stays."""
    try:
        if name := customizations.get("priority_class"):
            snapshot.priority_of(name, "thresholdPriorityClassName")
    except InvalidInputError as problem:
        del customizations["priority_class"]
        customizations["priority_threshold"] = 1
        message = f"The plan leaves every pod with a priority above 0, since {problem.faults[0].message}"
        snapshot.notices.append(Notice("config_unreadable", message))


def _from_profiles(spec: dict[str, Any], path: str, snapshot: Snapshot) -> Policy:
    given, names = spec.get("customizations", {}), spec.get("profiles") or [DEFAULT_PROFILE]
    custom = {name: given[name] for name in Customizations._fields if name in given}
    if name := given.get("priority_class"):
        place = join_path(path, "profileCustomizations.thresholdPriorityClassName")
        custom["priority_threshold"] = snapshot.priority_of(name, place)
    custom["namespaces"] = _namespace_filter(**given.get("namespaces", {}))
    limits = {scope: limit if limit >= 0 else _UNLIMITED for scope, limit in spec.get("limits", {}).items()}
    snapshot.notices += _warnings(spec, names, snapshot.version)
    return policy_of(names, Customizations(**custom, version=snapshot.version), limits, path)


def _namespace_filter(included: tuple[str, ...] = (), excluded: tuple[str, ...] = ()) -> NameFilter:
    """Only a resource that could not be read whole has both lists."""
    if wanted := tuple(name for name in included if name not in excluded):
        return NameFilter(include=wanted)
    return NameFilter(exclude=tuple(excluded)) if excluded else ALL_NAMES


def _warnings(spec: dict[str, Any], names: list[str], version: int) -> Iterator[Notice]:
    given = spec.get("customizations", {})
    if spec.get("overrides"):
        yield Notice("setting_not_honoured", "The plan takes no account of unsupportedConfigOverrides")
    if KUBEVIRT in names:
        yield no_migration_history([customization_key(name) for name in _MIGRATION_SETTINGS if name in given])
    if (name := given.get("load_profile")) and not is_load_profile(name, version):
        message = f"The operator knows no devActualUtilizationProfile {shown(name)}, and would not run it"
        yield Notice("descheduler_differs", message)


def _read_spec(config: Config, options: dict[str, Any]) -> dict[str, Any]:
    """Load the spec without the fields that options replace, so that a fault in those does not matter."""
    return dict(load(KubeDeschedulerSpec(), _not_overridden(config, options), join_path(config.path, "spec")))


def _read_valid_part(config: Config, options: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(KubeDeschedulerSpec().load(_not_overridden(config, options)))
    except ValidationError as error:
        return dict(error.valid_data or {})


def _with_overrides(spec: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    merged = spec | options
    own, given = spec.get("customizations", {}), options.get("customizations", {})
    if KUBEVIRT in merged.get("profiles", ()) and given.keys() & _KUBEVIRT_THRESHOLDS:
        own = {name: value for name, value in own.items() if name not in _KUBEVIRT_THRESHOLDS}
    limits = spec.get("limits", {}) | options.get("limits", {})
    return merged | {"customizations": own | given, "limits": limits}


def _not_overridden(config: Config, options: dict[str, Any]) -> Any:
    spec = config.data.get("spec", {})
    if not isinstance(spec, dict):
        return spec
    spec, given = dict(spec), set(options.get("customizations", ()))
    if "profiles" in options:
        spec.pop("profiles", None)
    if given & _PRIORITY_SETTINGS:
        given |= _PRIORITY_SETTINGS
    for section, replaced in (
        ("profileCustomizations", set(map(customization_key, given))),
        ("evictionLimits", options.get("limits", ())),
    ):
        if isinstance(spec.get(section), dict):
            spec[section] = {key: value for key, value in spec[section].items() if key not in replaced}
    return spec
