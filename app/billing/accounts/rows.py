"""Accounts and their terms in the database, and each worker's copy of the terms."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.billing.accounts.terms import Terms, TermsHistory
from app.billing.ledger.rows import Prices
from app.billing.months import BillingPeriod
from app.billing.usage.options import NAME
from app.errors import NotFoundError, shown
from app.store import accounts
from app.store.database import Database
from app.store.models import AccountRow, DailyUsageRow, TermsRow
from app.store.refresher import Refresher

_ACCOUNTS_AT_ONCE = 200
# As for catalogs, so that new terms and new prices reach previews and the webhook equally soon.
_FRESH_SECONDS, _WAIT_SECONDS, _FIRST_WAIT_SECONDS, _IDLE_REFRESH_SECONDS = 0.5, 0.25, 1, 5


def unknown_account(name: str) -> NotFoundError:
    return NotFoundError(
        f"The account {shown(name)} has no usage and no terms; GET /statements lists accounts"
    )


def find_account(session: Session, name: str) -> AccountRow:
    if account := session.get(AccountRow, name) if NAME.match(name) else None:
        return account
    raise unknown_account(name)


def account_names(database: Database, only: str | None, after: str = "") -> Iterator[list[str]]:
    """Pages of the names of all accounts, in order, or of the one that is asked for."""
    while True:
        with database.session() as session:
            page = [find_account(session, only)] if only else accounts.page(session, after, _ACCOUNTS_AT_ONCE)
        if names := [each.name for each in page if not only or each.name > after]:
            yield names
        if len(page) < _ACCOUNTS_AT_ONCE:
            return
        after = page[-1].name


def period_of(account: AccountRow, month: str) -> BillingPeriod:
    return BillingPeriod(account.name, month, account.currency, account.time_zone, account.closed_through)


def terms_changes(session: Session, names: Collection[str] | None) -> Sequence[TermsRow]:
    """Those of these accounts, or of all, in the order in which they were made."""
    query = select(TermsRow).order_by(TermsRow.number)
    return session.scalars(query if names is None else query.where(TermsRow.account.in_(names))).all()


def terms_by_account(session: Session, names: Collection[str] | None) -> Mapping[str, TermsHistory]:
    changes = defaultdict(list)
    for row in terms_changes(session, names):
        changes[row.account].append(Terms(row.effective_at, row.catalog, row.plan, row.discount))
    return {name: TermsHistory(each) for name, each in changes.items()}


def billed_catalogs(session: Session, account: str) -> set[str]:
    """Those that its terms name or its charges use. One that was named by mistake, and replaced, is not."""
    used = select(DailyUsageRow.price).where(DailyUsageRow.account == account, DailyUsageRow.seconds != 0)
    prices, terms = Prices(session, [account]), terms_by_account(session, [account]).get(account)
    charged = {prices.get(account, number).catalog for number in session.scalars(used.distinct())}
    return charged | (terms.catalogs() if terms else set())


class TermsCache:
    """Previews and the webhook price by terms without waiting for the database."""

    def __init__(self, database: Database) -> None:
        self.refresher = Refresher(database, self._catch_up, _IDLE_REFRESH_SECONDS)
        self._loaded: tuple[int, Mapping[str, TermsHistory]] | None = None  # after the count of changes

    def of(self, account: str, max_age: float = _FRESH_SECONDS) -> TermsHistory:
        """They are at most `max_age` seconds stale or, in an outage, the last that were seen."""
        self.refresher.refresh(max_age, _WAIT_SECONDS if self._loaded else _FIRST_WAIT_SECONDS)
        if self._loaded is None:
            raise self.refresher.failure()
        return self._loaded[1].get(account) or TermsHistory()

    def exist(self) -> bool:
        """Whether any account has had terms, as last seen."""
        return bool(self._loaded and self._loaded[1])

    def _catch_up(self, session: Session) -> None:
        count = session.execute(select(func.count()).select_from(TermsRow)).scalar_one()
        if self._loaded is None or self._loaded[0] != count:
            self._loaded = count, terms_by_account(session, None)
