"""Rate a pod's whole life, from its facts, its account's terms and the catalogs."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from app.billing.accounts.terms import Histories, TermsHistory, takes_effect
from app.billing.ledger.charges import PodCharge, price_of
from app.billing.ledger.sizes import BilledSize, Measured, billed_size, measure
from app.billing.months import months_between
from app.billing.usage.facts import PodFacts, PodState, Run, states_at
from app.catalogs.model import CatalogVersion
from app.errors import Notice, printable
from app.pricing.rating import Interval, rate
from app.pricing.tariff import Tariff, tariff_of
from app.settings import Limits

UNBILLED = "before_first_prices"
# What a statement says of the pods that have each warning.
WARNINGS = {
    "end_unknown": "ended without every container saying when, so the end is taken from other evidence",
    "billed_by_requests": "are billed by their requests, which exceed the spec that a quote would give them",
    "requests_unknown": "were reported to 0.1.0, and may have requested more than they are billed for",
    "annotations_ignored": "are sized by their resources, because their annotations cannot be used",
    "unknown_type": "prefer a type that the catalog lacks, and are billed as their next choice",
    "unmapped_selector": "have a selector that may change their price, but that the catalog does not map",
    "unpriced_resource": "hold resources that the catalog does not price",
    "ephemeral_storage": "ask for ephemeral storage that the catalog does not price",
    "plan_not_offered": "name a rate plan that the catalog lacked at the time, and are billed without it",
    "spec_withdrawn": "keep a spec, and its price, that the catalog no longer has",
    UNBILLED: "ran before their catalog's first version, and that time is not billed",
    "account_kept": "have had their label changed, and stay in this account",
}
_LONGEST_REASON = 1000  # it may quote the pod
_DAY, _FOREVER = 86400, 2**62


@dataclass(frozen=True, slots=True)
class Pricing:
    """All that an account's charges depend on, beside its pods."""

    currency: str
    zone: str
    terms: TermsHistory
    histories: Histories
    limits: Limits


class Stretch(msgspec.Struct, gc=False):
    """A part of a pod's run with one size and one price."""

    month: str
    start: int
    end: int
    billed: BilledSize
    tariff: Tariff
    discount: Decimal | None


