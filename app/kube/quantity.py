"""Resource quantities, held in whole thousandths as the API server stores them, and Go durations."""

import re
from fractions import Fraction
from functools import lru_cache

from app.errors import shown
from app.settings import Limits

MILLI = 1000
GIB = 2**30

_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_SUFFIXES = sorted(
    (_BINARY | {"T": 10**12, "G": 10**9, "M": 10**6, "k": 10**3}).items(), key=lambda each: -each[1]
)
_QUANTITY = re.compile(r"([+-]?)(\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d+)|([KMGTPE]i|[numkMGTPE])?)", re.ASCII)
_NEAR_MISS = re.compile(r"(\d+\.?\d*|\.\d+) *([kmgt])i?b?", re.ASCII | re.IGNORECASE)
_ROOM_FOR_SUFFIX = 8  # a sign, a point, and an exponent or a unit
_REMEMBERED = 2**15  # every millicore up to 16 cores and every MiB up to 16 GiB
_DEFAULT_LIMITS = Limits()
_TIME_UNITS = {
    "ns": Fraction(1, 10**9),
    "us": Fraction(1, 10**6),
    "\N{MICRO SIGN}s": Fraction(1, 10**6),
    "\N{GREEK SMALL LETTER MU}s": Fraction(1, 10**6),
    "ms": Fraction(1, 1000),
    "s": Fraction(1),
    "m": Fraction(60),
    "h": Fraction(3600),
}
_DURATION_PART = re.compile(rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_TIME_UNITS)})", re.ASCII)
_MAX_DURATION_LENGTH = 64  # twice the longest that Go prints; it bounds the work on hostile text
_MAX_SECONDS = 2**63 // 10**9  # Go keeps nanoseconds in an int64


def parse_milli(value: object, limits: Limits = _DEFAULT_LIMITS) -> int:
    """Return a quantity in thousandths, rounded up; `null` is 0. Raises ValueError with the cure."""
    if not isinstance(value, str):
        if value is None:
            return 0
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"{shown(value)} is not a quantity; write one such as 500m, 2 or 4Gi")
    text = str(value).strip()
    if len(text) > limits.max_quantity_digits + _ROOM_FOR_SUFFIX:
        raise _too_many_digits(text, limits.max_quantity_digits)
    return _parse_text(text, limits.max_quantity_digits, limits.max_quantity_exponent)


@lru_cache(maxsize=_REMEMBERED)
def _parse_text(text: str, max_digits: int, max_exponent: int) -> int:
    match = _QUANTITY.fullmatch(text)
    if not match:
        near = _NEAR_MISS.fullmatch(text)
        cure = f"did you mean {near[1]}{near[2].upper()}i?" if near else "write one such as 500m, 2 or 4Gi"
        raise ValueError(f"{shown(text)} is not a quantity; {cure}")
    sign, number, exponent, suffix = match.groups()
    units, _, decimals = number.partition(".")
    if len(units) + len(decimals) > max_digits:
        raise _too_many_digits(text, max_digits)
    if exponent and abs(int(exponent)) > max_exponent:
        raise ValueError(
            f"the exponent of {shown(text)} is past the limit of {max_exponent} "
            "(PODPLAN_MAX_QUANTITY_EXPONENT); write a realistic amount"
        )
    power = (int(exponent) if exponent else _DECIMAL.get(suffix, 0)) - len(decimals)
    amount = int(units + decimals) * _BINARY.get(suffix, 1) * MILLI
    if sign == "-" and amount:
        raise ValueError(f"{shown(text)} is negative; write 0 or more")
    scale: int = 10 ** abs(power)
    return amount * scale if power >= 0 else -(-amount // scale)


def _too_many_digits(text: str, limit: int) -> ValueError:
    return ValueError(
        f"{shown(text)} is past the limit of {limit} digits (PODPLAN_MAX_QUANTITY_DIGITS); round it"
    )


def whole(milli: int) -> int:
    """Round thousandths up to whole units."""
    return -(-milli // MILLI)


def format_cpu(millicores: int) -> str:
    return f"{millicores}m" if millicores % MILLI else str(millicores // MILLI)


def format_decimal(milli: int) -> str:
    return f"{milli // MILLI}.{milli % MILLI:03}".rstrip("0").rstrip(".")


@lru_cache(maxsize=_REMEMBERED)
def written(resource: str, milli: int) -> str:
    is_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    if is_bytes and milli % MILLI and not milli % GIB:  # such as 2.2Gi, which is no whole number of bytes
        return f"{format_decimal(milli // GIB)}Gi"
    return format_memory(whole(milli)) if is_bytes else format_cpu(milli)


def format_memory(size: int) -> str:
    """Write a number of bytes exactly, with the largest suffix that divides it."""
    for suffix, unit in _SUFFIXES if size else ():
        if not size % unit:
            return f"{size // unit}{suffix}"
    return str(size)


def parse_duration(text: str) -> float:
    """Return the seconds in a duration that is not negative. Raises ValueError with the cure."""
    unsigned = text.removeprefix("+")
    if unsigned == "0":
        return 0.0
    parts = _DURATION_PART.findall(unsigned) if len(text) <= _MAX_DURATION_LENGTH else []
    if not parts or "".join(map("".join, parts)) != unsigned:
        raise ValueError(f"{shown(text)} is not a duration; use h, m and s, as in 48h or 1h30m (not days)")
    seconds = sum(Fraction(number) * _TIME_UNITS[unit] for number, unit in parts)
    if seconds > _MAX_SECONDS:
        raise ValueError(f"{shown(text)} is longer than 292 years; shorten it")
    return float(seconds)


def format_duration(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    text = (f"{hour}h" if hour else "") + (f"{minute}m" if minute else "") + (f"{second}s" if second else "")
    return text or "0s"
