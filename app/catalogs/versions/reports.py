"""What the catalog routes reply and `podplan catalog` prints."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from app.catalogs.changes import ChangesReply, compare, hourly_prices
from app.catalogs.document import default_families, family_values, setting_values
from app.catalogs.model import CatalogVersion, Family
from app.catalogs.options import CatalogReply, CatalogsReply, VersionsReply
from app.catalogs.versions.cache import Catalogs
from app.catalogs.versions.publishing import Outcome, Publication
from app.errors import Notice

Report = dict[str, Any]


class DiffReply(Struct, rename="camel", forbid_unknown_fields=True):
    name: str
    version: int
    compared_with: int | None
    changes: ChangesReply


class PublicationReply(DiffReply):
    outcome: Outcome
    effective_at: Annotated[datetime, Meta(tz=True)]
    warnings: list[Notice]


def list_catalogs(catalogs: Catalogs, default: str) -> Report:
    current = [_summary(catalogs, catalogs.find(name)) for name in catalogs.names()]
    return dict(CatalogsReply().dump({"default": default, "catalogs": current}))


def list_versions(catalogs: Catalogs, name: str) -> Report:
    versions = [_summary(catalogs, version) for version in catalogs.versions(name)]
    return dict(VersionsReply().dump({"versions": versions}))


def show(catalogs: Catalogs, name: str, version: int | None = None, at: datetime | None = None) -> Report:
    found = catalogs.find(name, version, at)
    families = [_family(found, family) for family in found.catalog.families]
    values = setting_values(found.catalog) | _summary(catalogs, found) | {"families": families}
    return dict(CatalogReply().dump(values))


def diff(catalogs: Catalogs, name: str, before: int | None = None, after: int | None = None) -> DiffReply:
    new = catalogs.find(name, after or len(catalogs.versions(name)))
    before = before or new.number - 1 or None
    return DiffReply(name, new.number, before, compare(catalogs.find(name, before) if before else None, new))


def publication_report(done: Publication) -> PublicationReply:
    version = done.version
    diff = version.catalog.name, version.number, done.compared_with, done.changes
    return PublicationReply(*diff, done.outcome, version.effective_at, done.warnings)


def _summary(catalogs: Catalogs, version: CatalogVersion) -> Report:
    return {
        "name": version.catalog.name,
        "version": version.number,
        "status": catalogs.status(version),
        "currency": version.catalog.currency,
        "description": version.catalog.description,
        "effective_at": version.effective_at,
        "published_at": version.published_at,
        "published_by": version.published_by,
    }


def _family(version: CatalogVersion, family: Family) -> Report:
    return family_values(family) | {
        "default": default_families(version.catalog)[family.kind] == family.name,
        "specs": [asdict(spec) | {"hourly_price": price} for spec, price in hourly_prices(version, family)],
    }
