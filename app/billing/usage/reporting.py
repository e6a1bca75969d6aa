"""Store a report of usage, whole or not at all."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace
from sqlalchemy import exists, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.billing.accounts.setting import require_plan
from app.billing.ledger.ledger import Ledger
from app.billing.ledger.rating import WARNINGS, Rating
from app.billing.ledger.refreshing import rate_pods
from app.billing.usage import rows
from app.billing.usage.facts import Evidence, PodFacts, PodState, Sighting, with_states
from app.billing.usage.options import NAME, NAME_RULE, HeldPod, UsageOptions, UsageOptionsSchema, UsageReceipt
from app.billing.usage.sightings import SightingReader
from app.billing.usage.times import PackedTimes, unpacked, with_times
from app.catalogs.versions.cache import Catalogs
from app.errors import Fault, InvalidInputError, Notice, UsageConflictError, shown
from app.intake.envelope import open_envelope, read_body
from app.intake.objects import flatten
from app.intake.options import load_options
from app.settings import Settings
from app.store import accounts
from app.store.models import AccountRow, ChargeRow, PodRow

_SCHEMA = UsageOptionsSchema()
_MOST_WARNINGS = 100
_PRIVATE_REASON = "its account has terms, so the reason is on the statement, for the scope finance"


def report(
    catalogs: Catalogs,
    settings: Settings,
    body: bytes,
    query: Iterable[tuple[str, str]],
    *,
    shows_terms: bool,
) -> UsageReceipt:
    limits = settings.limits
    documents, given = open_envelope(read_body(body, limits, "max_usage_bytes"), "pods", limits)
    options: UsageOptions = load_options(_SCHEMA, query, given)
    notices: list[Notice] = []
    objects = flatten(documents, limits, "max_usage_sightings", notices)
    if options.listed_at and notices:
        raise InvalidInputError.at(
            "listedAt", f"{notices[0].message}; give listedAt only after the last page"
        )
    catalog = options.catalog or settings.default_catalog
    catalogs.refresh()
    history = catalogs.known(catalog)
    require_plan(options.plan, history)
    reader = SightingReader(options, catalog, catalogs.every_version(), datetime.now(UTC), limits)
    listed_at = options.listed_at and reader.seconds(options.listed_at, "listedAt")
    sightings = reader.read(objects)
    # A list waits for the source's reports, so that it finds every pod that they leave running.
    lock = f"source {options.source}"

    def store() -> _Batch:
        with catalogs.database.locked(lock, shared=True) as session:
            batch = _Batch(session, options, sightings, shows_terms)
            batch.store(catalogs, settings, history[0].catalog.currency)
        return batch

    held: list[HeldPod] = []
    if sightings:
        try:
            batch = store()
        except IntegrityError:  # a concurrent report gave a new pod to another account
            batch = store()
        held, notices = batch.held, [*notices, *batch.warnings]
    if options.source and listed_at:
        with catalogs.database.locked(lock) as session:
            rows.note_list(session, options.source, listed_at)
        is_missing = PodRow.source == options.source, PodRow.last_seen_at < listed_at
        rate_pods(catalogs, limits, rows.IS_RUNNING, *is_missing)
    uids, names = {each.uid for each in sightings}, {each.account for each in sightings}
    return UsageReceipt(len(sightings), len(uids), sorted(names), held, notices[:_MOST_WARNINGS])


class _Batch:
    def __init__(
        self, session: Session, options: UsageOptions, sightings: Sequence[Sighting], shows_terms: bool
    ) -> None:
        self._session, self._options, self._shows_terms = session, options, shows_terms
        self._since = min(each.seen_at for each in sightings)
        self._by_uid: defaultdict[str, list[Sighting]] = defaultdict(list)
        for sighting in sightings:
            self._by_uid[sighting.uid].append(sighting)
        self.held: list[HeldPod] = []
        self.warnings: list[Notice] = []

    def store(self, catalogs: Catalogs, settings: Settings, currency: str) -> None:
        session = self._session
        locked = self._lock_accounts(currency, settings.billing_time_zone)
        ledger = Ledger(session, catalogs, settings.limits, locked.values())
        for account in locked.values():
            if account.currency != currency and self._has_no_currency_yet(account, ledger):
                account.currency = currency
                accounts.mark_stale(account, 0)
        known = rows.pods_by_uid(session, self._by_uid)
        self._refuse_conflicts(known)
        times = rows.sighting_times(session, known, self._since)
        pods = [
            self._with_sightings(known.get(uid), seen, times.get(uid, {}), locked[seen[0].account])
            for uid, seen in self._by_uid.items()
        ]
        ratings = ledger.store([(known.get(pod.uid), pod) for pod in pods])
        self._warn(pods, ratings, private=() if self._shows_terms else ledger.terms)
        changed = {
            uid: with_times(times.get(uid, {}), {each.seen_at for each in seen})
            for uid, seen in self._by_uid.items()
        }
        rows.write_sighting_times(session, changed)

    def _lock_accounts(self, currency: str, time_zone: str) -> dict[str, AccountRow]:
        if self._options.account_label:
            self._keep_first_accounts()
        firsts = [seen[0] for seen in self._by_uid.values()]
        missing = f"the label {self._options.account_label} is missing; name an account for such pods"
        faults = [
            Fault(each.path, f"{shown(each.account)} is no account; {NAME_RULE}" if each.account else missing)
            for each in firsts
            if not NAME.match(each.account)
        ]
        if faults:
            raise InvalidInputError.of(faults)
        names = {each.account for each in firsts}
        accounts.add_missing(self._session, names, currency, time_zone)
        return {each.name: each for each in accounts.lock(self._session, names)}

    def _keep_first_accounts(self) -> None:
        """A tenant can edit a label. Were that refused, the pod would run on unbilled."""
        known = rows.accounts_by_uid(self._session, self._by_uid)
        for uid, seen in self._by_uid.items():
            first = min(seen, key=lambda each: (not each.account, each.seen_at))
            account = known.get(uid, first.account)
            for sighting in (each for each in seen if each.account != account):
                sighting.account, sighting.evidence.account_label_changed = account, True

    def _has_no_currency_yet(self, account: AccountRow, ledger: Ledger) -> bool:
        terms = ledger.terms.get(account.name)
        if account.closed_through or (terms and terms.catalogs()):
            return False
        return not self._session.scalar(select(exists().where(ChargeRow.account == account.name)))

    def _refuse_conflicts(self, known: dict[str, PodFacts]) -> None:
        faults = [
            Fault(each.path, f"the pod {uid} belongs to the account {account}; report it so")
            for uid, seen in self._by_uid.items()
            for each in seen
            if each.account != (account := (known.get(uid) or seen[0]).account)
        ]
        if faults:
            raise UsageConflictError.of(faults)

    def _with_sightings(
        self, before: PodFacts | None, seen: Sequence[Sighting], times: PackedTimes, account: AccountRow
    ) -> PodFacts:
        first, source = seen[0], self._options.source
        names = first.namespace, first.name, first.labels, first.workload
        if before:
            pod = replace(before)
        else:
            pod = PodFacts(first.uid, first.account, *names, source, first.seen_at, Evidence())
        states: defaultdict[int, set[PodState]] = defaultdict(set)
        for sighting in seen:
            pod.add(sighting, source, account.closed_through)
            states[sighting.seen_at].add(sighting.state)
        is_late = before and min(states) <= before.last_seen_at
        pod.changes = with_states(pod.changes, unpacked(times) if is_late else (), states)
        return pod

    def _warn(self, pods: Sequence[PodFacts], ratings: Sequence[Rating], private: Container[str]) -> None:
        """Replicas would all get the same warning, so only the first does.

        A reason may name the catalog or the plan of the terms, so the `private` accounts get general ones.
        """
        alike: dict[str, Notice] = {}
        for pod, rating in zip(pods, ratings, strict=True):
            path, is_private = self._by_uid[pod.uid][0].path or None, pod.account in private
            if pod.held_reason:
                reason = _PRIVATE_REASON if is_private else pod.held_reason
                self.held.append(HeldPod(pod.uid, pod.account, pod.namespace, pod.name, reason))
                self.warnings.append(self.held[-1].notice(path))
            for code, notice in rating.notices.items():
                text = WARNINGS[code] if is_private else notice.message
                message = f"This pod, and any like it{',' if is_private else ':'} {text}"
                alike.setdefault(text, Notice(code, message, path))
        self.warnings += alike.values()
