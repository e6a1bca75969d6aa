"""Keep the stored charges of open months, and their sums, in step with the facts of pods."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby

from msgspec.structs import replace
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.billing.accounts.rows import terms_by_account
from app.billing.accounts.terms import TermsHistory, takes_effect
from app.billing.ledger import rows
from app.billing.ledger.charges import PodCharge, corrections
from app.billing.ledger.rating import UNBILLED, Pricing, Rating
from app.billing.months import bounds, following, month_of
from app.billing.usage.facts import PodFacts
from app.billing.usage.rows import add_pods, last_listed, update_pods
from app.catalogs.versions.cache import Catalogs
from app.settings import Limits
from app.store import accounts
from app.store.bulk import write_rows
from app.store.models import AccountCatalogRow, AccountRow, DailyUsageRow, StatementCountRow

ADJUSTMENTS = "adjustments"  # among a statement's counts, beside the codes of warnings
CORRECTIONS_DAY = 0


class Ledger:
    """Lives for one transaction, which has locked the accounts."""

    def __init__(
        self, session: Session, catalogs: Catalogs, limits: Limits, locked: Iterable[AccountRow]
    ) -> None:
        self._session, self._limits = session, limits
        self._accounts = {each.name: each for each in locked}
        catalogs.catch_up(session)
        self._history = cache(catalogs.cached)  # a version that arrives meanwhile must not be taken as seen
        self.terms = terms_by_account(session, self._accounts)
        self._prices = rows.Prices(session, self._accounts)
        used = select(AccountCatalogRow).where(AccountCatalogRow.account.in_(self._accounts))
        self._used = {(each.account, each.catalog): each for each in session.scalars(used)}
        for row in self._used.values():
            if unseen := [each for each in self._history(row.catalog) if each.number > row.version]:
                accounts.mark_stale(self._accounts[row.account], min(map(takes_effect, unseen)))
                row.version = max(each.number for each in unseen)

    def rate_again(self, pods: Sequence[PodFacts]) -> None:
        self.store([(pod, replace(pod)) for pod in pods])

    def store(self, changes: Sequence[tuple[PodFacts | None, PodFacts]]) -> list[Rating]:
        """Each pod comes as it is stored, if it is, and as it is now. Rate it, and write what differs."""
        session, edits = self._session, _Edits(self._prices)
        charged = [old.uid for old, _ in changes if old and old.first_month]
        stored = rows.read_charges(session, self._prices, charged)
        listed, pricing = last_listed(session, (pod for _, pod in changes)), cache(self._pricing)
        ratings = []
        for old, pod in changes:
            account, charges = self._accounts[pod.account], stored.get(pod.uid, [])
            before = old or replace(pod)
            ratings.append(rating := Rating(pod, listed.get(pod.source), pricing(pod.account)))
            closed = [each for each in charges if each.month <= (account.closed_through or "")]
            draft = _open_charges(rating.charges, closed, account, bool(pod.void_reason))
            _note_rating(pod, rating, [*closed, *draft])
            edits.replace(account, before, charges[len(closed) :], pod, draft)
            for name in rating.catalogs:
                self._note_catalog(pod.account, name)
        add_pods(session, (pod for old, pod in changes if old is None))
        update_pods(session, (pod for old, pod in changes if old and old != pod))
        edits.write(session)
        return ratings

    def _pricing(self, name: str) -> Pricing:
        account, terms = self._accounts[name], self.terms.get(name) or TermsHistory()
        return Pricing(account.currency, account.time_zone, terms, self._history, self._limits)

    def _note_catalog(self, account: str, catalog: str) -> None:
        if (account, catalog) not in self._used:
            version = max(each.number for each in self._history(catalog))
            row = AccountCatalogRow(account=account, catalog=catalog, version=version)
            self._used[account, catalog] = row
            self._session.add(row)


def _open_charges(
    due: list[PodCharge], closed: list[PodCharge], account: AccountRow, is_void: bool
) -> list[PodCharge]:
    """By month. In the first open one, the corrections of closed months follow the pod's own charges."""
    if not (last := account.closed_through):
        return due
    first_open, late = following(last), [each for each in due if each.month <= last]
    corrected = corrections(late, closed, first_open, account.time_zone, is_void)
    return sorted([*due[len(late) :], *corrected], key=lambda each: each.month)


