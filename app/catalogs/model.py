"""A price list and its published versions. Both are immutable."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

FamilyKind = Literal["cpu", "gpu"]


@dataclass(frozen=True, slots=True)
class Spec:
    """One standard size."""

    millicores: int
    memory_bytes: int
    cards: int = 0
    fixed_price: Decimal | None = None  # for each `rate_unit`, instead of the family's unit rates


@dataclass(frozen=True, slots=True)
class Family:
    """A CPU type or a GPU model. Rates are for each `rate_unit` of the catalog."""

    name: str
    kind: FamilyKind
    specs: tuple[Spec, ...]  # ascending by cards, then CPU, then memory
    core_rate: Decimal | None = None  # None only if every spec has a fixed price
    gib_rate: Decimal | None = None
    card_rate: Decimal | None = None


@dataclass(frozen=True, slots=True)
class Sizing:
    use_limits: bool = True  # False sizes from requests alone
    missing_request: Literal["limit", "zero"] = "limit"
    extra_memory_bytes: int = 0  # added to every pod
    gpu_fit: Literal["cards", "all"] = "cards"  # "all" moves up to more cards until CPU and memory fit too


@dataclass(frozen=True, slots=True)
class RatePlan:
    name: str
    multiplier: Decimal  # 0.2 for spot pods that cost 20%


@dataclass(frozen=True, slots=True)
class Selector:
    """Maps one value of a node label or of an annotation to a family, a rate plan or both."""

    value: str
    node_selector: str | None = None
    annotation: str | None = None
    family: str | None = None
    plan: str | None = None


@dataclass(frozen=True, slots=True)
class Catalog:
    name: str
    currency: str
    families: tuple[Family, ...]  # the first of each kind is the default
    description: str = ""
    rate_unit: Literal["hour", "second"] = "hour"
    default_millicores: int = 1000
    default_memory_bytes: int = 2 * 2**30
    annotation_prefix: str = "podplan/"
    increment_seconds: int = 1
    minimum_seconds: int = 0
    plans: tuple[RatePlan, ...] = ()
    tax_rate: Decimal | None = None  # 0.06 for 6%
    sizing: Sizing = Sizing()
    selectors: tuple[Selector, ...] = ()


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class CatalogVersion:
    catalog: Catalog
    number: int
    effective_at: datetime
    published_at: datetime
    published_by: str


def in_force_at(history: Sequence[CatalogVersion], moment: datetime) -> CatalogVersion | None:
    """`history` is ordered by effective time."""
    for version in reversed(history):
        if version.effective_at <= moment:
            return version
    return None
