"""The spec of OpenShift's KubeDescheduler, parts of which are also options of a plan."""

from typing import Any

from marshmallow import ValidationError, fields, pre_load, validate, validates_schema

from app.intake.options import Choice, Options, Whole, about
from app.kube.quantity import parse_duration
from app.planning.options import COUNT
from app.planning.policy.profiles import (
    DESCRIPTIONS,
    DEVIATION_THRESHOLDS,
    HIGH_THRESHOLDS,
    LOW_THRESHOLDS,
    OLDER_NAMES,
)

_INT32 = validate.Range(-(2**31), 2**31 - 1)
_NO_EFFECT = "Accepted; it does not change which pods go"
_NEEDS_HISTORY = "Accepted with a warning; a snapshot holds no history of migrations"


class _Duration(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        try:
            return int(parse_duration(str(value)))
        except ValueError as error:
            raise ValidationError(str(error)) from None


class _ProfileName(Choice):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        return super()._deserialize(OLDER_NAMES.get(str(value), value), attr, data, **kwargs)


class _Spec(Options):
    """Part of a KubeDescheduler, in which the API server stores a field that is not set as empty."""

    @pre_load
    def _drop_empty(self, data: Any, **_: object) -> Any:
        if not isinstance(data, dict):
            return data
        known = self.names()
        return {key: value for key, value in data.items() if value not in (None, "") or key not in known}


class NamespaceChoice(_Spec):
    included = fields.List(fields.String(), **about("Evict only from these namespaces"))
    excluded = fields.List(fields.String(), **about("Never evict from these namespaces"))

    @validates_schema
    def _one_list(self, data: dict[str, Any], **_: object) -> None:
        if data.get("included") and data.get("excluded"):
            raise ValidationError("set included or excluded, not both")


class ProfileCustomizations(_Spec):
    pod_lifetime_seconds = _Duration(data_key="podLifetime", **about("A Go duration; 24h by default"))
    low_thresholds = Choice(
        LOW_THRESHOLDS, data_key="devLowNodeUtilizationThresholds", **about("10/30, 20/50 (default) or 40/70")
    )
    high_thresholds = Choice(
        HIGH_THRESHOLDS, data_key="devHighNodeUtilizationThresholds", **about("10, 20 (default) or 30")
    )
    deviation_thresholds = Choice(
        DEVIATION_THRESHOLDS,
        data_key="devDeviationThresholds",
        **about("For KubeVirtRelieveAndMigrate: the distance from the mean load; AsymmetricLow by default"),
    )
    load_profile = fields.String(
        data_key="devActualUtilizationProfile",
        **about("Go by nodeLoad instead of requests: an OpenShift query's name, or query:PROMQL"),
    )
    priority_threshold = Whole(
        data_key="thresholdPriority", validate=_INT32, **about("Pods at or above this priority stay")
    )
    priority_class = fields.String(
        data_key="thresholdPriorityClassName", **about("Pods at or above this class's priority stay")
    )
    namespaces = fields.Nested(NamespaceChoice)
    in_background = fields.Boolean(data_key="devEnableEvictionsInBackground", **about(_NO_EFFECT))
    soft_tainter = fields.Boolean(data_key="devEnableSoftTainter", **about(_NO_EFFECT))
    cooldown = _Duration(data_key="devMigrationCooldown", **about(_NEEDS_HISTORY))
    max_cooldown = _Duration(data_key="devMaxMigrationCooldown", **about(_NEEDS_HISTORY))
    history_window = _Duration(data_key="devMigrationHistoryWindow", **about(_NEEDS_HISTORY))

    @validates_schema
    def _one_threshold(self, data: dict[str, Any], **_: object) -> None:
        if "priority_threshold" in data and "priority_class" in data:
            raise ValidationError("set thresholdPriority or thresholdPriorityClassName, not both")


def customization_key(name: str) -> str:
    """Return the name that a loaded customization has in the resource."""
    return ProfileCustomizations().fields[name].data_key or name


class EvictionLimitOptions(_Spec):
    total = Whole(validate=COUNT, **about("The most evictions in the plan"))
    node = Whole(validate=COUNT, **about("The most evictions from one node"))


class ProfileOptions(Options):
    profiles = fields.List(
        _ProfileName(DESCRIPTIONS), **about("OpenShift profiles; AffinityAndTaints by default")
    )
    customizations = fields.Nested(ProfileCustomizations, data_key="profileCustomizations")
    limits = fields.Nested(EvictionLimitOptions, data_key="evictionLimits")


class _OperatorLimits(_Spec):
    """The operator reads a negative limit as a very large one."""

    total = Whole(validate=_INT32)
    node = Whole(validate=_INT32)


class KubeDeschedulerSpec(_Spec, ProfileOptions):
    limits = fields.Nested(_OperatorLimits, data_key="evictionLimits")
    overrides = fields.Raw(data_key="unsupportedConfigOverrides")
    # These govern how the operator runs, not which pods go.
    mode = fields.Raw()
    interval = fields.Raw(data_key="deschedulingIntervalSeconds")
    management_state = fields.Raw(data_key="managementState")
    log_level = fields.Raw(data_key="logLevel")
    operator_log_level = fields.Raw(data_key="operatorLogLevel")
    observed_config = fields.Raw(data_key="observedConfig")
