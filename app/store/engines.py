"""Connection pools, set up so that a commit is durable and an outage is noticed quickly."""

import sqlite3
import time
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from app.errors import InvalidInputError

WAIT_SECONDS = 10  # for a lock, or for a free connection

_POOL: dict[str, Any] = {"pool_size": 8, "max_overflow": 8, "pool_timeout": WAIT_SECONDS}
_POSTGRESQL_DEFAULTS = {
    "application_name": "podplan",
    "connect_timeout": "2",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}


def parse_url(text: str) -> URL:
    """Never echoes the URL, which may hold a password."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    cure = "write sqlite:///path/to/file.db or postgresql://user:password@host/database"
    raise InvalidInputError.at("PODPLAN_DATABASE_URL", f"this is no SQLite file or PostgreSQL URL; {cure}")


def open_engine(url: URL) -> Engine:
    # Parameters are hidden because they would put callers' input into logged errors.
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, connect_args={"timeout": WAIT_SECONDS}, hide_parameters=True, **_POOL)
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    # The locking relies on each statement seeing the latest commits, whatever the server's default.
    return create_engine(
        url, isolation_level="READ COMMITTED", pool_pre_ping=True, hide_parameters=True, **_POOL
    )


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    _switch_to_wal(connection)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # When several processes open a new file together, SQLite fails this at once instead of waiting.
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
