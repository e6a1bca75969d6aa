"""Combine a KubeDescheduler's spec with the options of a request, which win."""

from typing import Any

from marshmallow import ValidationError

from app.errors import join_path
from app.intake.options import load
from app.planning.policy.configs import Config
from app.planning.policy.operator_spec import KubeDeschedulerSpec, customization_key
from app.planning.policy.profiles import KUBEVIRT

# Of each pair, only one may be set. An option for either replaces both.
_PRIORITY_SETTINGS = {"priority_threshold", "priority_class"}
_KUBEVIRT_THRESHOLDS = {"low_thresholds", "deviation_thresholds"}


def read_spec(config: Config, options: dict[str, Any]) -> dict[str, Any]:
    """Load the spec without the fields that options replace, so that a fault in those does not matter."""
    return dict(load(KubeDeschedulerSpec(), _not_overridden(config, options), join_path(config.path, "spec")))


def read_valid_part(config: Config, options: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(KubeDeschedulerSpec().load(_not_overridden(config, options)))
    except ValidationError as error:
        return dict(error.valid_data or {})


def with_overrides(spec: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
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
