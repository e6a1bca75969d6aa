"""Turn every failure into an RFC 9457 problem document."""

import errno
import logging
from functools import partial

import msgspec
from flask import Response, current_app, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from app.api.bodies import discard_rest
from app.api.context import PROBLEM_CODE, REQUEST_ID
from app.api.plan_process import PlanCrashError
from app.errors import (
    BusyError,
    DiskFullError,
    InternalError,
    MalformedRequestError,
    MethodNotAllowedError,
    NotFoundError,
    ProblemError,
    shown,
    suggestion,
)

MEDIA_TYPE = "application/problem+json"
_RETRY_AFTER_SECONDS = 5
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_log = logging.getLogger(__name__)


def problem_reply(error: Exception) -> Response:
    problem = _as_problem(error)
    request.environ[PROBLEM_CODE] = problem.code
    reply = Response(msgspec.json.encode(problem.document()), problem.status, content_type=MEDIA_TYPE)
    if problem.status == 401:
        reply.headers["WWW-Authenticate"] = 'Bearer realm="podplan"'
    elif problem.status == 503:
        reply.headers["Retry-After"] = str(_RETRY_AFTER_SECONDS)
    elif isinstance(error, MethodNotAllowed):
        reply.headers["Allow"] = _allowed(error)
    reply.call_on_close(partial(discard_rest, request.environ))
    return reply


def _as_problem(error: Exception) -> ProblemError:
    if isinstance(error, ProblemError):
        return error
    if isinstance(error, NotFound):
        routes = sorted({rule.rule for rule in current_app.url_map.iter_rules() if not rule.arguments})
        return NotFoundError(f"Nothing is at {shown(request.path)}; {suggestion(request.path, routes)}")
    if isinstance(error, MethodNotAllowed):
        return MethodNotAllowedError(
            f"This route does not take {shown(request.method)}; use {_allowed(error)}"
        )
    if isinstance(error, HTTPException) and error.code and error.code < 500:
        return MalformedRequestError(error.description or error.name)
    request_id = request.environ[REQUEST_ID]
    # Unlike other exceptions' text, a crashed plan's is known to quote no input.
    message = f"The plan failed: {error}" if isinstance(error, PlanCrashError) else "The request failed"
    _log.error(message, exc_info=error, extra={"request_id": request_id})
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return DiskFullError("The server has no disk space for this request; try again once some is freed")
    if isinstance(error, MemoryError):
        return BusyError("The server has no memory for this request; try again, or send less at a time")
    return internal_error(request_id)


def internal_error(request_id: str) -> InternalError:
    return InternalError(f"The fault is in the service; report it with the request id {request_id}")


def _allowed(error: MethodNotAllowed) -> str:
    return ", ".join(sorted(error.valid_methods or ()))
