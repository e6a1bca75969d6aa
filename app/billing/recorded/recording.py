"""Record a quote once for each idempotency key."""

import re
import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from sqlalchemy.exc import IntegrityError

from app.billing.recorded import rows
from app.billing.recorded.fingerprint import SentRequest, is_fingerprint, same_in_first_schema
from app.catalogs.model import CatalogVersion
from app.catalogs.versions.cache import Catalogs
from app.catalogs.versions.rows import lock_name
from app.errors import IdempotencyConflictError, InvalidInputError, ProblemError, shown
from app.pricing.quote import quoting
from app.pricing.quote.request import Query, QuoteRequest, read_request
from app.settings import Limits, Settings
from app.store.database import clock

_KEY = re.compile(r"[ -~]{1,255}")
_INSTANT = timedelta(microseconds=1)


class Recorded(NamedTuple):
    id: str
    body: bytes
    replayed: bool


def record(
    catalogs: Catalogs, settings: Settings, body: bytes, query: Query, caller: str, key: str
) -> Recorded:
    """Return the quote that the key stands for. By then it is on disk."""
    if not _KEY.fullmatch(key):
        message = f"{shown(key)} is not 1 to 255 printable ASCII characters; use a UUID, for example"
        raise InvalidInputError.at("Idempotency-Key", message)
    try:
        request = read_request(body, query, settings.limits, settings.kind_rules)
    except ProblemError:
        # An earlier release may have recorded what this one refuses.
        with catalogs.database.session() as session:
            earlier = rows.by_key(session, caller, key)
        if earlier and not is_fingerprint(earlier.request_digest):
            raise _conflict(earlier) from None
        if earlier and SentRequest(body, query, settings.limits).matches(earlier.request_digest, None):
            return Recorded(earlier.id, earlier.body, replayed=True)
        raise
    name = request.options.catalog or settings.default_catalog
    sent = SentRequest(body, query, settings.limits)
    try:
        # While this lock is held nobody publishes, so the versions read here are the latest at the commit.
        with catalogs.database.locked(lock_name(name), shared=True) as session:
            catalogs.catch_up(session)
            priced_input = request.priced_input(catalogs.cached(name))
            if not (earlier := rows.by_key(session, caller, key)):
                stored = {"request": priced_input.decode(), "request_digest": sent.fingerprint(priced_input)}
                values = _price(request, catalogs.known(name), clock(session), settings.limits)
                rows.add(session, {"caller": caller, "idempotency_key": key, **stored, **values})
                return Recorded(values["id"], values["body"], replayed=False)
    except IntegrityError:
        with catalogs.database.session() as session:
            if not (earlier := rows.by_key(session, caller, key)):  # else a concurrent retry was first
                raise
    if is_fingerprint(earlier.request_digest):
        is_same = sent.matches(earlier.request_digest, priced_input)
    else:
        stored_input = rows.read_request(catalogs.database, caller, earlier.id)
        is_same = same_in_first_schema(stored_input, priced_input)
    if not is_same:
        raise _conflict(earlier)
    return Recorded(earlier.id, earlier.body, replayed=True)


def _conflict(earlier: rows.Answer) -> IdempotencyConflictError:
    return IdempotencyConflictError.at(
        "Idempotency-Key",
        f"this key recorded the quote {earlier.id}, for another request; repeat that, or use a new key",
    )


def _price(
    request: QuoteRequest, history: Sequence[CatalogVersion], now: datetime, limits: Limits
) -> dict[str, Any]:
    quote = quoting.quote(request, history, now, limits)
    quote.id = str(uuid.uuid4())
    options = request.options
    start = options.at or options.start or now
    return {
        "id": quote.id,
        "reference": options.reference,
        "recorded_at": now,
        "catalog": quote.catalog.name,
        "catalog_version": quote.catalog.version,
        "priced_from": start,
        "priced_until": options.end if options.end and not options.at else start + _INSTANT,
        "currency": quote.currency,
        "total": Decimal(quote.total),
        "body": msgspec.json.encode(quote),
    }
