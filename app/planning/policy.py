"""The one model of a descheduler's configuration. Profiles and native policies both become this."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import msgspec
import msgspec.inspect

from app.errors import InvalidInputError, join_path, suggestion
from app.intake.objects import field_error
from app.kube.selectors import EVERYTHING, Selector
from app.planning.snapshot.wire import LabelSelector

T = TypeVar("T")

OptionalProtection = Literal[
    "PodsWithLocalStorage",
    "DaemonSetPods",
    "SystemCriticalPods",
    "FailedBarePods",
    "PodsWithPVC",
    "PodsWithoutPDB",
    "PodsWithResourceClaims",
]
DEFAULT_PROTECTIONS: frozenset[OptionalProtection] = frozenset(
    ["PodsWithLocalStorage", "DaemonSetPods", "SystemCriticalPods", "FailedBarePods"]
)


class Args(msgspec.Struct, rename="camel", forbid_unknown_fields=True, frozen=True, kw_only=True):
    """Part of a DeschedulerPolicy, under the descheduler's own names."""


class Choice(Args, frozen=True):
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.include and self.exclude:
            raise ValueError("set include or exclude, not both")

    def admits(self, *names: str) -> bool:
        if self.include:
            return any(name in self.include for name in names)
        return not any(name in self.exclude for name in names)


ANY = Choice()


class StrategyArgs(Args, frozen=True):
    def scope(self) -> tuple[Choice, LabelSelector | None]:
        """Return the namespaces and labels of the pods that the strategy may evict."""
        return ANY, None


class ScopedArgs(StrategyArgs, frozen=True, kw_only=True):
    namespaces: Choice = ANY
    label_selector: LabelSelector | None = None

    def scope(self) -> tuple[Choice, LabelSelector | None]:
        return self.namespaces, self.label_selector


@dataclass(frozen=True, slots=True)
class EvictorRules:
    protections: frozenset[OptionalProtection] = DEFAULT_PROTECTIONS
    protected_storage_classes: tuple[str, ...] = ()  # narrows PodsWithPVC
    priority_threshold: int | None = None
    namespaces: Choice = ANY
    namespace_selector: Selector = EVERYTHING
    pod_selector: Selector = EVERYTHING
    min_replicas: int = 0
    min_pod_age: float | None = None
    obeys_no_eviction: bool = False
    node_fit: Selector | None = None  # if set, a pod has to fit another of the nodes that it selects


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    rules: EvictorRules
    strategies: tuple[tuple[str, StrategyArgs], ...]


@dataclass(frozen=True, slots=True)
class EvictionLimits:
    total: int | None = None
    node: int | None = None
    namespace: int | None = None


@dataclass(frozen=True, slots=True)
class Policy:
    profiles: tuple[Profile, ...]
    limits: EvictionLimits = field(default_factory=EvictionLimits)
    node_selector: Selector = EVERYTHING
    native: bool = False  # keeps the descheduler's meaning where the profiles' differs

    def uses(self, strategy: str) -> bool:
        return any(name == strategy for profile in self.profiles for name, _ in profile.strategies)


def convert(data: Any, target: type[T], path: str) -> T:
    """Check plain data against a type. What the type does not know is refused by name."""
    try:
        return msgspec.convert(data, target)
    except msgspec.ValidationError as error:
        refusal = field_error(error, path)
    fault, shape = refusal.faults[0], msgspec.inspect.type_info(target)
    if fault.message.startswith("Object contains unknown field"):
        name = fault.message.partition("`")[2].removesuffix("`")
        message = f"unknown or not supported; {suggestion(name, _names(shape, fields=True))}"
        raise InvalidInputError.at(join_path(fault.path, name), message)
    if fault.message.startswith("Invalid enum value"):
        value = fault.message.removeprefix("Invalid enum value ")
        raise InvalidInputError.at(
            fault.path, f"{value} is unknown; {suggestion(value, _names(shape, fields=False))}"
        )
    raise refusal


def _names(shape: msgspec.inspect.Type, *, fields: bool) -> list[str]:
    """List a type's field names, or else its literal values, at every depth."""
    inner: list[msgspec.inspect.Type] = []
    own: list[str] = []
    match shape:
        case msgspec.inspect.StructType():
            inner = [each.type for each in shape.fields]
            own = [each.encode_name for each in shape.fields] if fields else []
        case msgspec.inspect.UnionType():
            inner = list(shape.types)
        case msgspec.inspect.VarTupleType():
            inner = [shape.item_type]
        case msgspec.inspect.LiteralType() if not fields:
            own = [str(value) for value in shape.values]
    return own + [name for each in inner for name in _names(each, fields=fields)]