def _note_rating(pod: PodFacts, rating: Rating, charges: Sequence[PodCharge]) -> None:
    pod.running = bool(rating.run and not rating.run.end_cause and not pod.void_reason)
    pod.priced_until = rating.priced_until
    pod.first_month = charges[0].month if charges else None
    pod.warnings = " ".join(sorted(rating.notices)) or None
    pod.held_reason, pod.held_from, pod.held_until = rating.held or (None, None, None)


class _Edits:
    """Gathers what has to be written. Sums change by the difference between old and new charges."""

    def __init__(self, prices: rows.Prices) -> None:
        self._prices = prices
        self._charges: dict[rows.ChargeKey, tuple[str, PodCharge]] = {}
        self._gone: list[rows.ChargeKey] = []
        self._seconds: Counter[tuple[str, str, int, str, int]] = Counter()
        self._pods: Counter[tuple[str, str, int, str, int]] = Counter()
        self._counts: Counter[tuple[str, str, str]] = Counter()

    def replace(
        self,
        account: AccountRow,
        old: PodFacts,
        before: list[PodCharge],
        pod: PodFacts,
        after: list[PodCharge],
    ) -> None:
        for sign, each in ((-1, old), (1, pod)):
            # No charge carries the warning of a pod that was never billed.
            if each.first_month is None and UNBILLED in (each.warnings or ""):
                month = month_of(min(each.priced_until, each.last_seen_at) - 1, account.time_zone)
                self._counts[pod.account, month, UNBILLED] += sign
        if (before, old.namespace, old.warnings) == (after, pod.namespace, pod.warnings):
            return
        stored, wanted = self._count(-1, account, old, before), self._count(1, account, pod, after)
        self._gone += stored.keys() - wanted.keys()
        self._charges |= {key: (pod.account, each) for key, each in wanted.items() if each != stored.get(key)}

    def _count(
        self, sign: int, account: AccountRow, pod: PodFacts, charges: list[PodCharge]
    ) -> dict[rows.ChargeKey, PodCharge]:
        """Add the charges to the sums or take them away, and return them by their keys."""
        name, zone, by_key = pod.account, account.time_zone, {}
        for month, group in groupby(charges, lambda each: each.month):
            skus: set[str] = set()
            corrected: Counter[str] = Counter()
            for position, charge in enumerate(group):
                by_key[pod.uid, month, position] = charge
                price = self._prices.number(name, charge.price)
                if charge.corrects:
                    self._seconds[name, month, CORRECTIONS_DAY, "", price] += sign * charge.seconds
                    corrected[charge.corrects] += charge.amount
                    continue
                for day, seconds in charge.by_day(zone, *bounds(month, zone)):
                    self._seconds[key := (name, month, day, pod.namespace, price)] += sign * seconds
                if (sku := charge.price.sku) not in skus:
                    skus.add(sku)
                    self._pods[key] += sign
            self._counts[name, month, ADJUSTMENTS] += sign * sum(map(bool, corrected.values()))
            for code in (pod.warnings or "").split():
                self._counts[name, month, code] += sign
        return by_key

    def write(self, session: Session) -> None:
        rows.write_charges(session, self._prices, self._charges, self._gone)
        usage = [
            dict(zip(("account", "month", "day", "namespace", "price"), key, strict=True))
            | {"seconds": seconds, "pods": self._pods[key]}
            for key, seconds in self._seconds.items()
            if seconds or self._pods[key]
        ]
        write_rows(session, DailyUsageRow, usage, existing="add")
        counts = [
            {"account": account, "month": month, "name": name, "count": count}
            for (account, month, name), count in self._counts.items()
            if count
        ]
        write_rows(session, StatementCountRow, counts, existing="add")
