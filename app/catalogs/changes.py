"""What differs between two catalogs."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Annotated, Any

from msgspec import Meta, Struct

from app.catalogs.document import default_families, settings_of, terms_of
from app.catalogs.model import Catalog, CatalogVersion, Family, Spec
from app.catalogs.money import HOUR, minor_digits, unrounded
from app.kube.quantity import MILLI, format_cpu, format_memory


class SizeReply(Struct, frozen=True, forbid_unknown_fields=True):
    cpu: str
    memory: str
    gpu: int


class SettingChangeReply(Struct, forbid_unknown_fields=True):
    name: str
    before: str | None
    after: str | None


class PriceChangeReply(Struct, forbid_unknown_fields=True):
    family: str
    spec: SizeReply
    # Hourly, so that catalogs with different rate units compare.
    before: Annotated[str | None, Meta(description="Hourly. Null for a new spec.")]
    after: Annotated[str | None, Meta(description="Hourly. Null for a spec that is removed.")]


class ChangesReply(Struct, forbid_unknown_fields=True):
    settings: list[SettingChangeReply]
    prices: list[PriceChangeReply]


def compare(before: CatalogVersion | None, after: CatalogVersion) -> ChangesReply:
    settings = _differences(_settings(before.catalog) if before else {}, _settings(after.catalog))
    prices = _differences(_prices(before) if before else {}, _prices(after))
    return ChangesReply(
        [SettingChangeReply(name, old, new) for name, old, new in settings],
        [PriceChangeReply(family, size, old, new) for (family, size), old, new in prices],
    )


def _differences(old: dict[Any, str], new: dict[Any, str]) -> list[tuple[Any, str | None, str | None]]:
    return [(key, old.get(key), new.get(key)) for key in new | old if old.get(key) != new.get(key)]


def _settings(catalog: Catalog) -> dict[str, str]:
    families = {terms.pop("name"): terms for terms in map(terms_of, catalog.families)}
    rates = {name: terms.pop("rates") for name, terms in families.items()}
    own = {"defaultFamily": default_families(catalog), "rates": rates, "families": families}
    return dict(flatten(settings_of(catalog) | own))


def flatten(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, list | dict) and prefix.split(".")[-2:] == ["rule", ""]:
            yield prefix + name, ", ".join(map(_steps, value if isinstance(value, list) else [value]))
        elif isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        elif name == "selectors" and isinstance(value, list):
            yield from map(_selector_setting, value)
        elif value is not None:
            yield prefix + name, str(value).lower() if isinstance(value, bool) else str(value)


def _steps(sizes: Any) -> str:
    if isinstance(sizes, str) or sizes["from"] == sizes["to"]:
        return sizes if isinstance(sizes, str) else str(sizes["from"])
    return f"{sizes['from']} to {sizes['to']}" + (
        f" by {sizes['step']}" if sizes.get("step", "any") != "any" else ""
    )


def _selector_setting(selector: Mapping[str, str]) -> tuple[str, str]:
    key = selector.get("nodeSelector") or selector["annotation"]
    chosen = (f"{field} {selector[field]}" for field in ("family", "plan") if field in selector)
    return f"selectors.{key}={selector['value']}", ", ".join(chosen)


def hourly_prices(version: CatalogVersion, family: Family) -> Iterator[tuple[Spec, str]]:
    catalog = version.catalog
    for spec in family.specs:
        terms = family.price_terms(spec.cards, spec.millicores, spec.memory_bytes * MILLI, spec.fixed_price)
        per_second = sum(catalog.per_second(count * Fraction(price)) for _, _, count, price in terms)
        yield spec, unrounded(per_second * HOUR, minor_digits(catalog.currency))


def _prices(version: CatalogVersion) -> dict[tuple[str, SizeReply], str]:
    return {
        (
            family.name,
            SizeReply(format_cpu(spec.millicores), format_memory(spec.memory_bytes), spec.cards),
        ): price
        for family in version.catalog.families
        for spec, price in hourly_prices(version, family)
    }
