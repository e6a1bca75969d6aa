"""Bearer tokens. Only their digests are stored."""

import hashlib
import logging
import os
import re
import secrets
import threading
import time
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Literal, NamedTuple, get_args

from sqlalchemy import select

from app.errors import DatabaseUnavailableError, InvalidInputError, NotFoundError, shown
from app.store.database import Database
from app.store.models import Token

Scope = Literal["preview", "quotes", "plan", "catalogs", "metrics"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
LOCAL_CALLER = "local"  # whoever calls before the first token exists
PUBLIC_CALLER = "(public)"  # not a name that a token can have
MAX_STALE_SECONDS = 0.5

_STALE_SECONDS_IN_OUTAGE = 1.0
_INCLUDE_PREVIEW = frozenset({"quotes", "catalogs"})
_CALLER_NAME = re.compile(r"\w[\w.@-]{0,62}")
_log = logging.getLogger(__name__)


class Grant(NamedTuple):
    caller: str
    scopes: frozenset[str]


class KnownTokens(NamedTuple):
    any_created: bool  # revoked ones count, so that revoking the last token opens nothing
    grants: Mapping[str, Grant]  # by digest


def digest(secret: str) -> str:
    # A secret is 256 random bits, so a fast hash without a salt is enough.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(database: Database, caller: str, scopes: Collection[str]) -> tuple[Token, str]:
    """Return the new token and its secret, which cannot be found again."""
    if not _CALLER_NAME.fullmatch(caller):
        message = f"{shown(caller)} is not a caller's name; use up to 63 letters, digits and . _ @ -"
        raise InvalidInputError.at("name", message)
    secret = f"podplan_{secrets.token_urlsafe(32)}"
    token = Token(
        digest=digest(secret),
        caller=caller,
        scopes=" ".join(scope for scope in SCOPES if scope in scopes),
        created_at=datetime.now(UTC),
    )
    with database.session() as session:
        session.add(token)
    return token, secret


def list_tokens(database: Database) -> list[Token]:
    with database.session() as session:
        return list(session.scalars(select(Token).order_by(Token.id)))


def revoke_token(database: Database, token_id: int) -> Token:
    with database.session() as session:
        token = session.get(Token, token_id)
        if token is None:
            raise NotFoundError(f"No token has the id {token_id}; see `podplan token list`")
        token.revoked_at = token.revoked_at or datetime.now(UTC)
    return token


class TokenCache:
    """One worker's copy of the tokens. In an outage the last copy is used; with none, all are refused."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._watched = False
        self._reset()

    def current(self) -> KnownTokens:
        if time.monotonic() >= self._expires:
            self._refresh()
            if self._watched and not self._watcher:
                self._start_watcher()
        if self._known is None:
            raise DatabaseUnavailableError(
                "This worker has not reached the database since it started, so it cannot check access; "
                "try again"
            )
        return self._known

    def watch(self) -> None:
        """Refresh in the background too, so that an idle worker enters an outage with a true copy."""
        self._watched = True
        # With gunicorn's --preload, workers are forked from this process, which must not be mid-query.
        os.register_at_fork(
            before=lambda: self._lock.acquire(),
            after_in_parent=lambda: self._lock.release(),
            after_in_child=self._reset,
        )
        self._start_watcher()

    def _reset(self) -> None:
        self._known: KnownTokens | None = None
        self._expires = 0.0
        self._lifetime = MAX_STALE_SECONDS
        self._lock = threading.Lock()
        self._watcher: threading.Thread | None = None

    def _start_watcher(self) -> None:
        self._watcher = threading.Thread(target=self._keep_fresh, name="tokens", daemon=True)
        self._watcher.start()

    def _keep_fresh(self) -> None:
        while self._watcher is threading.current_thread():
            try:
                self._refresh()
            except Exception:
                _log.exception("The tokens could not be read")
            time.sleep(self._lifetime / 2)

    def _refresh(self) -> None:
        # Only a worker with no copy yet waits for another thread's query, which may hang.
        if not self._lock.acquire(timeout=2 if self._known is None else 0):
            return
        try:
            self._known = self._read()
            self._lifetime = MAX_STALE_SECONDS
        except DatabaseUnavailableError:
            self._lifetime = _STALE_SECONDS_IN_OUTAGE
        finally:
            self._lock.release()
        self._expires = time.monotonic() + self._lifetime

    def _read(self) -> KnownTokens:
        with self._database.session() as session:
            rows = session.execute(select(Token.digest, Token.caller, Token.scopes, Token.revoked_at)).all()
        grants = {
            row.digest: Grant(row.caller, _granted(row.scopes.split())) for row in rows if not row.revoked_at
        }
        return KnownTokens(bool(rows), grants)


def _granted(scopes: Collection[str]) -> frozenset[str]:
    return frozenset(scopes if _INCLUDE_PREVIEW.isdisjoint(scopes) else [*scopes, "preview"])