class Rating:
    """Follows a pod through time. What it has begun with in a catalog bears on what comes after."""

    def __init__(self, pod: PodFacts, listed_at: int | None, pricing: Pricing) -> None:
        self._pod, self._pricing = pod, pricing
        self._rules: dict[str, Tariff] = {}  # by catalog: the version that first priced the pod sizes it
        self._priced_from: dict[str, int] = {}  # by catalog: when that version takes effect
        self.run = pod.run(listed_at)
        self.stretches: list[Stretch] = []
        self.charges: list[PodCharge] = []
        self.notices: dict[str, Notice] = {}  # by code
        self.catalogs: set[str] = set()
        self.held: tuple[str, int, int] | None = None  # why, from when and until when
        if self.run and not pod.void_reason:
            self._rate(self.run)

    @property
    def priced_until(self) -> int:
        """Prices and terms that take effect later leave the charges as they are."""
        if not self.run or self._pod.void_reason:
            return 0
        # An index has this value, so for a running pod it moves once a day and not with every report.
        end = self.run.end if self.run.end_cause else (self.run.end // _DAY + 1) * _DAY
        return _FOREVER if self.held else max([end, *self._priced_from.values()])

    def _rate(self, run: Run) -> None:
        month_starts = dict(months_between(run.start, run.end, self._pricing.zone))
        cuts = sorted({*month_starts, *(time for time in self._changes() if run.start < time < run.end)})
        month = ""
        for start, end in pairwise([*cuts, run.end]):
            month = month_starts.get(start, month)
            self._add_stretch(month, start, end)
        intervals = [
            Interval(each.billed.size, each.tariff, each.end - each.start) for each in self.stretches
        ]
        for each, rated in zip(self.stretches, rate(intervals, run.end_cause is not None), strict=True):
            if rated.seconds:
                price = price_of(rated.spec, rated.tariff, each.discount)
                self.charges.append(PodCharge(each.month, price, each.start, each.end, rated.seconds))
        self._warn_of_evidence(run)

    def _changes(self) -> list[int]:
        """The times at which the price may change."""
        terms, changes = self._pricing.terms, self._pod.changes
        names = {state.catalog for _, states in changes for state in states} | terms.catalogs()
        versions = (time for name in names for time in _effective_times(self._pricing.histories(name)))
        return [*(time for time, _ in changes[1:]), *terms.times, *versions]

    def _add_stretch(self, month: str, start: int, end: int) -> None:
        terms, pod = self._pricing.terms.at(start), self._pod
        began = pod.evidence.first_seen_started_at
        first = states_at(pod.changes, pod.last_seen_at if began is None else began)
        has_begun = began is not None and start >= began

        def choices(states: Sequence[PodState]) -> list[tuple[BilledSize, Tariff] | str | None]:
            return [
                self._price(each, first if has_begun else (), terms.catalog, terms.plan, start)
                for each in states
            ]

        found = choices(states_at(pod.changes, start))
        if not has_begun and all(isinstance(each, str) for each in found):
            found = choices(first)  # its annotations may have been mended before it started
        if priced := [each for each in found if isinstance(each, tuple)]:
            billed, tariff = max(priced, key=lambda each: each[0].spec.per_second)
            self._extend(Stretch(month, start, end, billed, tariff, terms.discount))
        elif reason := next(filter(None, found), None):
            why, since = self.held[:2] if self.held else (printable(str(reason))[:_LONGEST_REASON], start)
            self.held = why, since, end
            if self.stretches:  # a draft shows the least that the pod will cost
                self._extend(replace(self.stretches[-1], month=month, start=start, end=end))
        else:
            self._warn(UNBILLED, "it ran before its catalog's first version, which is not billed")

    def _extend(self, new: Stretch) -> None:
        """A change that leaves the price as it was does not split a charge."""
        for notice in new.billed.notices:
            self.notices.setdefault(notice.code, notice)
        last = self.stretches[-1] if self.stretches else None
        if last and last.end == new.start and _priced_as(last) == _priced_as(new):
            last.end = new.end
        else:
            self.stretches.append(new)

    def _price(
        self, state: PodState, first: Sequence[PodState], catalog: str | None, plan: str | None, time: int
    ) -> tuple[BilledSize, Tariff] | str | None:
        """Return why the pod has no price then, or None if the catalog has no prices yet."""
        self.catalogs.add(name := catalog or state.catalog)
        history = self._pricing.histories(name)
        times = _effective_times(history)
        if time < times[0]:
            return None
        if (currency := history[0].catalog.currency) != self._pricing.currency:
            own = self._pricing.currency
            cure = "give the account terms that name one catalog from before that time"
            return f"the catalog {name} is in {currency}, but the account is billed in {own}; {cure}"
        reason = ""
        for index in range(bisect_right(times, max(time, self._priced_from.get(name, time))) - 1, len(times)):
            listed = tariff_of(history[index], None)
            found = self._price_under(state, first, listed, plan or state.plan)
            if not isinstance(found, str):
                self._rules.setdefault(name, listed)
                if reason:  # the first later version that covers the pod prices it
                    self._priced_from[name] = times[index]
                return found
            reason = reason or found
        return reason

    def _price_under(
        self, state: PodState, first: Sequence[PodState], listed: Tariff, plan: str | None
    ) -> tuple[BilledSize, Tariff] | str:
        rules = self._rules.get(listed.name.name, listed)
        seen = self._measure(state, rules, listed)
        if isinstance(seen, str):
            return seen
        began = [each for one in first if isinstance(each := self._measure(one, rules, listed), Measured)]
        last = self.stretches[-1] if self.stretches else None
        last = last if last and last.tariff.name.name == listed.name.name else None
        firsts: Sequence[Measured | None] = began or (None,)
        sizes = [billed_size(seen, each, listed.under(plan)) for each in firsts]
        if not (fitting := [each for each in sizes if isinstance(each, BilledSize)]):
            if not last or last.billed.spec.version == listed.name.version:
                return str(sizes[0])
            kept = last.billed
            if not kept.spec.covers(seen.requests or seen.size.resources()):
                return str(sizes[0])
            self._warn("spec_withdrawn", f"it keeps {kept.spec.label}, which the catalog no longer has")
            return kept, last.tariff if listed.fit(kept.size) else listed.under(last.tariff.plan)
        billed = max(fitting, key=lambda each: each.spec.per_second)
        wanted = billed.size.plan or plan
        if wanted and listed.under(wanted) is listed:
            if last and (last.tariff.plan or "").casefold() == wanted.casefold():
                return billed, last.tariff  # the plan was withdrawn, and a running pod keeps its last price
            self._warn("plan_not_offered", f"version {listed.name.version} has no rate plan {wanted}")
        return billed, listed.under(plan).under(billed.size.plan)

    def _measure(self, state: PodState, rules: Tariff, listed: Tariff) -> Measured | str:
        limits = self._pricing.limits
        seen = measure(state, rules, limits)
        if isinstance(seen, str):
            return measure(state, listed, limits)
        if state.measurement:  # a later sighting of the same size tells the requests that 0.1.0 did not keep
            for later in (each for _, states in self._pod.changes for each in states if each.shape):
                same = measure(later, rules, limits)
                if isinstance(same, Measured) and _amounts(same) == _amounts(seen):
                    return same
        return seen

    def _warn_of_evidence(self, run: Run) -> None:
        known = self._pod.evidence
        # 0.1.0 did not keep whether such a pod had failed or was deleted.
        is_unsure = known.last_seen_running_at is None and self._pod.changes[0][1][0].measurement
        if run.end_cause in ("status", "last_seen_running"):
            until = "until its status last changed or it was last seen running"
            message = f"it has stopped, but not every container says when, so it is billed {until}"
            self._warn("end_unknown", message)
        elif run.end_cause == "deleted" and is_unsure:
            message = "it is billed until it was first seen gone; if it stopped long before, report it again"
            self._warn("end_unknown", f"{message} or void it")
        if known.account_label_changed:
            message = f"its label has changed, but it stays in the account {self._pod.account}"
            self._warn("account_kept", message)

    def _warn(self, code: str, message: str) -> None:
        self.notices.setdefault(code, Notice(code, message))


def _priced_as(stretch: Stretch) -> tuple[object, ...]:
    return stretch.month, stretch.billed.size, stretch.tariff, stretch.discount


def _amounts(measured: Measured) -> tuple[object, ...]:
    """As far as 0.1.0 kept them."""
    return replace(measured.size, storage=0, accelerator=None), measured.plain.cpu, measured.plain.memory


@lru_cache(maxsize=256)
def _effective_times(history: tuple[CatalogVersion, ...]) -> list[int]:
    return [takes_effect(version) for version in history]
