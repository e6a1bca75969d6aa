"""Who may call what."""

from functools import lru_cache
from ipaddress import IPv6Address, ip_address
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from app.api.context import SCOPE, Services
from app.errors import ForbiddenError, UnauthorizedError
from app.store.tokens import LOCAL_CALLER, PUBLIC_CALLER, KnownTokens, Scope, digest

_PROXY_HEADERS = frozenset(
    {
        "HTTP_FORWARDED",
        "HTTP_VIA",
        "HTTP_X_FORWARDED_FOR",
        "HTTP_X_FORWARDED_HOST",
        "HTTP_X_FORWARDED_PORT",
        "HTTP_X_FORWARDED_PROTO",
        "HTTP_X_FORWARDED_SERVER",
        "HTTP_X_REAL_IP",
        "HTTP_X_ENVOY_EXTERNAL_ADDRESS",
        "HTTP_CF_CONNECTING_IP",
        "HTTP_TRUE_CLIENT_IP",
        "PROXY_PROTOCOL",
    }
)


def admit(environ: WSGIEnvironment, scope: Scope, services: Services) -> str:
    """Return the caller's name, or refuse the request."""
    if scope == "preview" and "HTTP_IDEMPOTENCY_KEY" in environ and environ["REQUEST_METHOD"] == "POST":
        scope = "quotes"  # the key turns a preview into a record
    environ[SCOPE] = scope
    caller = _caller(environ, scope, services)
    if environ["REQUEST_METHOD"] in ("GET", "HEAD"):  # the others take a slot once their body has arrived
        services.work_slots.take(environ, scope)
    return caller


def _caller(environ: WSGIEnvironment, scope: Scope, services: Services) -> str:
    tokens = services.tokens.current(scope)
    # Another scheme, such as Basic, is meant for a proxy in front of the service.
    scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() == "bearer":
        return _admit_bearer(secret.strip(), scope, tokens)
    if not tokens.any_created:
        return _admit_before_first_token(environ, scope)
    if scope == "preview" and services.settings.public_previews:
        return PUBLIC_CALLER
    raise UnauthorizedError(
        f"This needs a token with the scope {scope}; send it in the header Authorization: Bearer TOKEN"
    )


def _admit_bearer(secret: str, scope: Scope, tokens: KnownTokens) -> str:
    grant = tokens.grants.get(digest(secret))
    if grant is None:
        raise UnauthorizedError(f"The token is unknown or revoked; {_token_advice(scope)}")
    if scope not in grant.scopes:
        raise ForbiddenError(f"The token lacks the scope {scope}; {_token_advice(scope)}")
    return grant.caller


def _admit_before_first_token(environ: WSGIEnvironment, scope: Scope) -> str:
    direct = environ.keys().isdisjoint(_PROXY_HEADERS)
    if not (direct and _is_loopback(environ.get("REMOTE_ADDR", ""), environ.get("HTTP_HOST", "localhost"))):
        raise UnauthorizedError(
            f"No token exists yet, so only direct callers on localhost are answered; {_token_advice(scope)}"
        )
    if scope == "catalogs":
        raise ForbiddenError(
            "No token exists yet, so catalogs cannot be changed over HTTP; "
            f"use `podplan catalog import`, or {_token_advice(scope)}"
        )
    return LOCAL_CALLER


def _token_advice(scope: Scope) -> str:
    return f"make one on the server with `podplan token create NAME --scope {scope}`"


@lru_cache(maxsize=64)
def _is_loopback(peer: str, host: str) -> bool:
    """Check the Host too: another name there means a proxy, or a web page whose DNS points here."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return _is_loopback_address(peer) and (
            name in ("localhost", "0.0.0.0") or name.endswith(".localhost") or _is_loopback_address(name)
        )
    except ValueError:
        return False


def _is_loopback_address(text: str) -> bool:
    address = ip_address(text)
    mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
    return (mapped or address).is_loopback
