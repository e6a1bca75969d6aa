"""Time limits and locks on PostgreSQL. Nothing here outlives a transaction, so it suits PgBouncer too."""

import zlib
from typing import Any

from sqlalchemy import Connection

_LOCK_SPACE = 0x706F6470  # keeps our advisory locks apart from those of other programs
_SET_LIMITS = """
    SELECT set_config('statement_timeout', %s, true),
           set_config('idle_in_transaction_session_timeout', %s, true)
"""
# Neither limit ends a client that was suspended halfway through sending a batch of statements.
_END_SUSPENDED_HOLDERS = """
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = %s
      AND datname = current_database() AND usename = current_user
      AND state = 'active' AND wait_event = 'ClientRead'
      AND query_start < clock_timestamp() - make_interval(secs => %s)
"""


def limit_transaction(connection: Connection, statement_seconds: float, pause_seconds: float) -> None:
    """Bound each statement, its waits for locks included, and each pause between two statements."""
    driver: Any = connection.connection.driver_connection
    driver.wait_seconds = statement_seconds + 1  # the server's own limit comes first, if it is alive
    connection.exec_driver_sql(_SET_LIMITS, (f"{statement_seconds}s", f"{pause_seconds}s"))


def lock(connection: Connection, name: str, shared: bool, pause_seconds: float) -> None:
    """Take an advisory lock. These queue fairly, whereas shared row locks could starve a publisher."""
    key = _LOCK_SPACE << 32 | zlib.crc32(name.encode())
    function = "advisory_xact_lock_shared" if shared else "advisory_xact_lock"
    if not connection.exec_driver_sql(f"SELECT pg_try_{function}(%s)", (key,)).scalar():
        connection.exec_driver_sql(_END_SUSPENDED_HOLDERS, (key, pause_seconds))
        connection.exec_driver_sql(f"SELECT pg_{function}(%s)", (key,))
