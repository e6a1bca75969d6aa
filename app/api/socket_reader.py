"""Read a large upload straight from its socket. Gunicorn's reader copies it several times over."""

import socket
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIEnvironment

from gunicorn.http.body import LengthReader

Read = Callable[[int], bytes | memoryview]


def direct_reader(environ: WSGIEnvironment, chunk_size: int) -> Read | None:
    """Return None where that is not possible or not worth it. Each read overwrites the one before."""
    reader: Any = getattr(environ["wsgi.input"], "reader", None)
    connection = environ.get("gunicorn.socket")
    if (
        type(reader) is not LengthReader
        or type(connection) is not socket.socket
        or reader.length < chunk_size
    ):
        return None
    buffer = memoryview(bytearray(chunk_size))

    def read(size: int) -> bytes | memoryview:
        if not (size := min(size, reader.length)):
            return b""
        # The body's first bytes came in with the headers.
        chunk = reader.unreader.take_buffered() or buffer[: connection.recv_into(buffer, size)]
        reader.length -= len(chunk)  # so that gunicorn knows where the next request starts
        return chunk

    return read
