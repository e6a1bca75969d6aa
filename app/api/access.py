"""Who may call what."""

from functools import lru_cache
from ipaddress import IPv6Address, ip_address
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from app.api.context import ACCOUNT, SCOPE, Services
from app.errors import ForbiddenError, UnauthorizedError
from app.settings import Settings
from app.store.tokens import LOCAL_CALLER, PUBLIC_CALLER, Grant, KnownTokens, Scope, digest

# The starts of the keys that proxies, tunnels and meshes add to the WSGI environment.
_PROXY_MARKS = (
    "HTTP_FORWARDED",
    "HTTP_VIA",
    "HTTP_X_FORWARDED_",
    "HTTP_X_ORIGINAL_",
    "HTTP_X_REAL_IP",
    "HTTP_X_CLIENT_IP",
    "HTTP_X_ENVOY_",
    "HTTP_CF_",
    "HTTP_TAILSCALE_",
    "HTTP_TRUE_CLIENT_IP",
    "PROXY_PROTOCOL",
)
_BILLING_SCOPES = ("usage", "finance", "billing")


def refuse_other_origins(environ: WSGIEnvironment, services: Services) -> None:
    """Until a token exists, any page in the operator's browser would pass for a local caller."""
    if _is_from_other_origin(environ, services.settings.cors_origins) and not (
        services.tokens.current("preview").any_created
    ):
        raise ForbiddenError(
            "No token exists yet, so a page of another origin may not call the service; "
            "add its origin to PODPLAN_CORS_ORIGINS"
        )


def _is_from_other_origin(environ: WSGIEnvironment, allowed: tuple[str, ...]) -> bool:
    origin, site = environ.get("HTTP_ORIGIN"), environ.get("HTTP_SEC_FETCH_SITE")
    if site == "same-origin" or "*" in allowed:
        return False
    if origin is None:  # as when a page loads a URL as an image; following a link only shows the reply
        is_link = environ.get("HTTP_SEC_FETCH_DEST") == "document" and environ["REQUEST_METHOD"] == "GET"
        return site not in (None, "none") and not is_link
    own = f"{environ['wsgi.url_scheme']}://{environ.get('HTTP_HOST')}"
    return all(origin.lower() != each.rstrip("/").lower() for each in (own, *allowed))


def admit(environ: WSGIEnvironment, scope: Scope, services: Services) -> str:
    """Return the caller's name, or refuse the request."""
    if scope == "preview" and "HTTP_IDEMPOTENCY_KEY" in environ and environ["REQUEST_METHOD"] == "POST":
        scope = "quotes"  # the key turns a preview into a record
    environ[SCOPE] = scope
    grant = _grant(environ, scope, services.tokens.current(scope), services.settings)
    environ[ACCOUNT] = grant.account
    if environ["REQUEST_METHOD"] in ("GET", "HEAD"):  # the others take a slot once their body has arrived
        services.work_slots.take(environ, scope)
    return grant.caller


def may_read_terms(environ: WSGIEnvironment, services: Services) -> bool:
    """Whether the caller could read every account's terms at GET /accounts. Other routes show no more."""
    tokens = services.tokens.current("preview")  # the webhook has to answer in an outage
    try:
        return _grant(environ, "finance", tokens, services.settings).account is None
    except (UnauthorizedError, ForbiddenError):
        return False


def _grant(environ: WSGIEnvironment, scope: Scope, tokens: KnownTokens, settings: Settings) -> Grant:
    # Another scheme, such as Basic, is meant for a proxy in front of the service.
    scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() == "bearer":
        return _admit_bearer(secret.strip(), scope, tokens)
    if not tokens.any_created:
        return _admit_before_first_token(environ, scope)
    if scope == "preview" and settings.public_previews:
        return Grant(PUBLIC_CALLER)
    raise UnauthorizedError(
        f"This needs a token with the scope {scope}; send it in the header Authorization: Bearer TOKEN"
    )


def _admit_bearer(secret: str, scope: Scope, tokens: KnownTokens) -> Grant:
    grant = tokens.grants.get(digest(secret))
    if grant is None:
        raise UnauthorizedError(f"The token is unknown or revoked; {_token_advice(scope)}")
    if scope not in grant.scopes:
        raise ForbiddenError(f"The token lacks the scope {scope}; {_token_advice(scope)}")
    return grant


def _admit_before_first_token(environ: WSGIEnvironment, scope: Scope) -> Grant:
    if not _is_direct(environ) or (scope in _BILLING_SCOPES and _may_be_relayed(environ)):
        raise UnauthorizedError(
            f"No token exists yet, so only direct callers on localhost are answered; {_token_advice(scope)}"
        )
    if scope == "catalogs":
        raise ForbiddenError(
            "No token exists yet, so catalogs cannot be changed over HTTP; "
            f"use `podplan catalog import`, or {_token_advice(scope)}"
        )
    return Grant(LOCAL_CALLER)


def _token_advice(scope: Scope) -> str:
    return f"make one on the server with `podplan token create NAME --scope {scope}`"


def _is_direct(environ: WSGIEnvironment) -> bool:
    return not _names_a_proxy(tuple(environ)) and _is_loopback(
        environ.get("REMOTE_ADDR", ""), environ.get("HTTP_HOST", "localhost")
    )


@lru_cache(maxsize=64)
def _names_a_proxy(keys: tuple[str, ...]) -> bool:
    return any(key.startswith(_PROXY_MARKS) for key in keys)


def _may_be_relayed(environ: WSGIEnvironment) -> bool:
    """Look for the traces of a proxy that adds no header.

    nginx's plain `proxy_pass` speaks HTTP/1.0. A tunnel or a TCP proxy leaves its own port in the Host, and a
    sidecar connects from a loopback address of its own. Load testers do the like, so previews are spared.
    """
    if environ.get("SERVER_PROTOCOL") == "HTTP/1.0":
        return True
    if environ["REMOTE_ADDR"].removeprefix("::ffff:") not in ("127.0.0.1", "::1"):
        return True
    if "gunicorn.socket" not in environ:  # other servers may take SERVER_PORT from the Host
        return False
    port, host = environ["SERVER_PORT"], environ.get("HTTP_HOST", "")
    usual = "443" if environ["wsgi.url_scheme"] == "https" else "80"
    return not (host.endswith(f":{port}") or (port == usual and ":" not in host.rpartition("]")[2]))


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
