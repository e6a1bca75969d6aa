"""Read and close statements, and list the pods behind their lines."""

from collections.abc import Iterator, Sequence
from itertools import islice

import msgspec
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from app.billing.accounts.rows import account_names, find_account, period_of
from app.billing.ledger.refreshing import bring_up_to_date, stale_accounts
from app.billing.ledger.rows import ChargedPod, charged_page, charged_pods, labels_of
from app.billing.months import BillingPeriod, moment
from app.billing.statements import totals
from app.billing.statements.options import PodSelection, check_month
from app.billing.statements.reply import (
    Statement,
    StatementPage,
    StatementPod,
    StatementPodPage,
    StatementSummary,
    shown_charge,
)
from app.billing.statements.sums import LISTED, LineKey, Sums, held_pods, read_sums
from app.catalogs.money import PLACES, rounded
from app.catalogs.versions.cache import Catalogs
from app.errors import StatementConflictError
from app.intake.options import rfc3339
from app.settings import Limits
from app.store import accounts
from app.store.database import clock
from app.store.models import AccountRow, ChargeRow, PodRow, StatementRow


def current_period(catalogs: Catalogs, limits: Limits, account: str, month: str) -> BillingPeriod:
    """Once this returns, the month's stored charges follow the latest prices and terms."""
    check_month(month)
    with catalogs.database.session() as session:
        period = period_of(find_account(session, account), month)
    if not period.is_closed:
        bring_up_to_date(catalogs, limits, [account])
    return period


def read_statement(
    catalogs: Catalogs, limits: Limits, account: str, month: str, label: str | None = None
) -> bytes:
    current_period(catalogs, limits, account, month)
    with catalogs.database.snapshot() as session:
        period = period_of(find_account(session, account), month)
        row = session.get(StatementRow, (account, month))
        body = row.body if row else msgspec.json.encode(_statement(session, catalogs, period))
    return _by_label(catalogs, limits, period, label, body) if label else body


def _statement(session: Session, catalogs: Catalogs, period: BillingPeriod) -> Statement:
    if period.is_closed:  # with a later month, so it is empty
        return totals.statement(catalogs, period, Sums(), [], [])
    catalogs.catch_up(session)
    sums = read_sums(session, [period], in_lines=True)[period.account]
    adjustments = list(islice(totals.adjustments(_corrected_pods(session, period)), LISTED))
    held = held_pods(session, period) if sums.held else []
    return totals.statement(catalogs, period, sums, adjustments, held)


def _corrected_pods(session: Session, period: BillingPeriod) -> Iterator[ChargedPod]:
    cursor = "" if period.takes_adjustments else None
    while cursor is not None:
        page, cursor = charged_page(session, period, cursor, only_corrected=True)
        yield from page


def _by_label(catalogs: Catalogs, limits: Limits, period: BillingPeriod, label: str, body: bytes) -> bytes:
    """No sums are stored by label, so this reads every pod."""
    sums = Sums()
    for pod, charges in charged_pods(catalogs.database, period):
        value = labels_of(pod.labels).get(label)
        key: LineKey = (("label", label),) if value is None else (("label", label), ("value", value))
        for charge in charges:
            (sums.corrected if charge.corrects else sums.seconds[key])[charge.price] += charge.seconds
        sums.pods[key] += not charges[0].corrects
        if len(sums.seconds) > limits.max_statement_lines:
            cure = "choose a label with fewer values, or use the export"
            raise limits.exceeded("max_statement_lines", "The number of lines", cure, "label")
    changed = {"label": label, "lines": totals.lines(period, sums)}
    if not period.is_closed:  # reports may have come meanwhile, and the lines have to add up
        draft = totals.summary(catalogs, period, sums)
        changed["adjustmentTotal"] = rounded(totals.amount_of(sums.corrected), PLACES)
        changed |= {"subtotal": draft.subtotal, "tax": draft.tax, "total": draft.total}
    return msgspec.json.encode(msgspec.json.decode(body) | changed)


def list_statements(
    catalogs: Catalogs, limits: Limits, account: str | None, month: str, cursor: str, limit: int
) -> StatementPage:
    """Every account has a statement for every month, though it may be empty."""
    pages = account_names(catalogs.database, account, cursor)
    names = list(islice((name for page in pages for name in page), limit + 1))
    summaries = summarize(catalogs, limits, names[:limit], month)
    return StatementPage(month, summaries, summaries[-1].account if len(names) > limit else None)


