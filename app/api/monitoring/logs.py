"""JSON logs on standard error, one object a line. They hold no body, query or token."""

import logging
import os
import traceback
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from app.errors import ProblemError

_STDERR = 2
_ENCODER = msgspec.json.Encoder()


class RequestLine(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    time: datetime
    level: str
    message: str
    request_id: str
    method: str
    path: str
    status: int
    duration_ms: float
    client: str | None = None
    caller: str | None = None
    code: str | None = None


def write(line: object) -> None:
    """Write a line in one call, so that workers never interleave. A full disk fails no request."""
    with suppress(OSError):
        os.write(_STDERR, _ENCODER.encode(line) + b"\n")


class JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().encode(errors="replace").decode(),
            "logger": record.name,
            "pid": record.process,
        }
        if request_id := getattr(record, "request_id", None):
            line["requestId"] = request_id
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's text may quote the body, so only its type and place are kept.
            line["error"] = type(error).__name__
            if isinstance(error, ProblemError):  # ours, such as the reason why a worker cannot start
                line["detail"] = error.detail
            line["stack"] = [
                f"{frame.filename}:{frame.lineno} in {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
        write(line)


def send_all_to_json() -> None:
    logging.basicConfig(handlers=[JsonHandler()], level=logging.WARNING, force=True)
    logging.getLogger("app").setLevel(logging.INFO)
    logging.captureWarnings(True)
