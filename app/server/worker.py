"""Gunicorn's threaded worker, with problem documents in place of its HTML error pages."""

import logging
import socket
from contextlib import suppress
from http import HTTPStatus

import msgspec
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine, ParseException
from gunicorn.workers.gthread import ThreadWorker

from app.api.observer import new_request_id
from app.api.problems import MEDIA_TYPE, internal_error
from app.errors import MalformedRequestError, ProblemError, TooLargeError

_log = logging.getLogger(__name__)


class Worker(ThreadWorker):  # type: ignore[misc]
    def handle_error(self, req: object, client: socket.socket, addr: object, exc: Exception) -> None:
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
