"""Catalog versions, to and from their rows."""

from collections.abc import Collection
from dataclasses import fields
from typing import Any

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.catalogs.model import Catalog, CatalogVersion, Family, RatePlan, Selector, Sizing, Spec
from app.store.models import FamilyRow, RatePlanRow, SpecRow, VersionRow

_NOT_COLUMNS = ("name", "families", "plans", "sizing", "selectors")
_IDS = select(VersionRow.id)


def lock_name(catalog: str) -> str:
    """Publishing holds this lock alone; recording a quote shares it."""
    return f"catalog {catalog}"


def version_ids(session: Session) -> set[int]:
    return set(session.connection().scalars(_IDS))


def load_versions(session: Session, ids: Collection[int]) -> dict[int, CatalogVersion]:
    return {
        row.id: _version(row) for row in session.scalars(select(VersionRow).where(VersionRow.id.in_(ids)))
    }


def add_version(session: Session, version: CatalogVersion) -> None:
    catalog = version.catalog
    row = VersionRow(
        catalog=catalog.name,
        number=version.number,
        effective_at=version.effective_at,
        published_at=version.published_at,
        published_by=version.published_by,
        selectors=[_values(each, Selector) for each in catalog.selectors],
        **_values(catalog, Catalog, *_NOT_COLUMNS),
        **_values(catalog.sizing, Sizing),
    )
    for position, family in enumerate(catalog.families):
        specs = [SpecRow(**_values(spec, Spec)) for spec in family.specs]
        row.families.append(FamilyRow(position=position, specs=specs, **_values(family, Family, "specs")))
    for position, plan in enumerate(catalog.plans):
        row.plans.append(RatePlanRow(position=position, **_values(plan, RatePlan)))
    session.add(row)


def _version(row: VersionRow) -> CatalogVersion:
    catalog = Catalog(
        name=row.catalog,
        families=tuple(_family(family) for family in row.families),
        plans=tuple(RatePlan(**_values(plan, RatePlan)) for plan in row.plans),
        sizing=Sizing(**_values(row, Sizing)),
        selectors=tuple(msgspec.convert(row.selectors or [], list[Selector])),
        **_values(row, Catalog, *_NOT_COLUMNS),
    )
    return CatalogVersion(catalog, row.number, row.effective_at, row.published_at, row.published_by)


def _family(row: FamilyRow) -> Family:
    specs = tuple(Spec(**_values(spec, Spec)) for spec in row.specs)
    return Family(specs=specs, **_values(row, Family, "specs"))


def _values(source: object, shape: type[Any], *without: str) -> dict[str, Any]:
    """Read the fields of the dataclass `shape`. Columns have the names of the fields that they store."""
    return {each.name: getattr(source, each.name) for each in fields(shape) if each.name not in without}
