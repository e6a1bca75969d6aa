"""A catalog as a document. Every file format is read into this shape and checked here."""

from collections.abc import Mapping, Sequence
from typing import Any

from marshmallow import ValidationError, fields, post_dump, post_load, pre_load
from marshmallow.validate import Length, Range

from app.catalogs.fields import (
    Amount,
    Count,
    Cpu,
    Currency,
    ExactMemory,
    Memory,
    Share,
    Text,
    catalog_name,
    label,
)
from app.catalogs.model import Selector, Sizing
from app.intake.options import Choice, Options
from app.kube.quantity import GIB, MILLI

RATE_UNITS = ("hour", "second")
_A_YEAR = 366 * 86400


class MemoryRange(Options):
    """In thousandths of a byte, since a step such as 0.1Gi is no whole number of bytes."""

    first = ExactMemory(data_key="from", required=True)
    last = ExactMemory(data_key="to", required=True)
    step = ExactMemory(load_default=GIB * MILLI)

    @post_load
    def _as_range(self, data: dict[str, int], **_: object) -> range:
        if data["last"] < data["first"] or (data["last"] - data["first"]) % data["step"]:
            raise ValidationError("steps up from `from` never land on `to`; correct one of them, or `step`")
        return range(data["first"], data["last"] + 1, data["step"])


class MemorySizes(fields.Field[list[Sequence[int]]]):
    """A size, a range, or a list of those, in thousandths of a byte.

    Ranges stay lazy until their length has been checked.
    """

    _size, _range = ExactMemory(), MemoryRange()

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> list[Sequence[int]]:
        if value == []:
            raise ValidationError("the list is empty; give at least one size")
        return [self._sizes(each) for each in (value if isinstance(value, list) else [value])]

    def _sizes(self, value: object) -> Any:
        return self._range.load(value) if isinstance(value, Mapping) else [self._size.deserialize(value)]


class SpecLine(Options):
    cards = Count(data_key="gpu", load_default=0, validate=Range(0, 10_000))
    millicores = Cpu(data_key="cpu", required=True)
    memory = MemorySizes(required=True)
    fixed_price = Amount(data_key="price", load_default=None)


class Rates(Options):
    core_rate = Amount(data_key="core", allow_none=True)
    gib_rate = Amount(data_key="gib", allow_none=True)
    card_rate = Amount(data_key="card", allow_none=True)


class FamilyEntry(Options):
    name = label(required=True)
    rates = fields.Nested(Rates, load_default=dict)
    specs = fields.List(fields.Nested(SpecLine), required=True, validate=Length(1, error="add a spec"))


class DefaultSpec(Options):
    default_millicores = Cpu(data_key="cpu", required=True)
    default_memory_bytes = Memory(data_key="memory", required=True)


class SizingOptions(Options):
    use_limits = fields.Boolean(data_key="useLimits")
    missing_request = Choice(("limit", "zero"), data_key="missingRequest")
    extra_memory_bytes = Memory(data_key="extraMemory", may_be_zero=True)
    gpu_fit = Choice(("cards", "all"), data_key="gpuFit")

    @post_load
    def _as_sizing(self, data: dict[str, Any], **_: object) -> Sizing:
        return Sizing(**data)


class SelectorEntry(Options):
    node_selector = Text(317, r"\S+", "write a node label's key", data_key="nodeSelector")
    annotation = Text(317, r"\S+", "write an annotation's key")
    value = Text(253, required=True)
    family = label()
    plan = label()

    @pre_load
    def _switch_as_text(self, data: Any, **_: object) -> Any:
        is_switch = isinstance(data, Mapping) and isinstance(data.get("value"), bool)
        return {**data, "value": str(data["value"]).lower()} if is_switch else data

    @post_load
    def _as_selector(self, data: dict[str, str], **_: object) -> Selector:
        if ("node_selector" in data) == ("annotation" in data):
            raise ValidationError("give either a nodeSelector or an annotation")
        if "family" not in data and "plan" not in data:
            raise ValidationError("give the family or the plan that it selects")
        return Selector(**data)

    @post_dump
    def _drop_unset(self, data: dict[str, Any], **_: object) -> dict[str, Any]:
        return {name: value for name, value in data.items() if value is not None}


class CatalogSettings(Options):
    """All of a catalog but its families."""

    name = catalog_name(required=True)
    description = Text(2000)
    currency = Currency(required=True)
    rate_unit = Choice(RATE_UNITS, data_key="rateUnit")
    default_spec = fields.Nested(DefaultSpec, data_key="defaultSpec")
    annotation_prefix = Text(
        254,
        r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?/",
        "write a domain in lower case and a slash, such as example.com/",
        data_key="annotationPrefix",
    )
    increment_seconds = Count(data_key="incrementSeconds", validate=Range(1, _A_YEAR))
    minimum_seconds = Count(data_key="minimumSeconds", validate=Range(0, _A_YEAR))
    tax_rate = Share(1, data_key="taxRate", allow_none=True)
    plans = fields.Dict(label(), Share(5), validate=Length(max=1000))
    sizing = fields.Nested(SizingOptions)
    selectors = fields.List(fields.Nested(SelectorEntry), validate=Length(max=200))

    @pre_load
    def _drop_empty(self, data: Mapping[str, Any], **_: object) -> dict[str, Any]:
        optional = ("description", "plans", "sizing", "selectors")
        return {name: value for name, value in data.items() if value is not None or name not in optional}


class CatalogFile(CatalogSettings):
    families = fields.List(
        fields.Nested(FamilyEntry), required=True, validate=Length(1, error="add a family")
    )
