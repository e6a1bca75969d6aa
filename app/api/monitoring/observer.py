"""WSGI middleware that gives each request an id, a log line and its metrics."""

import random
import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from app.api.context import CALLER, PROBLEM_CODE, REQUEST_ID
from app.api.monitoring import logs
from app.api.monitoring.metrics import Metrics

_USABLE_ID = re.compile(r"[\w.:=/+-]{1,128}", re.ASCII)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_LONGEST_PATH = 200


def new_request_id() -> str:
    return random.randbytes(16).hex()


def _printable_path(environ: WSGIEnvironment) -> str:
    """Percent-encode the path again: decoded, it could send control characters to whoever reads the log."""
    return quote(environ.get("PATH_INFO", "")[:_LONGEST_PATH], "/:@+,=", "latin-1", "replace")


class Observer:
    def __init__(self, app: WSGIApplication, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()
        given = environ.get("HTTP_X_REQUEST_ID")
        environ[REQUEST_ID] = given if given and _USABLE_ID.fullmatch(given) else new_request_id()

        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            headers += (("X-Request-Id", environ[REQUEST_ID]), ("X-Content-Type-Options", "nosniff"))
            self._record(environ, int(status[:3]), time.perf_counter() - started)
            return start_response(status, headers, exc_info)

        return self._app(environ, start)

    def _record(self, environ: WSGIEnvironment, status: int, seconds: float) -> None:
        # Labels come from fixed sets, so that no caller can multiply the series.
        method = environ["REQUEST_METHOD"] if environ["REQUEST_METHOD"] in _METHODS else "other"
        code = environ.get(PROBLEM_CODE)
        rule = getattr(environ.get("werkzeug.request"), "url_rule", None)
        self._metrics.count((rule.rule if rule else "unmatched", method, status, code or ""), seconds)
        logs.write(
            logs.RequestLine(
                time=datetime.now(UTC),
                level="error" if status >= 500 else "info",
                message="request",
                request_id=environ[REQUEST_ID],
                method=method,
                path=_printable_path(environ),
                status=status,
                duration_ms=int(seconds * 1e6) / 1000,
                client=environ.get("REMOTE_ADDR"),
                caller=environ.get(CALLER),
                code=code,
            )
        )
