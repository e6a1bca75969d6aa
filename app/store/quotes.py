"""Queries on recorded quotes. Those that serve a caller never reach another caller's rows."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import bindparam, func, insert, select, tuple_
from sqlalchemy.orm import Session, undefer

from app.store.models import QuoteRow

# Recording runs these under a lock. Building a statement takes longer than running it.
_INSERT = insert(QuoteRow)
_BY_KEY = select(QuoteRow.id, QuoteRow.request_digest, QuoteRow.body).where(
    QuoteRow.caller == bindparam("caller"), QuoteRow.idempotency_key == bindparam("key")
)


@dataclass(frozen=True, slots=True)
class Selection:
    caller: str
    since: datetime | None = None
    until: datetime | None = None  # exclusive
    reference: str | None = None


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


def by_id(session: Session, caller: str, quote_id: str) -> QuoteRow | None:
    query = select(QuoteRow).where(QuoteRow.caller == caller, QuoteRow.id == quote_id)
    return session.scalar(query.options(undefer(QuoteRow.body)))


def page(session: Session, selection: Selection, after: QuoteRow | None, size: int) -> Sequence[QuoteRow]:
    """The next quotes in the order that they were recorded, without their bodies."""
    query = select(QuoteRow).where(QuoteRow.caller == selection.caller)
    if selection.since:
        query = query.where(QuoteRow.recorded_at >= selection.since)
    if selection.until:
        query = query.where(QuoteRow.recorded_at < selection.until)
    if selection.reference is not None:
        query = query.where(QuoteRow.reference == selection.reference)
    if after:
        query = query.where(tuple_(QuoteRow.recorded_at, QuoteRow.id) > (after.recorded_at, after.id))
    return session.scalars(query.order_by(QuoteRow.recorded_at, QuoteRow.id).limit(size)).all()


def leading_bodies(session: Session, quotes: Sequence[QuoteRow], most_bytes: int) -> dict[str, bytes]:
    """By id, the body of the first quote, and those of as many of the next as fit in `most_bytes`."""
    ids = [quote.id for quote in quotes]
    lengths = select(QuoteRow.id, func.length(QuoteRow.body)).where(QuoteRow.id.in_(ids))
    sizes = dict(session.execute(lengths).all())
    count = bisect_right(list(accumulate(sizes[each] for each in ids)), most_bytes)
    query = select(QuoteRow.id, QuoteRow.body).where(QuoteRow.id.in_(ids[: count or 1]))
    return {row.id: row.body for row in session.execute(query)}


def count_priced_between(session: Session, catalog: str, start: datetime, end: datetime | None) -> int:
    """How many quotes, of any caller, used the catalog's prices for a moment in this time."""
    query = select(func.count()).where(QuoteRow.catalog == catalog, QuoteRow.priced_until > start)
    return session.execute(query.where(QuoteRow.priced_from < end) if end else query).scalar_one()
