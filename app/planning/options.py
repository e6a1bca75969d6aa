"""The options that the planning routes share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar, NamedTuple, get_args

from marshmallow import ValidationError, fields, post_load, validate

from app.errors import shown
from app.intake.options import Choice, Options, Time, about
from app.kube.selectors import Selector, parse_selector
from app.planning.scheduler.scores import Scoring
from app.planning.snapshot.metrics import read_node_load

COUNT = validate.Range(0, 2**31 - 1)
_SHARE = re.compile(r"([1-9][0-9]{0,8})(%?)")
_PRICE = re.compile(r"[0-9]{1,12}|[0-9]{0,12}\.[0-9]{1,24}")


class PodShare(NamedTuple):
    """A number of a workload's pods, or a percentage of them."""

    amount: int
    is_percent: bool

    def of(self, size: int) -> int:
        return max(1, size * self.amount // 100 if self.is_percent else self.amount)


class _ShareField(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        match = _SHARE.fullmatch(str(value))
        if not match or (match[2] and int(match[1]) > 100):
            raise ValidationError(f"{shown(value)} is not a share; write a count such as 2, or 1% to 100%")
        return PodShare(int(match[1]), is_percent=bool(match[2]))


class HourlyPrice(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not _PRICE.fullmatch(str(value)):
            raise ValidationError(
                f'{shown(value)} is not a price; write the price for an hour, such as "0.192"'
            )
        return Decimal(str(value))


class NodeSelectorField(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not isinstance(value, str):
            raise ValidationError("write a label selector as text, such as pool=general,!spot")
        return read_selector(value)


def read_selector(text: str) -> Selector:
    try:
        return parse_selector(text)
    except ValueError as error:
        raise ValidationError(str(error)) from None


def _type_or_selector(key: str) -> None:
    if "=" in key:
        read_selector(key)


class _NodeLoad(fields.Dict):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return read_node_load(value)


@dataclass(frozen=True, kw_only=True)
class SafetyOptions:
    now: datetime | None = None
    scoring: Scoring | None = None
    node_prices: Mapping[str, Decimal] = field(default_factory=dict)
    node_load: dict[str, float] | None = None
    script: bool = False
    safe: bool = True
    max_unavailable: PodShare = field(default=PodShare(25, is_percent=True))
    allow_downtime: bool = False
    surge: bool = False
    keep_spread: bool = True
    excluded_namespaces: Sequence[str] | None = None  # if None, a safe plan takes the KubeDescheduler's
    evict_jobs: bool = False
    move_system_pods: bool = False
    evict_pods_with_local_storage: bool = False
    evict_pods_with_host_path: bool = False
    evict_pods_with_pvc: bool = True


class SafetySchema(Options):
    """The options of every planning route. An option that `loads_into` has no field for is an error."""

    loads_into: ClassVar[type[SafetyOptions]] = SafetyOptions
    now = Time(**about("The clock for the ages of pods and nodes; the server's by default"))
    scoring = Choice(
        get_args(Scoring),
        **about("The scheduler's strategy; LeastAllocated, but MostAllocated in a plain compaction"),
    )
    node_prices = fields.Dict(
        fields.String(validate=_type_or_selector),
        HourlyPrice(),
        **about("The price for an hour, by instance type or by label selector"),
    )
    node_load = _NodeLoad(**about("Prometheus's reply to an instant query: each node's load, from 0 to 1"))
    script = fields.Boolean(**about("Add the shell script that carries the plan out; false by default"))
    max_unavailable = _ShareField(
        data_key="maxUnavailablePerWorkload",
        **about("How much of a workload one wave may take; 25% by default"),
    )
    allow_downtime = fields.Boolean(
        **about("Let a workload's last ready replica go; false by default when safe, and otherwise true")
    )
    surge = fields.Boolean(
        **about("Move a Deployment's last ready replica by starting its replacement first; false by default")
    )
    keep_spread = fields.Boolean(
        **about("In freeing nodes, keep each workload on two nodes and in two zones; true by default")
    )
    excluded_namespaces = fields.List(
        fields.String(),
        **about("Namespaces whose pods stay; by default, in a safe plan, those of the KubeDescheduler"),
    )
    evict_jobs = fields.Boolean(
        **about("Let a safe plan restart run-once pods that will be retried; false by default")
    )
    evict_pods_with_host_path = fields.Boolean(
        **about("Let a safe plan move pods away from their writable hostPath volumes; false by default")
    )

    def on_bind_field(self, field_name: str, field_obj: fields.Field[Any]) -> None:
        """An option's name is its field's in camel case, unless it has a `data_key`."""
        field_obj.data_key = field_obj.data_key or re.sub("_(.)", lambda match: match[1].upper(), field_name)

    @post_load
    def _typed(self, data: dict[str, Any], **_: object) -> SafetyOptions:
        arguments = self.arguments(data)
        is_safe = arguments.get("safe", self.loads_into.safe)
        if arguments.get("surge") and not is_safe:
            raise ValidationError("only a safe plan can surge; set safe too", "surge")
        arguments.setdefault("allow_downtime", not is_safe)
        return self.loads_into(**arguments)

    def arguments(self, data: dict[str, Any]) -> dict[str, Any]:
        return data


class EmptyingSchema(SafetySchema):
    """For the routes that have no profile to lift a protection."""

    move_system_pods = fields.Boolean(
        **about("Let system pods move even without other replicas or a budget; false by default")
    )
    evict_pods_with_local_storage = fields.Boolean(
        **about("Let pods move and lose the data in their emptyDir volumes; false by default")
    )
    evict_pods_with_pvc = fields.Boolean(
        data_key="evictPodsWithPVC",
        **about("Let pods move if their volume claims can follow; true by default"),
    )


def consents(options: SafetyOptions) -> dict[str, Any]:
    """Return the options by which an eviction is judged, under their names in a request."""
    others = ("now", "node_prices", "node_load", "script", "max_unavailable")
    return {
        name: value
        for name, value in EmptyingSchema(exclude=others).dump(options).items()
        if value is not None
    }
