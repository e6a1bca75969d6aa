"""A client's socket, with a limit on how slowly the client may send and read."""

import errno
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any, TypeVar

STEP_BYTES = 64 * 1024

_NOT_READY = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
A = TypeVar("A")
R = TypeVar("R")


class _Allowance:
    """The time that is left for waiting in one direction. Every STEP_BYTES that pass renew it."""

    def __init__(self, seconds: float) -> None:
        self._full = self.seconds = seconds
        self._bytes = 0

    def count(self, passed: int) -> None:
        self._bytes += passed
        if self._bytes >= STEP_BYTES:
            self.seconds, self._bytes = self._full, 0


class PacedSocket:
    """Raises TimeoutError once the client has kept us waiting for `seconds` over one step.

    A socket's own timeout starts again with each byte, so it never ends an upload of a byte a second.
    """

    def __init__(self, connection: socket.socket, seconds: float) -> None:
        connection.setblocking(False)
        self.connection = connection
        self._seconds = seconds
        self.start_request()

    def start_request(self) -> None:
        self._reading, self._writing = _Allowance(self._seconds), _Allowance(self._seconds)

    def recv(self, size: int) -> bytes:
        data = self._within(self._reading, self.connection.recv, size)
        self._reading.count(len(data))
        return data

    def send(self, data: bytes) -> int:
        self.sendall(data)
        return len(data)

    def sendall(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            sent = self._within(self._writing, self.connection.send, rest[:STEP_BYTES])
            self._writing.count(sent)
            rest = rest[sent:]

    def settimeout(self, _: float | None) -> None:
        """Ignored, because the allowance decides how long to wait."""

    setblocking = settimeout

    def __getattr__(self, name: str) -> Any:
        return getattr(self.connection, name)

    def _within(self, allowance: _Allowance, transfer: Callable[[A], R], argument: A) -> R:
        try:
            return transfer(argument)
        except _NOT_READY:
            if allowance.seconds <= 0:
                raise _too_slow() from None
        started = time.monotonic()
        self.connection.settimeout(allowance.seconds)
        try:
            return transfer(argument)
        except TimeoutError:
            raise _too_slow() from None
        finally:
            allowance.seconds -= time.monotonic() - started
            self.connection.setblocking(False)


def _too_slow() -> TimeoutError:
    # With this number gunicorn closes the connection, and does not log a fault of the server.
    return TimeoutError(errno.ENOTCONN, "The client is too slow")
