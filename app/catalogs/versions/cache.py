"""The published catalogs, cached in each process."""

import threading
from collections.abc import Collection, Sequence
from copy import copy
from datetime import UTC, datetime
from operator import attrgetter

from sqlalchemy.orm import Session

from app.catalogs.files import sample
from app.catalogs.model import Catalog, CatalogVersion, in_force_at
from app.catalogs.versions import rows
from app.errors import DatabaseUnavailableError, InvalidInputError, NotFoundError, shown, suggestion
from app.intake.options import rfc3339
from app.store.database import Database, clock
from app.store.refresher import Refresher

BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)
_FRESH_SECONDS = 0.5  # with the wait below, under the second in which a new version has to be in use
_UNKNOWN_SECONDS = 0.02  # a name that is unknown here may just have been published through another worker
_IDLE_REFRESH_SECONDS = 5
# How long a request waits for a refresh, with the catalog in the cache and without.
_CACHED_WAIT_SECONDS = 0.25
_WAIT_SECONDS = 1
_number = attrgetter("number")


class Catalogs:
    def __init__(self, database: Database) -> None:
        self.database = database
        # Versions never change, so keeping up only means loading the new ones.
        self._by_id: dict[int, CatalogVersion] = {}
        self._histories: dict[str, tuple[CatalogVersion, ...]] = {}
        self.refresher = Refresher(database, self.catch_up, _IDLE_REFRESH_SECONDS)
        self._merging = threading.Lock()

    def prepare(self) -> None:
        """Migrate the database, then seed it."""
        self.database.migrate()
        self.seed()

    def seed(self) -> None:
        """Publish the example catalog if there is no catalog at all, and fill the cache."""
        self.reload()
        if self._by_id:
            return
        with self.database.locked(rows.lock_name("example")) as session:
            if not rows.version_ids(session):
                first = CatalogVersion(sample("example"), 1, BEGINNING, clock(session), "podplan")
                rows.add_version(session, first)
        self.reload()

    def history(self, name: str) -> Sequence[CatalogVersion]:
        """The versions that are ever in force, by effective time.

        They are less than a second stale or, in an outage, the last that were seen.
        """
        if name in self._histories:
            self.refresher.refresh(_FRESH_SECONDS, _CACHED_WAIT_SECONDS)
        elif not self.refresher.refresh(_UNKNOWN_SECONDS, _WAIT_SECONDS):
            raise DatabaseUnavailableError(f"The catalog {shown(name)} cannot be loaded; try again shortly")
        return self.known(name)

    def current(self, name: str) -> CatalogVersion:
        if version := in_force_at(self.history(name), datetime.now(UTC)):
            return version
        raise InvalidInputError.at(
            "catalog", f"the catalog {name} has no prices yet; publish a version for now"
        )

    def known(self, name: str) -> Sequence[CatalogVersion]:
        """The history as it was last seen. An unknown name is refused."""
        if history := self.cached(name):
            return history
        raise InvalidInputError.at("catalog", self._unknown(name))

    def cached(self, name: str) -> Sequence[CatalogVersion]:
        """The history as it was last seen. It is empty for an unknown name."""
        return self._histories.get(name, ())

    def only(self, names: Collection[str]) -> "Catalogs":
        """A copy for one request, in which no other catalog exists."""
        chosen = copy(self)
        chosen._by_id = {key: each for key, each in self._by_id.items() if each.catalog.name in names}
        chosen._histories = {name: each for name, each in self._histories.items() if name in names}
        return chosen

    def names(self) -> list[str]:
        return sorted(self._histories)

    def every_version(self) -> list[Catalog]:
        """All that are ever in force, of any catalog."""
        return [version.catalog for history in self._histories.values() for version in history]

    def versions(self, name: str) -> list[CatalogVersion]:
        """All the versions that the last refresh saw, by number."""
        if found := [each for each in self._by_id.values() if each.catalog.name == name]:
            return sorted(found, key=_number)
        raise NotFoundError.at("name", self._unknown(name))

    def find(self, name: str, version: int | None = None, at: datetime | None = None) -> CatalogVersion:
        """A version by its number or by a time. With neither: the one in force, or else the first to come."""
        versions, history = self.versions(name), self.cached(name)
        if version is not None:
            if version > len(versions):
                raise NotFoundError.at("version", f"{name} has only versions 1 to {len(versions)}")
            return versions[version - 1]
        if at and at < history[0].effective_at:
            raise NotFoundError.at("at", f"{name} has no prices before {rfc3339(history[0].effective_at)}")
        return in_force_at(history, at or datetime.now(UTC)) or history[0]

    def status(self, version: CatalogVersion) -> str:
        history, now = self.cached(version.catalog.name), datetime.now(UTC)
        if version not in history:
            return "replaced"
        if version.effective_at > now:
            return "scheduled"
        return "current" if version is in_force_at(history, now) else "past"

    def refresh(self) -> None:
        """Catch up with the database if it answers promptly. Otherwise the cache serves, if there is one."""
        if not self.refresher.refresh(0, _WAIT_SECONDS) and not self._by_id:
            raise self.refresher.failure()

    def reload(self) -> None:
        """Catch up with the database in this thread, or raise DatabaseUnavailableError."""
        with self.database.session() as session:
            self.catch_up(session)

    def catch_up(self, session: Session) -> None:
        if missing := rows.version_ids(session) - self._by_id.keys():
            loaded = rows.load_versions(session, missing)
            with self._merging:
                by_id = loaded | self._by_id
                self._histories = _histories(sorted(by_id.values(), key=_number))
                self._by_id = by_id  # last, so that whoever finds a version here finds it in a history too

    def _unknown(self, name: str) -> str:
        return f"there is no catalog {shown(name)}; {suggestion(name, self.names())}"


def _histories(versions: Sequence[CatalogVersion]) -> dict[str, tuple[CatalogVersion, ...]]:
    """Of two versions with one effective time, the later in `versions` replaces the other."""
    by_name: dict[str, dict[datetime, CatalogVersion]] = {}
    for version in versions:
        by_name.setdefault(version.catalog.name, {})[version.effective_at] = version
    return {name: tuple(by_time[at] for at in sorted(by_time)) for name, by_time in by_name.items()}
