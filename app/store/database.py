"""Transactions, locks and schema upgrades."""

import logging
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from functools import cache
from weakref import WeakSet

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Engine, exc, func, inspect, select, text
from sqlalchemy.orm import Session

from app.errors import DatabaseUnavailableError, shown
from app.settings import Settings, bundled
from app.store.engines import open_engine, parse_url
from app.store.models import UtcTime

_log = logging.getLogger(__name__)
_CONNECTIONS = 8  # as many as a worker has threads for one scope, by default
_BACKGROUND_CONNECTIONS = 2
_BACKGROUND_SECONDS = 1
_SQLITE_POLL_SECONDS = 0.11  # a writer that waits for SQLite's lock tries again every 0.1 s
_UNAVAILABLE = (
    "The database cannot be reached, is too slow or cannot take writes; try again shortly. "
    "If this lasts, check PODPLAN_DATABASE_URL, the server and its disk"
)
_CLOCK = select(func.clock_timestamp(type_=UtcTime()))


class SchemaMismatchError(DatabaseUnavailableError):
    """The database answers, but its tables are not those of this release."""


class Database:
    """Connects on first use. May be shared by threads, and inherited across a fork."""

    def __init__(self, url: str, timeout_seconds: float = Settings().database_timeout_seconds) -> None:
        self._url = parse_url(url)
        self._is_sqlite = self._url.get_backend_name() == "sqlite"
        self._timeout, self._longest_pause = timeout_seconds, 6 * timeout_seconds
        self._logged_outage = False
        self._failed_at = -math.inf
        self._open()
        _databases.add(self)

    def _open(self) -> None:
        self._engine = open_engine(self._url, self._timeout, _CONNECTIONS)
        self._snapshot_engine = self._engine.execution_options(
            **({} if self._is_sqlite else {"isolation_level": "REPEATABLE READ"})
        )
        self._background_engine = open_engine(self._url, self._timeout, _BACKGROUND_CONNECTIONS)
        # SQLite's waiting writers poll. A mutex hands over between this process's threads at once.
        self._sqlite_writer = threading.Lock()

    def close(self) -> None:
        """Close the idle connections. The next use opens new ones."""
        self._engine.dispose()
        self._background_engine.dispose()

    def session(self) -> AbstractContextManager[Session]:
        """A transaction, committed when the block ends.

        An outage, or a statement that outlasts the timeout, raises DatabaseUnavailableError.
        """
        return self._transaction(self._engine, self._timeout, self._longest_pause)

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """A transaction whose queries all see the database as it was at one moment."""
        with self._transaction(self._snapshot_engine, self._timeout, self._longest_pause) as session:
            if self._is_sqlite:
                session.connection().exec_driver_sql("BEGIN")
            yield session

    def background_session(self) -> AbstractContextManager[Session]:
        """A transaction for a quick read, on connections that requests cannot use up."""
        return self._transaction(self._background_engine, _BACKGROUND_SECONDS, self._timeout)

    @contextmanager
    def locked(self, name: str, *, shared: bool = False, slow: bool = False) -> Iterator[Session]:
        """A transaction that holds the lock `name` across all processes. SQLite has one lock for all.

        `slow` allows far longer, for work such as a migration.
        """
        # A suspended holder of an exclusive lock is ended before those who wait for it give up.
        seconds, pause = self._timeout, self._longest_pause if shared else self._timeout / 2
        if slow:
            seconds = pause = 60 * self._timeout
        if self._is_sqlite:
            with self._as_sqlite_writer(), self._transaction(self._engine, seconds, pause) as session:
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
                yield session
        else:
            from app.store import postgresql

            with self._transaction(self._engine, seconds, pause) as session:
                postgresql.lock(session.connection(), name, shared, seconds, self._timeout / 2)
                yield session

    def let_writers_in(self) -> None:
        """Call this between the transactions of a long job. SQLite's lock has no queue."""
        if self._is_sqlite:
            time.sleep(_SQLITE_POLL_SECONDS)

    def refuse_if_failed_since(self, queued_at: float) -> None:
        """Refuse a caller that queued behind others who then failed, so that their waits do not add up."""
        if self._failed_at > queued_at:
            raise DatabaseUnavailableError(_UNAVAILABLE)

    def migrate(self) -> None:
        """Bring the schema up to date, in one transaction. Replicas that start together take turns."""
        with self.session() as session:
            if _revision(session) == _revisions()[0]:
                return
        with self.locked("schema", slow=True) as session:
            if _revision(session) != _revisions()[0]:
                config = _alembic_config()
                config.attributes["connection"] = session.connection()
                command.upgrade(config, "head")

    def check(self) -> None:
        """Raise DatabaseUnavailableError unless the database answers and has this release's schema."""
        with self.session() as session:
            check_schema(session)

    @contextmanager
    def _transaction(self, engine: Engine, seconds: float, pause: float) -> Iterator[Session]:
        """On PostgreSQL, `seconds` bounds each statement, and `pause` the time between two."""
        is_request, queued_at = engine is not self._background_engine, time.monotonic()
        try:
            with Session(engine, expire_on_commit=False) as session, session.begin():
                connection = session.connection()
                if is_request:
                    self.refuse_if_failed_since(queued_at)
                if not self._is_sqlite:
                    from app.store import postgresql

                    postgresql.limit_transaction(connection, seconds, pause)
                yield session
            self._logged_outage = False
        except exc.SQLAlchemyError as error:
            if not _is_outage(error):
                raise
            if is_request:
                self._failed_at = time.monotonic()
            cause = getattr(error, "orig", error)
            if not self._logged_outage:
                self._logged_outage = True
                _log.warning("The database is unavailable: %s", cause)
            raise DatabaseUnavailableError(_UNAVAILABLE) from cause

    @contextmanager
    def _as_sqlite_writer(self) -> Iterator[None]:
        queued_at, mutex = time.monotonic(), self._sqlite_writer
        if not mutex.acquire(timeout=self._timeout):
            self._failed_at = time.monotonic()
            raise DatabaseUnavailableError("The database has been locked for too long; try again shortly")
        try:
            self.refuse_if_failed_since(queued_at)
            yield
        finally:
            mutex.release()


def check_schema(session: Session) -> None:
    if _revision(session) != _revisions()[0]:
        raise SchemaMismatchError("The database's schema is missing or old; run `podplan migrate`")


def clock(session: Session) -> datetime:
    """The database's time. Replicas order quotes and price changes by it, so their own clocks may differ."""
    if session.get_bind().dialect.name == "sqlite":
        return datetime.now(UTC)
    return session.connection().execute(_CLOCK).scalar_one()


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
