"""Close a month: write down its charges, and never change them again."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

import msgspec
from sqlalchemy.orm import Session

from app.billing.months import following, moment, month_of
from app.billing.statements import rows
from app.billing.statements.ledger import Ledger
from app.billing.statements.period import BillingPeriod
from app.billing.statements.reading import read_statement
from app.billing.statements.reply import Statement
from app.billing.statements.totals import Totals
from app.catalogs.versions.cache import Catalogs
from app.errors import StatementConflictError
from app.intake.option_fields import rfc3339
from app.settings import Limits
from app.store import accounts
from app.store.database import clock


def close(catalogs: Catalogs, period: BillingPeriod, limits: Limits, caller: str) -> bytes:
    """Return the closed statement. Reports for the account wait until the commit, and then count as late."""
    with catalogs.database.locked(f"account {period.account}") as session:
        (account,) = accounts.lock(session, [period.account])
        period = BillingPeriod.of(account, period.month)
        if not period.is_closed:
            now = clock(session)
            _require_over(period, now)
            _require_earlier_closed(session, catalogs, period)
            statement = _bill(session, catalogs, period, limits)
            statement.status, statement.closed_at, statement.closed_by = "closed", now, caller
            rows.add_statement(session, period, body := msgspec.json.encode(statement))
            return body
    return read_statement(catalogs, period, limits)


def _require_over(period: BillingPeriod, now: datetime) -> None:
    if now < (end := moment(period.bounds[1])):
        raise StatementConflictError(f"{period.month} is not over; close it from {rfc3339(end)} on")


def _require_earlier_closed(session: Session, catalogs: Catalogs, period: BillingPeriod) -> None:
    if period.closed_through:
        month = following(period.closed_through)
    elif (start := rows.earliest_unsettled_start(session, period.account)) is not None:
        month = month_of(start, period.zone)
    else:
        return
    while month < period.month:
        ledger = Ledger(catalogs, replace(period, month=month), lambda: nullcontext(session))
        if next(ledger.pods(), None) or ledger.unpriced:
            raise StatementConflictError(f"{month} has charges and is still open; close it first")
        month = following(month)


def _bill(session: Session, catalogs: Catalogs, period: BillingPeriod, limits: Limits) -> Statement:
    ledger, totals = Ledger(catalogs, period, lambda: nullcontext(session)), Totals(period, limits)
    for page in ledger.pages():
        ledger.require_all_priced()
        for pod, charges in page:
            totals.add(pod, charges)
        ledger.billed.add(session, period.month, page)
        rows.mark_billed(session, page, period.bounds[1])
    return totals.statement([])
