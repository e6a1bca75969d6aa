"""Stored charges, and their prices."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, delete, select, tuple_
from sqlalchemy.orm import Session

from app.billing.ledger.charges import PodCharge, Price
from app.billing.months import BillingPeriod
from app.store.bulk import follow_indexes, write_rows
from app.store.database import Database
from app.store.models import ChargeRow, PodRow, PriceRow

PAGE = 2000  # pods: few enough for a query of milliseconds, and enough to make its overhead small

IS_CORRECTION: ColumnElement[bool] = ChargeRow.corrects.is_not(None)

_decode_price: Callable[[str], Price] = lru_cache(maxsize=16384)(msgspec.json.Decoder(Price).decode)
_CHARGES = select(
    *(ChargeRow.uid, ChargeRow.account, ChargeRow.month, ChargeRow.price, ChargeRow.starts_at),
    *(ChargeRow.ends_at, ChargeRow.seconds, ChargeRow.corrects, ChargeRow.cause, ChargeRow.corrected_use),
).order_by(ChargeRow.uid, ChargeRow.month, ChargeRow.position)


class ListedPod(NamedTuple):
    """What statements show of a pod."""

    uid: str
    namespace: str
    name: str
    labels: str  # JSON
    workload: str | None
    void_reason: str | None


ChargedPod = tuple[ListedPod, list[PodCharge]]

_LISTED_PODS = select(*(PodRow.__table__.c[name] for name in ListedPod._fields))

labels_of = lru_cache(maxsize=1024)(msgspec.json.Decoder(dict[str, str]).decode)


class Prices:
    """The prices of some accounts. Charges refer to them by number, and none is ever changed."""

    def __init__(self, session: Session, accounts: Collection[str]) -> None:
        self._session = session
        self._prices: defaultdict[str, list[Price]] = defaultdict(list)
        self._numbers: dict[tuple[str, Price], int] = {}
        query = select(PriceRow.account, PriceRow.price).where(PriceRow.account.in_(accounts))
        for account, text in session.connection().execute(query.order_by(PriceRow.account, PriceRow.number)):
            self._remember(account, _decode_price(text))

    def get(self, account: str, number: int) -> Price:
        return self._prices[account][number]

    def number(self, account: str, price: Price) -> int:
        """A new price is stored, for which the account has to be locked."""
        if (account, price) not in self._numbers:
            number, text = self._remember(account, price), msgspec.json.encode(price).decode()
            self._session.add(PriceRow(account=account, number=number, price=text))
        return self._numbers[account, price]

    def _remember(self, account: str, price: Price) -> int:
        number = self._numbers[account, price] = len(self._prices[account])
        self._prices[account].append(price)
        return number


def read_charges(
    session: Session, prices: Prices, uids: Collection[str], month: str | None = None
) -> Mapping[str, list[PodCharge]]:
    """By pod: its charges on the statement of this month, or on all."""
    query = _CHARGES.where(ChargeRow.uid.in_(uids))
    charges = defaultdict(list)
    if uids:
        rows: Any = session.connection().execute(query.where(ChargeRow.month == month) if month else query)
        for uid, account, on, price, *rest in rows:
            charges[uid].append(PodCharge(on, prices.get(account, price), *rest))
    return charges


ChargeKey = tuple[str, str, int]  # the UID, the month and the position


def write_charges(
    session: Session,
    prices: Prices,
    charges: Mapping[ChargeKey, tuple[str, PodCharge]],
    gone: Sequence[ChargeKey],
) -> None:
    """Each charge comes after its account."""
    for first in range(0, len(gone), PAGE):
        keys = gone[first : first + PAGE]
        # SQLite finds no index for a list of tuples.
        of_pods = ChargeRow.uid.in_({uid for uid, *_ in keys})
        chosen = tuple_(ChargeRow.uid, ChargeRow.month, ChargeRow.position).in_(keys)
        session.connection().execute(delete(ChargeRow).where(of_pods, chosen))
    rows = [
        {
            "uid": uid,
            "month": month,
            "position": position,
            "account": account,
            "price": prices.number(account, charge.price),
            "starts_at": charge.start,
            "ends_at": charge.end,
            "seconds": charge.seconds,
            "corrects": charge.corrects,
            "cause": charge.cause,
            "corrected_use": charge.corrected_use,
        }
        for (uid, month, position), (account, charge) in charges.items()
    ]
    write_rows(session, ChargeRow, rows, existing="update")


def charged_page(
    session: Session,
    period: BillingPeriod,
    after: str,
    only_corrected: bool = False,
    filters: Sequence[ColumnElement[bool]] = (),
) -> tuple[list[ChargedPod], str | None]:
    """Of the next pods on a statement, return those that pass the filters, and the UID to go on after."""
    follow_indexes(session)
    row, connection = ChargeRow, session.connection()
    query = select(row.uid).where(row.account == period.account, row.month == period.month, row.uid > after)
    query = query.where(IS_CORRECTION).distinct() if only_corrected else query.where(row.position == 0)
    uids = connection.scalars(query.order_by(row.uid).limit(PAGE)).all()
    listed = connection.execute(_LISTED_PODS.where(PodRow.uid.in_(uids), *filters))
    pods = {each.uid: ListedPod._make(each) for each in listed}
    charges = read_charges(session, Prices(session, [period.account]), pods, period.month)
    return [(pods[uid], charges[uid]) for uid in uids if uid in pods], uids[-1] if len(uids) == PAGE else None


def charged_pods(
    database: Database,
    period: BillingPeriod,
    after: str = "",
    only_corrected: bool = False,
    filters: Sequence[ColumnElement[bool]] = (),
) -> Iterator[ChargedPod]:
    """In the order of their UIDs. Each page has its own transaction, so a slow reader holds no connection."""
    cursor: str | None = after
    while cursor is not None:
        with database.snapshot() as session:
            page, cursor = charged_page(session, period, cursor, only_corrected, filters)
        yield from page
