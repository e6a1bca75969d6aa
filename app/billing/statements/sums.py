"""What statements are made of, read from the stored sums in time that does not grow with the pods."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, and_, func, or_, select
from sqlalchemy.orm import Session

from app.billing.ledger.charges import Price
from app.billing.ledger.ledger import CORRECTIONS_DAY
from app.billing.ledger.rows import Prices
from app.billing.months import BillingPeriod
from app.billing.usage.options import HeldPod
from app.billing.usage.rows import IS_HELD, IS_RUNNING
from app.store.database import clock
from app.store.models import DailyUsageRow, PodRow, StatementCountRow

LISTED = 1000  # adjustments or held pods on a statement
SILENT_SECONDS = 3600  # four times the interval at which the collector reports a running pod
_MONTH_SECONDS = 31 * 86400

LineKey = tuple[tuple[str, str], ...]  # the query that selects the line's pods


@dataclass(slots=True)
class Sums:
    """Seconds are summed for each price, so nothing is rounded on the way."""

    seconds: defaultdict[LineKey, Counter[Price]] = field(default_factory=lambda: defaultdict(Counter))
    pods: Counter[LineKey] = field(default_factory=Counter)
    corrected: Counter[Price] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)  # of adjustments, and of pods by their warnings
    held: int = 0
    silent: int = 0


def read_sums(session: Session, periods: Sequence[BillingPeriod], in_lines: bool) -> dict[str, Sums]:
    """By account. All the periods are of one month, and open. Totals alone are quicker without lines."""
    sums = {each.account: Sums() for each in periods}
    if not periods:
        return sums
    month, connection, prices = periods[0].month, session.connection(), Prices(session, sums)
    row = DailyUsageRow
    charged = row.account.in_(sums), row.month == month, row.seconds != 0
    if in_lines:
        _add_lines(session, prices, charged, sums)
    else:
        totals = select(row.account, row.price, func.sum(row.seconds)).group_by(row.account, row.price)
        for account, number, seconds in connection.execute(totals.where(*charged)).all():
            sums[account].seconds[()][prices.get(account, number)] = int(seconds)
    counted = StatementCountRow
    counts = select(counted.account, counted.name, counted.count).where(counted.month == month)
    for account, name, count in connection.execute(counts.where(counted.account.in_(sums))):
        sums[account].counts[name] = count
    now, alike = int(clock(session).timestamp()), defaultdict(list)
    for period in periods:
        alike[period.zone, period.takes_adjustments].append(period)
    for group in alike.values():
        pods_by_account = select(PodRow.account, func.count()).group_by(PodRow.account)
        pods_by_account = pods_by_account.where(PodRow.account.in_(each.account for each in group))
        for account, count in connection.execute(pods_by_account.where(_is_held(group[0]))):
            sums[account].held = count
        for account, count in connection.execute(pods_by_account.where(_is_silent(group[0], now))):
            sums[account].silent = count
    return sums


def _add_lines(
    session: Session, prices: Prices, charged: Sequence[ColumnElement[bool]], sums: dict[str, Sums]
) -> None:
    row = DailyUsageRow
    keys = row.account, row.namespace, row.price
    usage = select(*keys, func.min(row.day), func.sum(row.seconds), func.sum(row.pods)).group_by(*keys)
    for account, namespace, number, day, seconds, pods in session.connection().execute(usage.where(*charged)):
        own, price = sums[account], prices.get(account, number)
        if day == CORRECTIONS_DAY:  # these have no namespace, so they are grouped apart
            own.corrected[price] += int(seconds)
        else:
            own.seconds[key := (("namespace", namespace), ("sku", price.sku))][price] += int(seconds)
            own.pods[key] += int(pods)


def held_pods(session: Session, period: BillingPeriod, or_earlier: bool = False) -> list[HeldPod]:
    columns: list[Any] = [PodRow.uid, PodRow.account, PodRow.namespace, PodRow.name, PodRow.held_reason]
    query = select(*columns).where(PodRow.account == period.account, _is_held(period, or_earlier))
    return [HeldPod(*row) for row in session.execute(query.order_by(PodRow.uid).limit(LISTED))]


def _is_held(period: BillingPeriod, or_earlier: bool = False) -> ColumnElement[bool]:
    """Time in closed months is billed in the first open one."""
    start, end = period.bounds
    begins_by_then = and_(IS_HELD, PodRow.held_from < end)
    if or_earlier or period.takes_adjustments:
        return begins_by_then
    return and_(begins_by_then, or_(PodRow.held_until > start, PodRow.held_from >= start))


def _is_silent(period: BillingPeriod, now: int) -> ColumnElement[bool]:
    """It may have run on in this month. One that was last seen before the previous month is given up."""
    start, end = period.bounds
    last_seen = PodRow.last_seen_at
    return and_(IS_RUNNING, last_seen >= start - _MONTH_SECONDS, last_seen < min(end, now - SILENT_SECONDS))
