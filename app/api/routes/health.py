"""Probes and metrics."""

from flask import Blueprint, Response
from msgspec import Struct

from app.api.bodies import json_reply
from app.api.context import services
from app.api.operations import operation
from app.errors import DatabaseUnavailableError

blueprint = Blueprint("health", __name__)
_OK = {"status": "ok"}


class Health(Struct):
    status: str


@blueprint.get("/healthz")
@operation(summary="Liveness", scope=None, reply=Health, reply_example=_OK)
def liveness() -> Response:
    """Answers while the process serves requests, whatever the state of the database."""
    return json_reply(_OK)


@blueprint.get("/readyz")
@operation(
    summary="Readiness",
    scope=None,
    reply=Health,
    reply_example=_OK,
    problems=[DatabaseUnavailableError],
)
def readiness() -> Response:
    """Answers 200 while the database is reachable."""
    services().readiness.check()
    return json_reply(_OK)


@blueprint.get("/metrics")
@operation(summary="Prometheus metrics", scope="metrics", ignores_query=True, produces=["text/plain"])
def metrics() -> Response:
    """Request counts and durations, summed over this server's workers, and the number of held pods."""
    text = services().metrics.exposition(services().held.latest())
    return Response(text, content_type="text/plain; version=0.0.4; charset=utf-8")
