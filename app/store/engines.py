"""Connection pools, set up so that a commit is durable and an outage is noticed quickly."""

import sqlite3
import time

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from app.errors import InvalidInputError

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


def open_engine(url: URL, timeout: float, connections: int) -> Engine:
    """`timeout` bounds the wait for a free connection, and for SQLite's write lock."""
    # Parameters are hidden because they would put callers' input into logged errors.
    common = {"pool_size": connections, "max_overflow": 0, "pool_timeout": timeout, "hide_parameters": True}
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, connect_args={"timeout": timeout}, **common)
        event.listen(engine, "connect", lambda connection, _: _prepare_sqlite(connection, timeout))
        return engine
    from app.store.postgresql import bound_waits

    # The locking relies on each statement seeing the latest commits, whatever the server's default.
    engine = create_engine(url, isolation_level="READ COMMITTED", pool_pre_ping=True, **common)
    bound_waits(engine)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, timeout: float) -> None:
    # When several processes open a new file together, SQLite fails this at once instead of waiting.
    deadline = time.monotonic() + timeout
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
