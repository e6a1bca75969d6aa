"""Bearer tokens. Only their digests are stored."""

import hashlib
import math
import re
import secrets
import threading
import time
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Literal, NamedTuple, get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import DatabaseUnavailableError, InvalidInputError, NotFoundError, shown
from app.store.database import Database
from app.store.models import Token
from app.store.refresher import Refresher

Scope = Literal["preview", "quotes", "plan", "catalogs", "metrics", "usage", "finance", "billing"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
LOCAL_CALLER = "local"  # whoever calls before the first token exists
PUBLIC_CALLER = "(public)"  # not a name that a token can have
ACCOUNT_SCOPES: tuple[Scope, ...] = ("preview", "finance")  # those that a token for one account may have
MAX_STALE_SECONDS = 0.5

_WAIT_SECONDS = 0.4
_FIRST_WAIT_SECONDS = 1.5
_WORK_IN_OUTAGE = frozenset({"preview", "plan", "metrics"})
_INCLUDED = {"quotes": ["preview"], "catalogs": ["preview"], "billing": ["usage", "finance"]}
_CALLER_NAME = re.compile(r"\w[\w.@-]{0,62}")


class Grant(NamedTuple):
    caller: str
    scopes: frozenset[str] = frozenset()
    account: str | None = None  # the only one that the caller sees


class KnownTokens(NamedTuple):
    any_created: bool  # revoked ones count, so that revoking the last token opens nothing
    grants: Mapping[str, Grant]  # by digest


def digest(secret: str) -> str:
    # A secret is 256 random bits, so a fast hash without a salt is enough.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(
    database: Database, caller: str, scopes: Collection[str], account: str | None = None
) -> tuple[Token, str]:
    """Return the new token and its secret, which cannot be found again."""
    if not _CALLER_NAME.fullmatch(caller):
        message = f"{shown(caller)} is not a caller's name; use up to 63 letters, digits and . _ @ -"
        raise InvalidInputError.at("name", message)
    if account and (wider := sorted(set(scopes) - set(ACCOUNT_SCOPES))):
        message = f"{wider[0]} reaches beyond one account; give its token only {' or '.join(ACCOUNT_SCOPES)}"
        raise InvalidInputError.at("scope", message)
    secret = f"podplan_{secrets.token_urlsafe(32)}"
    token = Token(
        digest=digest(secret),
        caller=caller,
        scopes=" ".join(scope for scope in SCOPES if scope in scopes),
        created_at=datetime.now(UTC),
        account=account,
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


def needs_database(scope: Scope) -> bool:
    return scope not in _WORK_IN_OUTAGE


class TokenCache:
    """One worker's copy of the tokens."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # So often that an idle worker too enters an outage with a recent copy.
        self.refresher = Refresher(database, self.catch_up, MAX_STALE_SECONDS / 2)
        self._known: KnownTokens | None = None
        self._read_at = -math.inf
        self._storing = threading.Lock()

    def current(self, scope: Scope) -> KnownTokens:
        """In an outage the last copy serves, but only for the scopes that work without the database."""
        is_fresh = self.refresher.refresh(
            MAX_STALE_SECONDS, _WAIT_SECONDS if self._known else _FIRST_WAIT_SECONDS
        )
        if not is_fresh and needs_database(scope):
            # Perhaps only the refresher's connection hangs, and a revoked token could still record.
            with self._database.session() as session:
                self.catch_up(session)
        if self._known is None:
            raise DatabaseUnavailableError(
                "This worker has not reached the database since it started, so it cannot check access; "
                "try again"
            )
        return self._known

    def catch_up(self, session: Session) -> None:
        started = time.monotonic()
        columns = Token.digest, Token.caller, Token.scopes, Token.account, Token.revoked_at
        rows = session.execute(select(*columns)).all()
        grants = {
            row.digest: Grant(row.caller, _granted(row.scopes.split(), row.account), row.account)
            for row in rows
            if not row.revoked_at
        }
        with self._storing:
            if started > self._read_at:  # a delayed read must not bring a revoked token back
                self._known, self._read_at = KnownTokens(bool(rows), grants), started


def _granted(scopes: Collection[str], account: str | None) -> frozenset[str]:
    """Whoever may read an account's bills may also ask what it would pay."""
    own_previews = ["preview"] if account else []
    return frozenset(scopes).union(own_previews, *(_INCLUDED.get(scope, ()) for scope in scopes))
