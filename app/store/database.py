"""Transactions, locks and schema upgrades."""

import logging
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from weakref import WeakSet

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import exc, func, inspect, select, text
from sqlalchemy.orm import Session

from app.errors import DatabaseUnavailableError, shown
from app.settings import bundled
from app.store.columns import UtcTime
from app.store.engines import WAIT_SECONDS, open_engine, parse_url

_log = logging.getLogger(__name__)
_LOCK_SPACE = 0x706F6470  # keeps our advisory locks apart from those of other programs
_CLOCK = select(func.clock_timestamp(type_=UtcTime()))


class SchemaMismatchError(DatabaseUnavailableError):
    """The database answers, but its tables are not those of this release."""


class Database:
    """Connects on first use. May be shared by threads, and inherited across a fork."""

    def __init__(self, url: str) -> None:
        self._url = parse_url(url)
        self._logged_outage = False
        self._open()
        _databases.add(self)

    def _open(self) -> None:
        self._engine = open_engine(self._url)
        # SQLite's waiting writers poll. A mutex hands over between this process's threads at once.
        self._sqlite_writer = threading.Lock()

    def close(self) -> None:
        """Close the idle connections. The next use opens new ones."""
        self._engine.dispose()

    @contextmanager
    def session(self) -> Iterator[Session]:
        """A transaction, committed when the block ends. An outage raises DatabaseUnavailableError."""
        try:
            with Session(self._engine, expire_on_commit=False) as session, session.begin():
                yield session
            self._logged_outage = False
        except exc.SQLAlchemyError as error:
            if not _is_outage(error):
                raise
            cause = getattr(error, "orig", error)
            if not self._logged_outage:
                self._logged_outage = True
                _log.warning("The database is unavailable: %s", cause)
            raise DatabaseUnavailableError(
                "The database cannot be reached or cannot take writes; try again shortly. "
                "If this lasts, check PODPLAN_DATABASE_URL, the server and its disk"
            ) from cause

    @contextmanager
    def locked(self, name: str, *, shared: bool = False, wait_forever: bool = False) -> Iterator[Session]:
        """A transaction that holds the lock `name` across all processes. SQLite has one lock for all.

        `wait_forever` lifts PostgreSQL's time limit on getting the lock.
        """
        if self._url.get_backend_name() == "sqlite":
            with _holding(self._sqlite_writer), self.session() as session:
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
                yield session
            return
        # Advisory locks queue fairly. A stream of shared row locks could starve a publisher.
        lock = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        values = ("0" if wait_forever else f"{WAIT_SECONDS}s", _LOCK_SPACE << 32 | zlib.crc32(name.encode()))
        with self.session() as session:
            statement = f"SELECT set_config('lock_timeout', %s, true), {lock}(%s)"
            session.connection().exec_driver_sql(statement, values)
            yield session

    def migrate(self) -> None:
        """Bring the schema up to date, in one transaction. Replicas that start together take turns."""
        with self.locked("schema", wait_forever=True) as session:
            if _revision(session) != _revisions()[0]:
                config = _alembic_config()
                config.attributes["connection"] = session.connection()
                command.upgrade(config, "head")

    def check(self) -> None:
        """Raise DatabaseUnavailableError unless the database answers and has this release's schema."""
        with self.session() as session:
            if _revision(session) != _revisions()[0]:
                raise SchemaMismatchError("The database's schema is missing or old; run `podplan migrate`")


def clock(session: Session) -> datetime:
    """The database's time. Replicas order quotes and price changes by it, so their own clocks may differ."""
    if session.get_bind().dialect.name == "sqlite":
        return datetime.now(UTC)
    return session.connection().execute(_CLOCK).scalar_one()


@contextmanager
def _holding(mutex: "threading.Lock") -> Iterator[None]:
    if not mutex.acquire(timeout=WAIT_SECONDS):
        raise DatabaseUnavailableError("The database has been locked for too long; try again shortly")
    try:
        yield
    finally:
        mutex.release()


def _is_outage(error: exc.SQLAlchemyError) -> bool:
    # InternalError: a standby that is read-only. Plain DatabaseError: a file that is not SQLite's.
    outages = exc.OperationalError | exc.InterfaceError | exc.InternalError | exc.TimeoutError
    return isinstance(error, outages) or type(error) is exc.DatabaseError


def _alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


@cache
def _revisions() -> list[str]:
    """The revisions that this release knows, newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_alembic_config()).walk_revisions()]


def _revision(session: Session) -> str | None:
    if not inspect(session.connection()).has_table("alembic_version"):
        return None
    revision: str | None = session.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in _revisions():
        raise SchemaMismatchError(
            f"The database is from a newer release of podplan: its schema is {shown(revision)}, and this "
            f"release knows up to {shown(_revisions()[0])}; upgrade podplan, or restore an older backup"
        )
    return revision


def _before_fork() -> None:
    # A SQLite connection that crosses a fork loses its file locks, even if the child never uses it.
    for database in list(_databases):
        database.close()


def _after_fork() -> None:
    for database in list(_databases):
        database._open()


_databases: WeakSet[Database] = WeakSet()
os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
