"""The list price of a spec."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from app.catalogs.model import Catalog, Family, Spec
from app.catalogs.money import HOUR, exact
from app.kube.quantity import GIB, MILLI


def price_terms(family: Family, spec: Spec) -> Iterator[tuple[str, str, Fraction, Decimal]]:
    """Yield each priced resource with its unit, how many units the spec has, and the price of one."""
    if spec.fixed_price is not None:
        yield "pod", "pod", Fraction(1), spec.fixed_price
        return
    yield "cpu", "core", Fraction(spec.millicores, MILLI), family.core_rate or Decimal(0)
    yield "memory", "GiB", Fraction(spec.memory_bytes, GIB), family.gib_rate or Decimal(0)
    if spec.cards:
        yield "gpu", "card", Fraction(spec.cards), family.card_rate or Decimal(0)


def per_second(catalog: Catalog, per_rate_unit: Fraction) -> int:
    return exact(per_rate_unit / (HOUR if catalog.rate_unit == "hour" else 1))


def hourly_price(catalog: Catalog, family: Family, spec: Spec) -> int:
    terms = price_terms(family, spec)
    return HOUR * sum(per_second(catalog, count * Fraction(price)) for _, _, count, price in terms)
