"""PostgreSQL connections that never wait for ever."""

from typing import Any

import psycopg
from sqlalchemy import Engine, event

_PING_SECONDS = 2


class _BoundedConnection(psycopg.Connection[Any]):
    """Gives up on a server that does not answer. A frozen server enforces none of its own limits."""

    wait_seconds: float = _PING_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, self.wait_seconds if timeout is None else timeout)
        except psycopg.errors._WaitTimeout:
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer within {self.wait_seconds} seconds") from None


def bound_waits(engine: Engine) -> None:
    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, args: Any, options: Any) -> _BoundedConnection:
        # Behind PgBouncer, the next transaction may run where a statement was never prepared.
        return _BoundedConnection.connect(*args, **options, prepare_threshold=None)

    @event.listens_for(engine, "checkin")
    def expect_quick_ping(connection: _BoundedConnection | None, _record: object) -> None:
        if connection:
            connection.wait_seconds = _PING_SECONDS
