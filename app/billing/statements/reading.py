"""Read statements, and the pods behind their lines."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from app.billing.months import moment
from app.billing.statements import rows
from app.billing.statements.charges import PodCharge
from app.billing.statements.ledger import ClosedMeanwhileError, Ledger
from app.billing.statements.options import PodSelection, check_month
from app.billing.statements.period import BillingPeriod, find_account
from app.billing.statements.reply import (
    StatementCharge,
    StatementPage,
    StatementPod,
    StatementPodPage,
    StatementSummary,
)
from app.billing.statements.totals import Totals, amount_of, hourly_price, labels_of
from app.catalogs.money import PLACES, rounded
from app.catalogs.versions.cache import Catalogs
from app.settings import Limits
from app.store import accounts
from app.store.database import Database

_ACCOUNTS_AT_ONCE = 200


def find_period(database: Database, account: str, month: str) -> BillingPeriod:
    check_month(month)
    with database.session() as session:
        return BillingPeriod.of(find_account(session, account), month)


def all_periods(database: Database, month: str, after: str = "") -> Iterator[BillingPeriod]:
    """The month of every account, in the order of their names."""
    while True:
        with database.session() as session:
            page = accounts.page(session, after, _ACCOUNTS_AT_ONCE)
        yield from (BillingPeriod.of(account, month) for account in page)
        if len(page) < _ACCOUNTS_AT_ONCE:
            return
        after = page[-1].name


def read_statement(
    catalogs: Catalogs, period: BillingPeriod, limits: Limits, label: str | None = None
) -> bytes:
    try:
        return _read(catalogs, period, limits, label)
    except ClosedMeanwhileError:
        return _read(catalogs, find_period(catalogs.database, period.account, period.month), limits, label)


def _read(catalogs: Catalogs, period: BillingPeriod, limits: Limits, label: str | None) -> bytes:
    with catalogs.database.session() as session:
        closed = rows.closed_body(session, period)
    if closed and not label:
        return closed
    if closed and not period.is_closed:
        raise ClosedMeanwhileError("The month was closed meanwhile; ask again")
    ledger, totals = Ledger(catalogs, period), Totals(period, limits, label)
    for pod, charges in ledger.pods():
        totals.add(pod, charges)
    statement = totals.statement(ledger.unpriced)
    if closed:  # only the lines depend on the label
        return msgspec.json.encode(msgspec.json.decode(closed) | {"label": label, "lines": statement.lines})
    return msgspec.json.encode(statement)


def list_statements(catalogs: Catalogs, limits: Limits, month: str, cursor: str, limit: int) -> StatementPage:
    """Every account has a statement for every month, though it may be empty."""
    periods = list(islice(all_periods(catalogs.database, month, cursor), limit + 1))
    summaries = [
        msgspec.json.decode(read_statement(catalogs, period, limits), type=StatementSummary)
        for period in periods[:limit]
    ]
    return StatementPage(month, summaries, summaries[-1].account if len(periods) > limit else None)


def list_pods(catalogs: Catalogs, period: BillingPeriod, selection: PodSelection) -> StatementPodPage:
    pods = list(islice(_selected_pods(Ledger(catalogs, period), selection), selection.limit + 1))
    page = pods[: selection.limit]
    return StatementPodPage(page, page[-1].uid if len(pods) > selection.limit else None)


def _selected_pods(ledger: Ledger, selection: PodSelection) -> Iterator[StatementPod]:
    period = ledger.period
    for pod, charges in ledger.pods(selection.cursor):
        has_value = not selection.label or labels_of(pod.labels).get(selection.label) == selection.value
        if not has_value or selection.namespace not in (None, pod.namespace):
            continue
        chosen = [
            each
            for each in charges
            if (each.month != period.month) == selection.adjustments
            and selection.sku in (None, each.price.sku)
        ]
        if chosen:
            amount = rounded(amount_of(chosen), PLACES)
            yield StatementPod(
                pod.uid, pod.namespace, pod.name, amount, [_shown(each, period) for each in chosen]
            )


def _shown(charge: PodCharge, period: BillingPeriod) -> StatementCharge:
    price = charge.price
    return StatementCharge(
        spec=price.spec,
        catalog=price.catalog,
        catalog_version=price.version,
        plan=price.plan,
        hourly_price=hourly_price(price, period.currency),
        start=moment(charge.start),
        end=moment(charge.end),
        seconds=charge.seconds,
        corrects=None if charge.month == period.month else charge.month,
    )
