"""The options of /deschedule-plan and /what-if."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar, get_args

from marshmallow import ValidationError, fields, post_load, validates_schema

from app.errors import shown
from app.intake.option_fields import about
from app.intake.options import Choice, Options, Time
from app.planning.eviction.waves import Share
from app.planning.policy.operator_spec import ProfileOptions
from app.planning.scheduler.scores import Scoring
from app.planning.snapshot.metrics import read_node_load

_SHARE = re.compile(r"([1-9][0-9]{0,8})(%?)")
_PRICE = re.compile(r"[0-9]{1,12}(\.[0-9]{1,24})?")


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


class _NodeLoad(fields.Dict):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return read_node_load(value)


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    scoring: Scoring | None = None
    node_prices: Mapping[str, Decimal] = field(default_factory=dict)
    node_load: dict[str, float] | None = None
    script: bool = False


class ForecastSchema(Options):
    """The options of every planning route. An option that `loads_into` has no field for is an error."""

    loads_into: ClassVar[type[ForecastOptions]]
    scoring = Choice(
        get_args(Scoring),
        **about("The scheduler's strategy; LeastAllocated, but MostAllocated in a plain compaction"),
    )
    node_prices = fields.Dict(
        fields.String(), _Price(), data_key="nodePrices", **about("The price for an hour, by instance type")
    )
    node_load = _NodeLoad(
        data_key="nodeLoad", **about("Prometheus's reply to an instant query: each node's load, from 0 to 1")
    )
    script = fields.Boolean(**about("Add the shell script that carries the plan out; false by default"))

    @post_load
    def _typed(self, data: dict[str, Any], **_: object) -> ForecastOptions:
        return self.loads_into(**self.arguments(data))

    def arguments(self, data: dict[str, Any]) -> dict[str, Any]:
        return data


@dataclass(frozen=True, kw_only=True)
class SafetyOptions(ForecastOptions):
    max_unavailable: Share = field(default=Share(25, is_percent=True))
    evict_jobs: bool = False
    allow_downtime: bool = True


class SafetySchema(ForecastSchema):
    max_unavailable = _Share(
        data_key="maxUnavailablePerWorkload",
        **about("How much of a workload one wave may take; 25% by default"),
    )
    evict_jobs = fields.Boolean(
        data_key="evictJobs",
        **about("Let a safe plan restart run-once pods that will be retried; false by default"),
    )
    allow_downtime = fields.Boolean(
        data_key="allowDowntime", **about("false keeps each workload's last ready replica; true by default")
    )


@dataclass(frozen=True, kw_only=True)
class EmptyingOptions(SafetyOptions):
    move_system_pods: bool = False
    evict_pods_with_local_storage: bool = False


class EmptyingSchema(SafetySchema):
    """For the routes that empty nodes safely, and have no profile to lift a protection."""

    move_system_pods = fields.Boolean(
        data_key="moveSystemPods",
        **about("Let replicated pods in system namespaces move, within their budgets; false by default"),
    )
    evict_pods_with_local_storage = fields.Boolean(
        data_key="evictPodsWithLocalStorage",
        **about("Let pods move and lose the data in their emptyDir or hostPath volumes; false by default"),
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
