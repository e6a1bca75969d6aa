"""Queries on recorded quotes. Those that serve a caller never reach another caller's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, func, select, tuple_
from sqlalchemy.orm import Session, undefer

from app.store.models import QuoteRow


@dataclass(frozen=True, slots=True)
class Selection:
    caller: str
    since: datetime | None = None
    until: datetime | None = None  # exclusive
    reference: str | None = None


def by_key(session: Session, caller: str, key: str) -> QuoteRow | None:
    return _one(session, caller, QuoteRow.idempotency_key == key)


def by_id(session: Session, caller: str, quote_id: str) -> QuoteRow | None:
    return _one(session, caller, QuoteRow.id == quote_id)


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


def bodies(session: Session, quotes: Sequence[QuoteRow]) -> dict[str, bytes]:
    query = select(QuoteRow.id, QuoteRow.body).where(QuoteRow.id.in_([quote.id for quote in quotes]))
    return {row.id: row.body for row in session.execute(query)}


def count_priced_between(session: Session, catalog: str, start: datetime, end: datetime | None) -> int:
    """How many quotes, of any caller, used the catalog's prices for a moment in this time."""
    query = select(func.count()).where(QuoteRow.catalog == catalog, QuoteRow.priced_until > start)
    return session.execute(query.where(QuoteRow.priced_from < end) if end else query).scalar_one()


def _one(session: Session, caller: str, condition: ColumnElement[bool]) -> QuoteRow | None:
    query = select(QuoteRow).options(undefer(QuoteRow.body)).where(QuoteRow.caller == caller, condition)
    return session.scalar(query)
