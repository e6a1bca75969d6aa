"""The options of /deschedule-plan and /what-if, and the KubeDescheduler spec that some of them mirror."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar, get_args

from marshmallow import ValidationError, fields, post_load, pre_load, validate, validates_schema

from app.errors import shown
from app.intake.option_fields import about
from app.intake.options import Choice, Options, Time, Whole
from app.kube.duration import parse_duration
from app.planning.eviction.waves import Share
from app.planning.policy.profiles import DESCRIPTIONS, HIGH_THRESHOLDS, LOW_THRESHOLDS
from app.planning.scheduler.scores import Scoring

_INT32 = validate.Range(-(2**31), 2**31 - 1)
_COUNT = validate.Range(0, 2**31 - 1)
_SHARE = re.compile(r"([1-9][0-9]{0,8})(%?)")
_PRICE = re.compile(r"[0-9]{1,12}(\.[0-9]{1,24})?")
_NEEDS_METRICS = ("devActualUtilizationProfile", "devDeviationThresholds", "devEnableSoftTainter")


class _Duration(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        try:
            return int(parse_duration(str(value)))
        except ValueError as error:
            raise ValidationError(str(error)) from None


class _Share(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        match = _SHARE.fullmatch(str(value))
        if not match or (match[2] and int(match[1]) > 100):
            raise ValidationError(f"{shown(value)} is not a share; write a count such as 2, or 1% to 100%")
        return Share(int(match[1]), is_percent=bool(match[2]))


class _Price(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not _PRICE.fullmatch(str(value)):
            raise ValidationError(
                f'{shown(value)} is not a price; write the price for an hour, such as "0.192"'
            )
        return Decimal(str(value))


class _ProfileName(Choice):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        # OpenShift's older name for the same profile.
        name = "LongLifecycle" if value == "DevPreviewLongLifecycle" else value
        return super()._deserialize(name, attr, data, **kwargs)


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
    priority_threshold = Whole(
        data_key="thresholdPriority", validate=_INT32, **about("Pods at or above this priority stay")
    )
    priority_class = fields.String(
        data_key="thresholdPriorityClassName", **about("Pods at or above this class's priority stay")
    )
    namespaces = fields.Nested(NamespaceChoice)
    in_background = fields.Boolean(
        data_key="devEnableEvictionsInBackground", **about("Accepted; it does not change which pods go")
    )

    @pre_load
    def _refuse_metrics(self, data: Any, **_: object) -> Any:
        if not isinstance(data, dict):
            return data
        if used := [name for name in _NEEDS_METRICS if data.get(name)]:
            message = "not supported: it works on measured usage, which a snapshot does not hold; remove it"
            raise ValidationError({name: [message] for name in used})
        return {key: value for key, value in data.items() if key not in _NEEDS_METRICS}

    @validates_schema
    def _one_threshold(self, data: dict[str, Any], **_: object) -> None:
        if "priority_threshold" in data and "priority_class" in data:
            raise ValidationError("set thresholdPriority or thresholdPriorityClassName, not both")


class EvictionLimitOptions(_Spec):
    total = Whole(validate=_COUNT, **about("The most evictions in the plan"))
    node = Whole(validate=_COUNT, **about("The most evictions from one node"))


class ProfileOptions(Options):
    profiles = fields.List(
        _ProfileName(DESCRIPTIONS), **about("OpenShift profiles; AffinityAndTaints by default")
    )
    customizations = fields.Nested(ProfileCustomizations, data_key="profileCustomizations")
    limits = fields.Nested(EvictionLimitOptions, data_key="evictionLimits")


class KubeDeschedulerSpec(_Spec, ProfileOptions):
    # These govern how the operator runs, not which pods go.
    mode = fields.Raw()
    interval = fields.Raw(data_key="deschedulingIntervalSeconds")
    management_state = fields.Raw(data_key="managementState")
    log_level = fields.Raw(data_key="logLevel")
    operator_log_level = fields.Raw(data_key="operatorLogLevel")
    observed_config = fields.Raw(data_key="observedConfig")
    overrides = fields.Raw(
        data_key="unsupportedConfigOverrides", validate=validate.Equal({}, error="not supported; remove it")
    )


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    scoring: Scoring | None = None
    node_prices: Mapping[str, Decimal] = field(default_factory=dict)


class ForecastSchema(Options):
    """The options of every planning route. An option that `loads_into` has no field for is an error."""

    loads_into: ClassVar[type[ForecastOptions]]
    scoring = Choice(
        get_args(Scoring),
        **about("The scheduler's strategy; MostAllocated when compacting, else LeastAllocated"),
    )
    node_prices = fields.Dict(
        fields.String(), _Price(), data_key="nodePrices", **about("The price for an hour, by instance type")
    )

    @post_load
    def _typed(self, data: dict[str, Any], **_: object) -> ForecastOptions:
        return self.loads_into(**self.arguments(data))

    def arguments(self, data: dict[str, Any]) -> dict[str, Any]:
        return data


@dataclass(frozen=True, kw_only=True)
class SafetyOptions(ForecastOptions):
    max_unavailable: Share = field(default=Share(25, is_percent=True))


class SafetySchema(ForecastSchema):
    max_unavailable = _Share(
        data_key="maxUnavailablePerWorkload",
        **about("How much of a workload one wave may take; 25% by default"),
    )


@dataclass(frozen=True, kw_only=True)
class PlanOptions(SafetyOptions):
    policy: dict[str, Any]  # the options that choose the policy, as far as they were given
    now: datetime | None = None
    forecast: bool = True
    safe: bool = False
    explain: str | None = None


class PlanOptionsSchema(ProfileOptions, SafetySchema):
    loads_into = PlanOptions
    config = fields.Raw(
        **about("A KubeDescheduler, a DeschedulerPolicy or its ConfigMap: an object, or YAML text")
    )
    now = Time(**about("The clock for pod ages; the server's by default"))
    forecast = fields.Boolean(**about("Predict where each pod lands; true by default"))
    safe = fields.Boolean(**about("Recommend only evictions that help, in waves; false by default"))
    explain = fields.String(**about("namespace/name of a pod to give every verdict for"))

    def arguments(self, data: dict[str, Any]) -> dict[str, Any]:
        policy = {name: data.pop(name) for name in ("config", *ProfileOptions().fields) if name in data}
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


@dataclass(frozen=True, kw_only=True)
class WhatIfOptions(ForecastOptions):
    evict: Sequence[str] = ()
    drain: Sequence[str] = ()


class WhatIfOptionsSchema(ForecastSchema):
    loads_into = WhatIfOptions
    evict = fields.List(fields.String(), **about("Pods to evict, as namespace/name, in order"))
    drain = fields.List(fields.String(), **about("Nodes to cordon and drain"))

    @validates_schema
    def _something_to_do(self, data: dict[str, Any], **_: object) -> None:
        if not (data.get("evict") or data.get("drain")):
            raise ValidationError("name pods here, as namespace/name, or nodes in drain", "evict")
