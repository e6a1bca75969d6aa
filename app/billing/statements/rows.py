"""The queries behind statements. Each reads or writes one page of pods, so none takes long."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import msgspec
from sqlalchemy import false, func, select, update
from sqlalchemy.orm import Session

from app.billing.months import moment
from app.billing.statements.charges import PodCharge, Price
from app.billing.statements.period import BillingPeriod
from app.billing.usage.facts import PodFacts
from app.billing.usage.rows import PODS, read_pods
from app.store.bulk import write_rows
from app.store.models import AccountRow, BilledChargeRow, BilledPriceRow, PodRow, StatementRow

PAGE = 2000

ChargedPod = tuple[PodFacts, list[PodCharge]]

_PRICE = msgspec.json.Decoder(Price)


def unsettled_pods(session: Session, account: str, after: str) -> list[PodFacts]:
    query = PODS.where(PodRow.account == account, PodRow.settled == false(), PodRow.uid > after)
    return read_pods(session, query.order_by(PodRow.uid).limit(PAGE))


def billed_uids(session: Session, period: BillingPeriod, after: str) -> Sequence[str]:
    row = BilledChargeRow
    query = select(row.uid).where(row.account == period.account, row.month == period.month, row.uid > after)
    return session.scalars(query.where(row.position == 0).order_by(row.uid).limit(PAGE)).all()


def earliest_unsettled_start(session: Session, account: str) -> int | None:
    query = select(func.min(PodRow.started_at))
    return session.scalar(query.where(PodRow.account == account, PodRow.settled == false()))


def closed_through(session: Session, account: str) -> str | None:
    return session.scalar(select(AccountRow.closed_through).where(AccountRow.name == account))


def closed_body(session: Session, period: BillingPeriod) -> bytes | None:
    row = session.get(StatementRow, (period.account, period.month))
    return row.body if row else None


def add_statement(session: Session, period: BillingPeriod, body: bytes) -> None:
    ends_at = moment(period.bounds[1])
    session.add(StatementRow(account=period.account, month=period.month, ends_at=ends_at, body=body))
    session.execute(
        update(AccountRow).where(AccountRow.name == period.account).values(closed_through=period.month)
    )


def mark_billed(session: Session, pods: Sequence[ChargedPod], month_end: int) -> None:
    """Note which pods are on the statement that is being closed, and which have nothing more to come."""
    uids = defaultdict(list)
    for pod, charges in pods:
        is_billed, is_settled = pod.billed or bool(charges), not pod.run or pod.run[1] < month_end
        if is_settled or is_billed != pod.billed:
            uids[is_billed, is_settled].append(pod.uid)
    for (is_billed, is_settled), chosen in uids.items():
        change = update(PodRow).where(PodRow.uid.in_(chosen)).values(billed=is_billed, settled=is_settled)
        session.connection().execute(change)


class BilledCharges:
    """The charges on an account's closed statements."""

    def __init__(self, session: Session, account: str) -> None:
        self._account = account
        query = select(BilledPriceRow.price).where(BilledPriceRow.account == account)
        self._prices = [
            _PRICE.decode(each) for each in session.scalars(query.order_by(BilledPriceRow.number))
        ]
        self._numbers = {price: number for number, price in enumerate(self._prices)}

    def read(
        self, session: Session, uids: Collection[str], first: str, last: str
    ) -> dict[str, list[PodCharge]]:
        """By pod: its charges on the statements from the month `first` to the month `last`."""
        row = BilledChargeRow
        ran_in = func.coalesce(row.corrects, row.month)
        query = select(row.uid, ran_in, row.price, row.starts_at, row.ends_at, row.seconds)
        query = query.where(row.uid.in_(uids), row.month.between(first, last))
        charges = defaultdict(list)
        for uid, ran, price, *times in session.connection().execute(
            query.order_by(row.uid, row.month, row.position)
        ):
            charges[uid].append(PodCharge(ran, self._prices[price], *times))
        return charges

    def add(self, session: Session, month: str, pods: Sequence[ChargedPod]) -> None:
        rows = [
            {
                "uid": pod.uid,
                "month": month,
                "position": position,
                "account": self._account,
                "price": self._number(session, charge.price),
                "starts_at": charge.start,
                "ends_at": charge.end,
                "seconds": charge.seconds,
                "corrects": None if charge.month == month else charge.month,
            }
            for pod, charges in pods
            for position, charge in enumerate(charges)
        ]
        write_rows(session, BilledChargeRow, rows)

    def _number(self, session: Session, price: Price) -> int:
        if price not in self._numbers:
            number = self._numbers[price] = len(self._prices)
            self._prices.append(price)
            session.add(
                BilledPriceRow(
                    account=self._account, number=number, price=msgspec.json.encode(price).decode()
                )
            )
        return self._numbers[price]
