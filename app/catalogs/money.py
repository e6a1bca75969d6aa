"""Exact amounts of money, as whole numbers of a unit so small that nothing is lost before a reply."""

from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from babel.numbers import get_currency_precision
from iso4217 import Currency

HOUR = 3600
MONTH = 730 * HOUR

# One yuan or dollar. A second's share of an hourly rate, for a single byte, is still a whole number.
ONE: int = HOUR * 10**90
PLACES = 10
STEP: int = ONE // 10**PLACES  # the last place of an unrounded amount


@lru_cache(maxsize=256)
def minor_digits(currency: str) -> int:
    """Follow ISO 4217. Babel gives the digits that shops show, so it serves only where ISO says nothing."""
    listed = Currency.__members__.get(currency)
    return (
        get_currency_precision(currency)
        if listed is None or listed.exponent is None
        else int(listed.exponent)
    )


def exact(value: Fraction | Decimal | int) -> int:
    return round(Fraction(value) * ONE)


def to_step(amount: int) -> int:
    """Round half up to ten places."""
    return (amount + STEP // 2) // STEP * STEP


@lru_cache(maxsize=8192)
def unrounded(amount: int, digits: int = 0) -> str:
    """Write up to ten places, and at least `digits`."""
    units, _, places = rounded(amount, PLACES).partition(".")
    places = places.rstrip("0").ljust(digits, "0")
    return f"{units}.{places}" if places else units


@lru_cache(maxsize=8192)
def rounded(amount: int, digits: int) -> str:
    """Write exactly `digits` places, rounding a half away from zero."""
    count = (abs(amount) * 10**digits + ONE // 2) // ONE
    text = str(count).zfill(digits + 1)
    sign = "-" if amount < 0 and count else ""
    return f"{sign}{text[:-digits]}.{text[-digits:]}" if digits else sign + text


def plain(value: Decimal) -> str:
    """Write a rate in full, without an exponent."""
    return format(value, "f")
