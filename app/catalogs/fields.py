"""The values of a catalog. Numbers arrive as text, so that no price passes through a float."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

from marshmallow import ValidationError, fields

from app.catalogs.money import CURRENCIES
from app.errors import shown
from app.intake.options import Whole
from app.kube.quantity import MILLI, format_cpu, format_memory, parse_milli, whole, written
from app.settings import MIB

_NUMBER = re.compile(r"\+?(?:\d{1,40}\.?\d{0,40}|\.\d{1,40})(?:[eE][+-]?\d{1,2})?", re.ASCII)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MOST_PLACES = 24
_LARGEST_PRICE = 10**12
_MOST_MILLICORES = 10**9
_MOST_BYTES = 2**60


class Text(fields.String):
    """Printable text on one line. With a `pattern`, `rule` says in words what it allows."""

    def __init__(self, longest: int, pattern: str = ".*", rule: str = "", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._longest, self._pattern, self._rule = longest, re.compile(pattern), rule

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        given = super()._deserialize(value, attr, data, **kwargs)
        text = " ".join(unicodedata.normalize("NFC", given).split())
        if len(text) > self._longest:
            raise ValidationError(f"{shown(text)} is longer than {self._longest} characters; shorten it")
        if _UNPRINTABLE.search(text):
            raise ValidationError(f"{shown(text)} holds a control character; remove it")
        if not self._pattern.fullmatch(text):
            raise ValidationError(f"{shown(text)} is not allowed; {self._rule}")
        return text


def catalog_name(**kwargs: Any) -> Text:
    rule = "start with a letter or a digit, and use only those, dots, dashes and underscores"
    return Text(63, r"[A-Za-z0-9][A-Za-z0-9._-]*", rule, **kwargs)


def label(**kwargs: Any) -> Text:
    """The name of a family or a rate plan. Annotations list families with commas between them."""
    rule = "start with a letter or a digit, and use only those, spaces and . _ - + / ( ) *, with no dot last"
    return Text(63, r"[^\W_][\w .+/()*-]*(?<!\.)", rule, **kwargs)


class Currency(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        code = super()._deserialize(value, attr, data, **kwargs).strip().upper()
        if code not in CURRENCIES:
            raise ValidationError(f"{shown(value)} is not a current ISO 4217 code, such as CNY or USD")
        return code


class Amount(fields.String):
    """An exact decimal that is not negative."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        value = str(value) if type(value) is int else value  # JSON's 0 or 1, which no float has touched
        if not isinstance(value, str) or not _NUMBER.fullmatch(value.strip()):
            raise ValidationError(f"{shown(value)} is not a number of 0 or more; write one such as 0.12")
        number = Decimal(value)
        if number >= _LARGEST_PRICE or len(f"{number:f}".partition(".")[2]) > _MOST_PLACES:
            raise ValidationError(
                f"{shown(value)} has too many digits; keep to 12 before the point and {_MOST_PLACES} after it"
            )
        return Decimal(trimmed(number))

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> str | None:
        return None if value is None else trimmed(value)


class Count(Whole):
    """Programs that keep every number as a float write 2 as 2.0."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> int:
        digits = re.sub(r"\.0+$", "", value) if isinstance(value, str) else value
        return super()._deserialize(digits, attr, data, **kwargs)


class Share(Amount):
    """A fraction, or a percentage with its sign. `most` catches 20 written for 20%."""

    def __init__(self, most: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._most = most

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        percent = isinstance(value, str) and value.strip().endswith("%")
        number = super()._deserialize(value.strip()[:-1] if percent else value, attr, data, **kwargs)
        share = super()._deserialize(f"{number:f}e-2", attr, data) if percent else number
        if share > self._most:
            cure = "lower it" if percent else f"for a percentage, write {trimmed(number)}%"
            raise ValidationError(f"{shown(value)} is more than {self._most:.0%}; {cure}")
        return share


class Cpu(fields.String):
    """A Kubernetes quantity, loaded as millicores."""

    def __init__(self, *, may_be_zero: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._least = 0 if may_be_zero else 1

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        millicores = _milli(value)
        if not self._least <= millicores <= _MOST_MILLICORES:
            raise ValidationError(f"{shown(value)} is not a number of cores; write one such as 250m or 2")
        return millicores

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> str:
        return format_cpu(value)


class ExactMemory(fields.String):
    """A Kubernetes quantity, loaded as thousandths of a byte."""

    def __init__(self, *, may_be_zero: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._may_be_zero = may_be_zero

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        milli = _milli(value)
        if not (MIB * MILLI <= milli <= _MOST_BYTES * MILLI or (self._may_be_zero and not milli)):
            raise ValidationError(f"{shown(value)} is not between 1Mi and 1Ei; give its unit, as in 4Gi")
        return milli

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> str:
        return written("memory", value)


class MemoryStep(ExactMemory):
    """A quantity, or `any` for no rounding."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return 1 if value == "any" else super()._deserialize(value, attr, data, **kwargs)

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> str:
        return "any" if value == 1 else super()._serialize(value, attr, obj, **kwargs)


class Memory(ExactMemory):
    """A Kubernetes quantity, loaded as bytes."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return whole(super()._deserialize(value, attr, data, **kwargs))

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> str:
        return format_memory(value)


def trimmed(number: Decimal) -> str:
    """Write a number without an exponent or trailing zeros."""
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _milli(value: object) -> int:
    try:
        return parse_milli(value)
    except ValueError as error:
        raise ValidationError(str(error)) from None
