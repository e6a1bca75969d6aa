"""Catalog versions, to and from their rows. The names of the model's fields are a storage format."""

from collections.abc import Collection
from dataclasses import fields
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.catalogs.model import Catalog, CatalogVersion, Family, RatePlan, Sizing, Spec
from app.store.models import Base, FamilyRow, QuoteRow, RatePlanRow, SpecRow, VersionRow

T = TypeVar("T")

_NESTED = ("name", "families", "plans", "sizing", "selectors")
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
        selectors=msgspec.to_builtins(list(catalog.selectors)),
        **_columns(VersionRow, _values(catalog, *_NESTED) | _values(catalog.sizing)),
    )
    for position, family in enumerate(catalog.families):
        specs = [SpecRow(**_values(spec)) for spec in family.specs]
        columns = _columns(FamilyRow, _values(family, "specs"))
        row.families.append(FamilyRow(position=position, specs=specs, **columns))
    for position, plan in enumerate(catalog.plans):
        row.plans.append(RatePlanRow(position=position, **_values(plan)))
    session.add(row)


def count_quotes(session: Session, catalog: str, start: datetime, end: datetime | None) -> int:
    """How many recorded quotes, of any caller, used the catalog's prices for a moment in this time."""
    query = select(func.count()).where(QuoteRow.catalog == catalog, QuoteRow.priced_until > start)
    return session.execute(query.where(QuoteRow.priced_from < end) if end else query).scalar_one()


def _version(row: VersionRow) -> CatalogVersion:
    catalog = _read(
        row,
        Catalog,
        name=row.catalog,
        families=[
            _read(each, Family, specs=[_read(one, Spec) for one in each.specs]) for each in row.families
        ],
        plans=[_read(plan, RatePlan) for plan in row.plans],
        sizing=_read(row, Sizing),
        selectors=row.selectors or (),
    )
    return CatalogVersion(catalog, row.number, row.effective_at, row.published_at, row.published_by)


def _values(source: Any, *without: str) -> dict[str, Any]:
    return {each.name: getattr(source, each.name) for each in fields(source) if each.name not in without}


def _columns(table: type[Base], values: dict[str, Any]) -> dict[str, Any]:
    """A field goes in the column of its name, or else in `options`, so a new one needs only a default."""
    options = {name: values.pop(name) for name in list(values) if not hasattr(table, name)}
    return values | {"options": msgspec.to_builtins(options)}


def _read(row: Base, shape: type[T], **nested: object) -> T:
    columns = {name: getattr(row, name) for name in shape.__annotations__ if hasattr(row, name)}
    return msgspec.convert((getattr(row, "options", None) or {}) | columns | nested, shape)