def summarize(catalogs: Catalogs, limits: Limits, names: Sequence[str], month: str) -> list[StatementSummary]:
    bring_up_to_date(catalogs, limits, names)
    with catalogs.database.snapshot() as session:
        catalogs.catch_up(session)
        named = select(AccountRow).where(AccountRow.name.in_(names)).order_by(AccountRow.name)
        periods = [period_of(each, month) for each in session.scalars(named)]
        sums = read_sums(session, [each for each in periods if not each.is_closed], in_lines=False)
        bodies = select(StatementRow.body).where(StatementRow.account.in_(names), StatementRow.month == month)
        closed = (msgspec.json.decode(body, type=StatementSummary) for body in session.scalars(bodies))
        by_account = {each.account: each for each in closed}
    return [
        by_account.get(each.account) or totals.summary(catalogs, each, sums.get(each.account) or Sums())
        for each in periods
    ]


def list_pods(catalogs: Catalogs, period: BillingPeriod, selection: PodSelection) -> StatementPodPage:
    pods = list(islice(_selected_pods(catalogs, period, selection), selection.limit + 1))
    page = pods[: selection.limit]
    return StatementPodPage(page, page[-1].uid if len(pods) > selection.limit else None)


def _selected_pods(
    catalogs: Catalogs, period: BillingPeriod, selection: PodSelection
) -> Iterator[StatementPod]:
    filters: list[ColumnElement[bool]] = []
    if selection.namespace:
        filters.append(PodRow.namespace == selection.namespace)
    if selection.name:
        filters.append(PodRow.name.icontains(selection.name, autoescape=True))
    if selection.warning:
        filters.append(PodRow.warnings.contains(selection.warning))
    pods = charged_pods(catalogs.database, period, selection.cursor, selection.adjustments, filters)
    for pod, charges in pods:
        if selection.label and labels_of(pod.labels).get(selection.label) != selection.value:
            continue
        chosen = [
            each
            for each in charges
            if bool(each.corrects) == selection.adjustments and selection.sku in (None, each.price.sku)
        ]
        if chosen:
            amount = rounded(sum(each.amount for each in chosen), PLACES)
            shown = [shown_charge(each, period.currency) for each in chosen]
            yield StatementPod(pod.uid, pod.namespace, pod.name, amount, shown)


def close(catalogs: Catalogs, limits: Limits, name: str, month: str, caller: str) -> bytes:
    """Return the closed statement. Its charges are stored already, so the account is locked only briefly."""
    while not current_period(catalogs, limits, name, month).is_closed:
        with catalogs.database.locked(f"account {name}") as session:
            (account,) = accounts.lock(session, [name])
            period = period_of(account, month)
            if not period.is_closed and not stale_accounts(session, catalogs, [name]):
                _require_ready(session, period)
                statement = _statement(session, catalogs, period)
                statement.status, statement.closed_at, statement.closed_by = "closed", clock(session), caller
                body, end = msgspec.json.encode(statement), moment(period.bounds[1])
                session.add(StatementRow(account=name, month=month, ends_at=end, body=body))
                account.closed_through = month
    return read_statement(catalogs, limits, name, month)


def _require_ready(session: Session, period: BillingPeriod) -> None:
    if clock(session) < (end := moment(period.bounds[1])):
        raise StatementConflictError(f"{period.month} is not over; close it from {rfc3339(end)} on")
    is_open = ChargeRow.month > (period.closed_through or "")
    first = select(func.min(ChargeRow.month)).where(ChargeRow.account == period.account, is_open)
    if (month := session.scalar(first)) and month < period.month:
        raise StatementConflictError(f"{month} has charges and is still open; close it first")
    require_none_held(session, period, or_earlier=True)


def require_none_held(session: Session, period: BillingPeriod, or_earlier: bool = False) -> None:
    if held := held_pods(session, period, or_earlier):
        cure = "Publish a catalog version that covers it, or void it"
        raise StatementConflictError(f"{held[0].notice().message}. {cure}")
