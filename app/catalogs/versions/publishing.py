"""Publish a file as a catalog's next version."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy.orm import Session

from app.catalogs.changes import ChangesReply, compare
from app.catalogs.files import FileOptions, import_file
from app.catalogs.model import Catalog, CatalogVersion, in_force_at
from app.catalogs.versions import rows
from app.catalogs.versions.cache import Catalogs
from app.errors import CatalogConflictError, DatabaseUnavailableError, Notice
from app.intake.options import rfc3339
from app.settings import Limits
from app.store.accounts import last_closed_after
from app.store.database import clock

Outcome = Literal["published", "dry_run", "unchanged"]


@dataclass(frozen=True)
class Publication:
    outcome: Outcome
    version: CatalogVersion
    compared_with: int | None
    changes: ChangesReply
    warnings: list[Notice]


def import_catalog(
    catalogs: Catalogs,
    data: bytes,
    limits: Limits,
    *,
    publisher: str,
    effective_at: datetime | None = None,
    dry_run: bool = False,
    **file_options: str | None,
) -> Publication:
    def in_force(name: str) -> Catalog | None:
        if not (history := catalogs.cached(name)):
            return None
        return (in_force_at(history, effective_at or datetime.now(UTC)) or history[0]).catalog

    catalogs.reload()
    catalog, warnings = import_file(data, limits, FileOptions(**file_options), in_force)
    publication = publish(catalogs, catalog, publisher, effective_at, dry_run=dry_run)
    publication.warnings[:0] = warnings
    return publication


def publish(
    catalogs: Catalogs,
    catalog: Catalog,
    publisher: str,
    effective_at: datetime | None = None,
    *,
    dry_run: bool = False,
) -> Publication:
    """Without `effective_at`, the version is in force at once."""
    # Under this lock no quote is being recorded, so the checks below stay true until the commit.
    with catalogs.database.locked(rows.lock_name(catalog.name), shared=dry_run) as session:
        catalogs.catch_up(session)
        history = catalogs.cached(catalog.name)
        now = clock(session)
        number = max((each.number for each in history), default=0) + 1
        version = CatalogVersion(catalog, number, effective_at or now, now, publisher)
        base = in_force_at(history, version.effective_at)
        if base and base.catalog == catalog and effective_at in (None, base.effective_at):
            return Publication("unchanged", base, base.number, ChangesReply([], []), [])
        warnings = _check(session, version, history)
        if not dry_run:
            rows.add_version(session, version)
    with suppress(DatabaseUnavailableError):  # the version is published all the same
        catalogs.reload()
    outcome: Outcome = "dry_run" if dry_run else "published"
    return Publication(outcome, version, base.number if base else None, compare(base, version), warnings)


def _check(session: Session, version: CatalogVersion, history: Sequence[CatalogVersion]) -> list[Notice]:
    name, start = version.catalog.name, version.effective_at
    if history and (currency := history[0].catalog.currency) != version.catalog.currency:
        cure = f"publish prices in {version.catalog.currency} under another name"
        raise CatalogConflictError.at("currency", f"{name} is in {currency}, which cannot change; {cure}")
    if start < version.published_at and (closed := last_closed_after(session, name, start)):
        # Which account it is belongs to that account's terms, which a publisher need not know.
        message = f"{closed.month} is closed for an account that uses {name}, so its prices cannot change"
        raise CatalogConflictError.at("effectiveAt", f"{message}; name {rfc3339(closed.ends_at)} or later")
    warnings = []
    following = next((each for each in history if each.effective_at > start), None)
    if following:
        message = f"Version {following.number} takes over from this one at {rfc3339(following.effective_at)}"
        warnings.append(Notice("later_version", message))
    if quotes := rows.count_quotes(session, name, start, following.effective_at if following else None):
        if start < version.published_at:
            message = f"{quotes:,} recorded quote(s) used the prices of {name} after {rfc3339(start)}"
            raise CatalogConflictError.at("effectiveAt", f"{message}; leave it out, or name a time to come")
        # Were this refused too, one quote for the next ten years would freeze the prices for as long.
        message = (
            f"{quotes:,} recorded quote(s) reach past {rfc3339(start)}, and keep the price they were given"
        )
        warnings.append(Notice("recorded_quotes_ahead", message))
    return warnings
