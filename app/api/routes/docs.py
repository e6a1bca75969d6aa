"""The OpenAPI document, and a browser for it that needs no network."""

from functools import lru_cache
from pathlib import Path

import flask_swagger_ui
import msgspec
from flask import Blueprint, Flask, Response, current_app, redirect, request, send_from_directory
from werkzeug import Response as WerkzeugResponse

from app.api.bodies import json_reply
from app.api.openapi import describe

blueprint = Blueprint("docs", __name__)

_OURS = Path(__file__).parents[1] / "browser"
_SWAGGER_UI = Path(flask_swagger_ui.__file__).with_name("dist")
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


@blueprint.get("/openapi.json")
def document() -> Response:
    return json_reply(_encoded(current_app._get_current_object(), request.script_root))  # type: ignore[attr-defined]


@blueprint.get("/docs")
def page() -> Response:
    reply = send_from_directory(_OURS, "index.html")
    reply.headers["Content-Security-Policy"] = _POLICY
    return reply


@blueprint.get("/docs/")
def page_with_slash() -> WerkzeugResponse:
    return redirect("../docs")


@blueprint.get("/docs/<any('start.js', 'swagger-ui-bundle.js', 'swagger-ui.css'):name>")
def asset(name: str) -> Response:
    return send_from_directory(_OURS if name == "start.js" else _SWAGGER_UI, name)


@lru_cache(maxsize=1)
def _encoded(app: Flask, prefix: str) -> bytes:
    return msgspec.json.encode(describe(app, prefix))
