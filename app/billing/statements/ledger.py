"""The charges on a statement, read a page of pods at a time so that memory stays bounded."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from sqlalchemy.orm import Session

from app.billing.statements import rows
from app.billing.statements.charges import PodCharge, charges_of, corrections
from app.billing.statements.period import BillingPeriod
from app.billing.statements.rows import BilledCharges, ChargedPod
from app.billing.tariffs import Tariffs
from app.billing.usage.facts import PodFacts
from app.billing.usage.rows import pods_by_uid
from app.catalogs.versions.cache import Catalogs
from app.errors import BusyError, InvalidInputError, NoMatchingSpecError, Notice, StatementConflictError
from app.store.bulk import follow_indexes

_MOST_WARNINGS = 100

Sessions = Callable[[], AbstractContextManager[Session]]


class ClosedMeanwhileError(BusyError):
    """The pages read so far and those to come would not fit together."""


class Ledger:
    def __init__(self, catalogs: Catalogs, period: BillingPeriod, sessions: Sessions | None = None) -> None:
        """By default each page has a session of its own, so that a slow reader holds no connection."""
        self.period, self._sessions = period, sessions or catalogs.database.session
        self._catalogs = catalogs
        self.unpriced: list[Notice] = []
        with self._sessions() as session:
            self.billed = BilledCharges(session, period.account)

    def pods(self, after: str = "") -> Iterator[ChargedPod]:
        """The pods that have charges, in the order of their UIDs."""
        return (each for page in self.pages(after) for each in page if each[1])

    def pages(self, after: str = "") -> Iterator[list[ChargedPod]]:
        """A draft's pages also hold pods without charges."""
        read = self._closed_page if self.period.is_closed else self._draft_page
        while page := read(after):
            yield page
            after = page[-1][0].uid

    def require_all_priced(self) -> None:
        """Refuse if a pod that was read so far has no price."""
        if self.unpriced:
            raise StatementConflictError(f"{self.unpriced[0].message}, or void the pod")

    def _closed_page(self, after: str) -> list[ChargedPod]:
        with self._sessions() as session:
            follow_indexes(session)
            uids, month = rows.billed_uids(session, self.period, after), self.period.month
            pods, charges = pods_by_uid(session, uids), self.billed.read(session, uids, month, month)
        return [(pods[uid], charges[uid]) for uid in uids]

    def _draft_page(self, after: str) -> list[ChargedPod]:
        period = self.period
        with self._sessions() as session:
            follow_indexes(session)
            pods = rows.unsettled_pods(session, period.account, after)
            self._catalogs.catch_up(session)
            uids = [pod.uid for pod in pods if pod.billed and period.takes_adjustments]
            billed = self.billed.read(session, uids, "", period.closed_through or "")
            if rows.closed_through(session, period.account) != period.closed_through:
                raise ClosedMeanwhileError(f"A month of {period.account} was closed meanwhile; ask again")
        tariffs = {name: Tariffs(self._catalogs.cached(name)) for name in {pod.catalog for pod in pods}}
        return [
            (pod, self._draft_charges(pod, tariffs[pod.catalog], billed.get(pod.uid, []))) for pod in pods
        ]

    def _draft_charges(self, pod: PodFacts, tariffs: Tariffs, billed: list[PodCharge]) -> list[PodCharge]:
        period, run = self.period, pod.run
        start, end = period.bounds
        if run and (run[0] >= end or (run[1] < start and not period.takes_adjustments)):
            return []
        try:
            due = charges_of(pod, tariffs, period.zone)
        except (InvalidInputError, NoMatchingSpecError) as error:  # a back-dated version dropped its spec
            if len(self.unpriced) < _MOST_WARNINGS:
                message = f"Pod {pod.namespace}/{pod.name} ({pod.uid}) has no price: {error.detail}"
                self.unpriced.append(Notice("unpriced_pod", message))
            return []
        charges = [each for each in due if each.month == period.month]
        if period.takes_adjustments and (billed or (due and due[0].month < period.month)):
            charges += corrections((each for each in due if each.month < period.month), billed, period.zone)
        return charges
