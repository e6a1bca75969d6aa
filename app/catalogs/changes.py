"""What differs between two catalogs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from app.catalogs.document import default_families, rates_of, settings_of
from app.catalogs.model import Catalog, CatalogVersion, Family, Spec
from app.catalogs.money import minor_digits, unrounded
from app.catalogs.prices import hourly_price


@dataclass(frozen=True, slots=True)
class SettingChange:
    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class PriceChange:
    """Prices are hourly, so that catalogs with different rate units compare. None: the spec is absent."""

    family: str
    spec: Spec
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Changes:
    settings: list[SettingChange]
    prices: list[PriceChange]


def compare(before: CatalogVersion | None, after: CatalogVersion) -> Changes:
    old, new = _settings(before.catalog) if before else {}, _settings(after.catalog)
    settings = [SettingChange(name, old.get(name), new.get(name)) for name in new | old]
    old_prices, new_prices = _prices(before) if before else {}, _prices(after)
    prices = [PriceChange(*key, old_prices.get(key), new_prices.get(key)) for key in new_prices | old_prices]
    return Changes(
        [change for change in settings if change.before != change.after],
        [change for change in prices if change.before != change.after],
    )


def _settings(catalog: Catalog) -> dict[str, str]:
    rates = {family.name: rates_of(family) for family in catalog.families}
    return dict(flatten(settings_of(catalog) | {"defaultFamily": default_families(catalog), "rates": rates}))


def flatten(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        elif name == "selectors" and isinstance(value, list):
            yield from map(_selector_setting, value)
        elif value is not None:
            yield prefix + name, str(value).lower() if isinstance(value, bool) else str(value)


def _selector_setting(selector: Mapping[str, str]) -> tuple[str, str]:
    key = selector.get("nodeSelector") or selector["annotation"]
    chosen = (f"{field} {selector[field]}" for field in ("family", "plan") if field in selector)
    return f"selectors.{key}={selector['value']}", ", ".join(chosen)


def hourly_prices(version: CatalogVersion, family: Family) -> Iterator[tuple[Spec, str]]:
    digits = minor_digits(version.catalog.currency)
    return ((spec, unrounded(hourly_price(version.catalog, family, spec), digits)) for spec in family.specs)


def _prices(version: CatalogVersion) -> dict[tuple[str, Spec], str]:
    return {
        (family.name, Spec(spec.millicores, spec.memory_bytes, spec.cards)): price
        for family in version.catalog.families
        for spec, price in hourly_prices(version, family)
    }
