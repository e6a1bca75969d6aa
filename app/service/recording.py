"""Record a quote once for each idempotency key."""

import hashlib
import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

import msgspec
from sqlalchemy.exc import IntegrityError

from app.errors import BusyError, IdempotencyConflictError, InvalidInputError, shown
from app.pricing.catalog import CatalogVersion
from app.service import quoting
from app.service.catalogs import Catalogs
from app.service.quote_requests import QuoteRequest
from app.settings import Settings
from app.store import quotes
from app.store.catalogs import latest_number, lock_name
from app.store.database import clock
from app.store.models import QuoteRow

_KEY = re.compile(r"[ -~]{1,255}")
_ATTEMPTS = 10
_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Recorded:
    id: str
    body: bytes
    replayed: bool


def record(catalogs: Catalogs, settings: Settings, request: QuoteRequest, caller: str, key: str) -> Recorded:
    """Return the quote that the key stands for. By then it is on disk.

    Pricing takes no lock. If a version is published or the key is taken meanwhile, it starts again.
    """
    if not _KEY.fullmatch(key):
        message = f"{shown(key)} is not 1 to 255 printable ASCII characters; use a UUID, for example"
        raise InvalidInputError.at("Idempotency-Key", message)
    name = request.options.catalog or settings.default_catalog
    priced_input = request.priced_input()
    digest = hashlib.sha256(priced_input).hexdigest()
    for _ in range(_ATTEMPTS):
        with catalogs.database.session() as session:
            if earlier := quotes.by_key(session, caller, key):
                return _replay(earlier, digest)
            catalogs.catch_up(session)
            history = catalogs.history(name)
            now = clock(session)  # read last, so that it is later than every publication in the history
        row = _price(request, history, now, settings)
        row.caller, row.idempotency_key = caller, key
        row.request, row.request_digest = priced_input.decode(), digest
        if _insert(catalogs, row, max(version.number for version in history)):
            return Recorded(row.id, row.body, replayed=False)
    raise BusyError(f"The catalog {name} keeps changing; send the request again, with the same key")


def _replay(earlier: QuoteRow, digest: str) -> Recorded:
    if earlier.request_digest != digest:
        raise IdempotencyConflictError.at(
            "Idempotency-Key",
            f"this key recorded the quote {earlier.id}, for another request; repeat that, or use a new key",
        )
    return Recorded(earlier.id, earlier.body, replayed=True)


def _price(
    request: QuoteRequest, history: Sequence[CatalogVersion], now: datetime, settings: Settings
) -> QuoteRow:
    quote = quoting.quote(request, history, now, settings.limits)
    quote.id = str(uuid.uuid4())
    options = request.options
    start = options.at or options.start or now
    return QuoteRow(
        id=quote.id,
        reference=options.reference,
        catalog=quote.catalog.name,
        catalog_version=quote.catalog.version,
        priced_from=start,
        priced_until=options.end if options.end and not options.at else start + _INSTANT,
        currency=quote.currency,
        total=Decimal(quote.total),
        body=msgspec.json.encode(quote),
    )


def _insert(catalogs: Catalogs, row: QuoteRow, latest_seen: int) -> bool:
    # IntegrityError: a concurrent retry has recorded the key first.
    with suppress(IntegrityError):
        with catalogs.database.locked(lock_name(row.catalog), shared=True) as session:
            if latest_number(session, row.catalog) != latest_seen:
                return False
            row.recorded_at = clock(session)
            session.add(row)
        return True
    return False
