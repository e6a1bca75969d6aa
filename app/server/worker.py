"""Gunicorn's threaded worker, changed so that a slow client holds up nobody else."""

import logging
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import msgspec
from gunicorn.http import get_parser
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine, ParseException
from gunicorn.sock import ssl_wrap_socket
from gunicorn.util import close_graceful
from gunicorn.workers.gthread import TConn, ThreadWorker

from app.api.monitoring.observer import new_request_id
from app.api.problems import MEDIA_TYPE, internal_error
from app.errors import MalformedRequestError, ProblemError, TooLargeError
from app.server.paced_socket import PacedSocket
from app.settings import Settings

_log = logging.getLogger(__name__)


class _Connection(TConn):  # type: ignore[misc]
    sock: Any
    initialized: bool
    client_timeout_seconds: int

    def init(self) -> None:
        """Gunicorn calls this before each request, in the request's thread."""
        if self.initialized:
            self.sock.start_request()
            return
        self.initialized = True
        if self.cfg.is_ssl:
            self.sock.settimeout(self.client_timeout_seconds)  # for the handshake as a whole
            self.sock = ssl_wrap_socket(self.sock, self.cfg)
            self.sock.do_handshake()
        self.sock = PacedSocket(self.sock, self.client_timeout_seconds)
        self.parser = get_parser(self.cfg, self.sock, self.client)

    def linger_and_close(self) -> None:
        """Give the client a moment to close first, so that it does not lose the end of the reply."""
        close_graceful(self.sock.connection if isinstance(self.sock, PacedSocket) else self.sock)

    def close(self, graceful: bool = False) -> None:
        super().close()  # never lingers: this runs in the loop that serves all connections


class Worker(ThreadWorker):  # type: ignore[misc]
    client_timeout_seconds = Settings().client_timeout_seconds

    def get_thread_pool(self) -> ThreadPoolExecutor:
        """A thread for each connection that needs one. `app.api.work_slots` bounds the work that they do."""
        return ThreadPoolExecutor(self.cfg.worker_connections)

    def accept(self, listener: socket.socket) -> None:
        with suppress(BlockingIOError, ConnectionAbortedError):
            client, address = listener.accept()
            self.nr_conns += 1
            connection = _Connection(self.cfg, client, address, listener.getsockname())
            connection.client_timeout_seconds = self.client_timeout_seconds
            self.enqueue_req(connection)

    def handle(self, conn: _Connection) -> object:
        if not (stays_open := super().handle(conn)):
            conn.linger_and_close()
        return stays_open

    def handle_error(self, req: object, client: socket.socket, addr: object, exc: Exception) -> None:
        """Reply with a problem document, in place of gunicorn's HTML page."""
        if isinstance(exc, ssl.SSLError):
            _log.warning("TLS failed (%s); the client must use https and trust the certificate", exc.reason)
            return
        request_id = new_request_id()
        problem = self._problem(exc, request_id)
        # Gunicorn's own log line would quote the faulty header, which may hold a token.
        if problem.status < 500:
            _log.warning(problem.detail, extra={"request_id": request_id})
        else:
            _log.error("The request failed", exc_info=exc, extra={"request_id": request_id})
        body = msgspec.json.encode(problem.document())
        head = (
            f"HTTP/1.1 {problem.status} {HTTPStatus(problem.status).phrase}\r\nConnection: close\r\n"
            f"Content-Type: {MEDIA_TYPE}\r\nContent-Length: {len(body)}\r\nX-Request-Id: {request_id}\r\n\r\n"
        )
        with suppress(OSError):
            client.sendall(head.encode() + body)

    def _problem(self, error: Exception, request_id: str) -> ProblemError:
        if isinstance(error, LimitRequestLine):
            limit = self.cfg.limit_request_line
            return TooLargeError(
                f"The URL is past the limit of {limit:,} bytes; put the options in an envelope"
            )
        if isinstance(error, LimitRequestHeaders):
            limit = f"{self.cfg.limit_request_fields} of {self.cfg.limit_request_field_size:,} bytes each"
            return TooLargeError(f"The headers are past the limit of {limit}; send fewer or shorter ones")
        if isinstance(error, ParseException):
            return MalformedRequestError(
                f"This is not valid HTTP/1.1 ({type(error).__name__}); check the URL and the headers"
            )
        return internal_error(request_id)
