"""The console page. Its files hold no data, so they need no token."""

from pathlib import Path

from flask import Blueprint, Response, send_from_directory

blueprint = Blueprint("console", __name__)

_FILES = Path(__file__).parents[2] / "console"
_POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "img-src 'self'",
        "connect-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        # With these two, the browser itself refuses to turn a string into markup.
        "require-trusted-types-for 'script'",
        "trusted-types 'none'",
    ]
)


@blueprint.get("/")
def page() -> Response:
    return asset("index.html")


@blueprint.get("/console/<path:name>")
def asset(name: str) -> Response:
    reply = send_from_directory(_FILES, name)
    reply.headers["Content-Security-Policy"] = _POLICY
    return reply
