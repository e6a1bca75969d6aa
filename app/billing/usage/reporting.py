"""Store a report of usage, whole or not at all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.billing.tariffs import Tariffs
from app.billing.usage import rows
from app.billing.usage.facts import Measurement, PodFacts, Sighting, extend_sizes
from app.billing.usage.options import NAME, NAME_RULE, UsageOptions, UsageOptionsSchema, UsageReceipt
from app.billing.usage.sightings import SightingReader
from app.catalogs.versions.cache import Catalogs
from app.catalogs.versions.rows import lock_name
from app.errors import Fault, InvalidInputError, NoMatchingSpecError, Notice, UsageConflictError, shown
from app.intake.envelope import open_envelope, read_body
from app.intake.objects import flatten
from app.intake.options import load_options
from app.settings import Settings
from app.store import accounts

_SCHEMA = UsageOptionsSchema()
_MOST_WARNINGS = 100


def report(
    catalogs: Catalogs, settings: Settings, body: bytes, query: Iterable[tuple[str, str]]
) -> UsageReceipt:
    limits = settings.limits
    documents, given = open_envelope(read_body(body, limits, "max_usage_bytes"), "pods", limits)
    options: UsageOptions = load_options(_SCHEMA, query, given)
    notices: list[Notice] = []
    objects = flatten(documents, limits, "max_usage_sightings", notices)
    catalog = options.catalog or settings.default_catalog
    catalogs.refresh()
    history = catalogs.known(catalog)
    tariffs = Tariffs(history)
    tariffs.require_plan(options.plan)
    reader = SightingReader(options, tariffs, datetime.now(UTC), limits)
    sightings = reader.read(objects)

    def store() -> list[Notice]:
        with catalogs.database.locked(lock_name(catalog), shared=True) as session:
            batch = _Batch(session, catalog, options, tariffs, sightings)
            batch.lock_accounts(history[0].catalog.currency, settings.billing_time_zone)
            batch.store()
        return batch.warnings

    try:
        notices += store() if sightings else []
    except IntegrityError:  # a concurrent report gave a new pod to another account
        notices += store()
    uids, names = {each.uid for each in sightings}, {each.account for each in sightings}
    return UsageReceipt(
        len(sightings), len(uids), sorted(names), (notices + reader.warnings)[:_MOST_WARNINGS]
    )


class _Batch:
    def __init__(
        self,
        session: Session,
        catalog: str,
        options: UsageOptions,
        tariffs: Tariffs,
        sightings: Sequence[Sighting],
    ) -> None:
        self._session, self._catalog, self._options, self._tariffs = session, catalog, options, tariffs
        self._plan = options.plan and options.plan.casefold()
        self._by_uid: defaultdict[str, list[Sighting]] = defaultdict(list)
        for sighting in sightings:
            self._by_uid[sighting.uid].append(sighting)
        self.warnings: list[Notice] = []

    def lock_accounts(self, currency: str, time_zone: str) -> None:
        if self._options.account_label:
            self._keep_first_accounts()
        firsts = [seen[0] for seen in self._by_uid.values()]
        self._check_names(firsts)
        names = {each.account for each in firsts}
        accounts.add_missing(self._session, names, currency, time_zone)
        currencies = {each.name: each.currency for each in accounts.lock(self._session, names)}
        faults = [
            Fault(
                each.path,
                f"the account {each.account} is billed in {currencies[each.account]}, "
                f"but the catalog {self._catalog} is in {currency}; use another account or catalog",
            )
            for each in firsts
            if currencies[each.account] != currency
        ]
        if faults:
            raise UsageConflictError.of(faults)

    def _check_names(self, sightings: Iterable[Sighting]) -> None:
        missing = f"the label {self._options.account_label} is missing; name an account for such pods"
        faults = [
            Fault(each.path, f"{shown(each.account)} is no account; {NAME_RULE}" if each.account else missing)
            for each in sightings
            if not NAME.match(each.account)
        ]
        if faults:
            raise InvalidInputError.of(faults)

    def _keep_first_accounts(self) -> None:
        """A tenant can edit a label. Were that refused, the pod would run on unbilled."""
        known = rows.accounts_by_uid(self._session, self._by_uid)
        for uid, seen in self._by_uid.items():
            first = min(seen, key=lambda each: (not each.account, each.seen_at))
            account = known.get(uid, first.account)
            for sighting in (each for each in seen if each.account != account):
                message = f"The pod's label has changed, but it stays in the account {account}"
                self.warnings.append(Notice("account_kept", message, sighting.path or None))
                sighting.account = account

    def store(self) -> None:
        known = rows.pods_by_uid(self._session, self._by_uid)
        before = {uid: known.get(uid) or self._new_pod(seen[0]) for uid, seen in self._by_uid.items()}
        self._refuse_conflicts(before.values())
        pods = [self._with_sightings(pod) for pod in before.values()]
        self._refuse_unpriced(pods)
        rows.add_pods(self._session, (pod for pod in pods if pod.uid not in known))
        rows.update_pods(self._session, (pod for pod in pods if pod != known.get(pod.uid, pod)))
        rows.add_sightings(
            self._session,
            ((pod, *measured) for pod in pods for measured in _measured(self._by_uid[pod.uid])),
        )

    def _new_pod(self, seen: Sighting) -> PodFacts:
        terms = seen.account, self._catalog, self._plan
        return PodFacts(seen.uid, *terms, seen.namespace, seen.name, seen.labels, seen.seen_at)

    def _refuse_conflicts(self, pods: Iterable[PodFacts]) -> None:
        faults = [
            Fault(
                sighting.path,
                f"the pod {pod.uid} belongs to the account {pod.account}, under the catalog {pod.catalog} "
                f"and {f'the plan {pod.plan}' if pod.plan else 'no rate plan'}; report it so",
            )
            for pod in pods
            for sighting in self._by_uid[pod.uid]
            if (pod.account, pod.catalog, pod.plan) != (sighting.account, self._catalog, self._plan)
        ]
        if faults:
            raise UsageConflictError.of(faults)

    def _with_sightings(self, before: PodFacts) -> PodFacts:
        pod, seen = replace(before), self._by_uid[before.uid]
        for sighting in seen:
            pod.add(sighting)
        if len(pod.measurements) == 1:
            pod.sizes = ((0, pod.measurements[0].size),)
        elif pod.measurements and pod.started_at is not None:
            measured = _measured(seen)
            is_late = any(time <= before.last_seen_at for time, _ in measured)
            if is_late or len(before.measurements) < 2 or pod.started_at != before.started_at:
                pod.sizes, measured = (), rows.sightings_of(self._session, pod) + measured
            price = partial(self._tariffs.per_second, pod.started_at, pod.plan)
            pod.sizes = extend_sizes(pod.sizes, measured, pod.started_at, price)
        return pod

    def _refuse_unpriced(self, pods: Iterable[PodFacts]) -> None:
        faults = []
        for pod in pods:
            if not (run := pod.run):
                continue
            path = self._by_uid[pod.uid][0].path
            try:
                self._tariffs.require_spec(run[0], pod.plan, pod.size_at(run[0]))
            except (InvalidInputError, NoMatchingSpecError) as error:
                faults.append(Fault(path, f"Pod {pod.namespace}/{pod.name}: {error.detail}"))
                continue
            if len(pod.sizes) > 1 and self._tariffs.per_second(run[0], pod.plan, pod.sizes[-1][1]) is None:
                message = f"Pod {pod.namespace}/{pod.name} has outgrown every spec, and keeps its last one"
                self.warnings.append(Notice("no_matching_spec", message, path or None))
        if faults:
            raise NoMatchingSpecError.of(faults)


def _measured(sightings: Iterable[Sighting]) -> list[tuple[int, Measurement]]:
    return [(each.seen_at, each.measurement) for each in sightings if each.measurement]
