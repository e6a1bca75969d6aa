"""One month of one account."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy.orm import Session

from app.billing import months
from app.billing.usage.options import NAME
from app.errors import NotFoundError, shown
from app.store.models import AccountRow


@dataclass(frozen=True, slots=True)
class BillingPeriod:
    account: str
    month: str
    currency: str
    zone: str
    closed_through: str | None  # the account's last closed month

    @classmethod
    def of(cls, account: AccountRow, month: str) -> Self:
        return cls(account.name, month, account.currency, account.time_zone, account.closed_through)

    @property
    def bounds(self) -> tuple[int, int]:
        return months.bounds(self.month, self.zone)

    @property
    def is_closed(self) -> bool:
        """Closing a month also closes the empty ones before it."""
        return self.month <= (self.closed_through or "")

    @property
    def takes_adjustments(self) -> bool:
        return self.closed_through is not None and months.following(self.closed_through) == self.month


def find_account(session: Session, name: str) -> AccountRow:
    if account := session.get(AccountRow, name) if NAME.match(name) else None:
        return account
    raise NotFoundError(
        f"No usage was reported for the account {shown(name)}; GET /statements lists accounts"
    )
