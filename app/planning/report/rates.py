"""A catalog's unit rates, in the form that planning prices freed nodes with."""

from decimal import Decimal

from app.catalogs.model import Catalog
from app.catalogs.money import HOUR, minor_digits
from app.planning.report.saving import UnitRates


def unit_rates(catalog: Catalog) -> UnitRates | None:
    """Return the rates of the default families, or None if the catalog has only fixed prices."""
    cpu = next((family for family in catalog.families if family.kind == "cpu"), None)
    if cpu is None or cpu.core_rate is None or cpu.gib_rate is None:
        return None
    card = next((family.card_rate for family in catalog.families if family.kind == "gpu"), None) or Decimal(0)
    scale = HOUR if catalog.rate_unit == "second" else 1
    rates = cpu.core_rate * scale, cpu.gib_rate * scale, card * scale
    return UnitRates(catalog.currency, minor_digits(catalog.currency), *rates, catalog.description)
