"""Recorded quotes in the database. No query here reaches another caller's."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, func, insert, select, tuple_
from sqlalchemy.orm import Session, undefer

from app.billing.recorded.options import PageReply, PricedWith, QuoteSummary
from app.errors import InvalidInputError, NotFoundError, shown
from app.settings import MIB
from app.store.database import Database
from app.store.models import QuoteRow

_ID = re.compile(r"[0-9a-f-]{36}")
_BATCH = 50
_BATCH_BYTES = MIB
# Recording runs these under a lock. Building a statement takes longer than running it.
_INSERT = insert(QuoteRow)
_BY_KEY = select(QuoteRow.id, QuoteRow.request_digest, QuoteRow.body).where(
    QuoteRow.caller == bindparam("caller"), QuoteRow.idempotency_key == bindparam("key")
)


class Answer(NamedTuple):
    """What a key was answered with."""

    id: str
    request_digest: str
    body: bytes


def add(session: Session, columns: Mapping[str, object]) -> None:
    session.connection().execute(_INSERT, columns)


def by_key(session: Session, caller: str, key: str) -> Answer | None:
    row = session.connection().execute(_BY_KEY, {"caller": caller, "key": key}).first()
    return Answer(*row) if row else None


def read_body(database: Database, caller: str, quote_id: str) -> bytes:
    with database.session() as session:
        return _get(session, caller, quote_id).body


def read_request(database: Database, caller: str, quote_id: str) -> bytes:
    with database.session() as session:
        return _get(session, caller, quote_id).request.encode()


def read_page(database: Database, caller: str, cursor: str | None, limit: int, **filters: Any) -> PageReply:
    """A cursor is the id of the last quote seen."""
    with database.session() as session:
        after = None if cursor is None else _find(session, caller, cursor)
        if cursor is not None and not after:
            raise InvalidInputError.at("cursor", f"{shown(cursor)} is unknown; use nextCursor from a reply")
        rows = session.scalars(_following(caller, after, **filters).limit(limit + 1)).all()
    return PageReply(list(map(_summary, rows[:limit])), rows[limit - 1].id if len(rows) > limit else None)


def _summary(row: QuoteRow) -> QuoteSummary:
    catalog = PricedWith(row.catalog, row.catalog_version)
    return QuoteSummary(
        row.id, row.idempotency_key, row.reference, row.recorded_at, catalog, row.currency, str(row.total)
    )


def read_all(database: Database, caller: str, **filters: Any) -> Iterator[tuple[QuoteRow, bytes]]:
    """All the quotes with their bodies. No connection is held while a slow reader takes one."""
    after = None
    while True:
        with database.session() as session:
            rows = session.scalars(_following(caller, after, **filters).limit(_BATCH)).all()
            bodies = _leading_bodies(session, [row.id for row in rows])
        if not rows:
            return
        after = rows[len(bodies) - 1]
        yield from ((row, bodies.pop(row.id)) for row in rows[: len(bodies)])


def _following(
    caller: str,
    after: QuoteRow | None,
    since: datetime | None = None,
    until: datetime | None = None,
    reference: str | None = None,
) -> Select[QuoteRow]:
    """The next quotes in the order that they were recorded, without their bodies."""
    query = select(QuoteRow).where(QuoteRow.caller == caller)
    if since:
        query = query.where(QuoteRow.recorded_at >= since)
    if until:
        query = query.where(QuoteRow.recorded_at < until)
    if reference is not None:
        query = query.where(QuoteRow.reference == reference)
    if after:
        query = query.where(tuple_(QuoteRow.recorded_at, QuoteRow.id) > (after.recorded_at, after.id))
    return query.order_by(QuoteRow.recorded_at, QuoteRow.id)


def _leading_bodies(session: Session, ids: Sequence[str]) -> dict[str, bytes]:
    """By id, the body of the first quote, and those of as many of the next as fit in a batch."""
    lengths = select(QuoteRow.id, func.length(QuoteRow.body)).where(QuoteRow.id.in_(ids))
    sizes = dict(session.execute(lengths).all())
    count = bisect_right(list(accumulate(sizes[each] for each in ids)), _BATCH_BYTES)
    query = select(QuoteRow.id, QuoteRow.body).where(QuoteRow.id.in_(ids[: count or 1]))
    return {row.id: row.body for row in session.execute(query)}


def _find(session: Session, caller: str, quote_id: str) -> QuoteRow | None:
    query = select(QuoteRow).where(QuoteRow.caller == caller, QuoteRow.id == quote_id)
    return session.scalar(query.options(undefer(QuoteRow.body))) if _ID.fullmatch(quote_id) else None


def _get(session: Session, caller: str, quote_id: str) -> QuoteRow:
    if row := _find(session, caller, quote_id):
        return row
    raise NotFoundError(f"You have recorded no quote {shown(quote_id)}; GET /quotes lists yours")
