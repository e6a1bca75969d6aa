"""An account's dated terms, and what they make of the catalogs."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from math import ceil

import msgspec

from app.billing.months import moment
from app.catalogs.model import CatalogVersion

Histories = Callable[[str], Sequence[CatalogVersion]]  # a catalog's versions, by effective time


class Terms(msgspec.Struct, frozen=True, gc=False):
    """What they leave out is as the pod was reported."""

    effective_at: int = 0
    catalog: str | None = None
    plan: str | None = None
    discount: Decimal | None = None  # 0.1 takes 10% off

    @property
    def are_empty(self) -> bool:
        return not (self.catalog or self.plan or self.discount)


NO_TERMS = Terms()


class TermsHistory:
    def __init__(self, changes: Iterable[Terms] = ()) -> None:
        """Of two changes with one effective time, the later replaces the other."""
        by_time = {each.effective_at: each for each in changes}
        self.times = sorted(by_time)
        self.entries = [by_time[time] for time in self.times]

    def at(self, time: int) -> Terms:
        count = bisect_right(self.times, time)
        return self.entries[count - 1] if count else NO_TERMS

    def catalogs(self) -> set[str]:
        return {each.catalog for each in self.entries if each.catalog}


def takes_effect(version: CatalogVersion) -> int:
    """As in a quote, a second that has begun keeps its price."""
    return ceil(version.effective_at.timestamp())


@lru_cache(maxsize=256)  # a version keeps its tariffs
def unnamed(version: CatalogVersion) -> CatalogVersion:
    """A copy that sizes pods alike. Messages about it say "the catalog of this account", not its name."""
    return replace(version, catalog=replace(version.catalog, name="of this account"))


def on_terms(terms: TermsHistory, catalog: str, histories: Histories) -> Sequence[CatalogVersion]:
    """The prices of a pod that is reported under this catalog, as one history for quotes and the webhook."""
    if not terms.entries:
        return histories(catalog)
    entries = (NO_TERMS, *terms.entries)
    return _spliced(entries, tuple(tuple(histories(each.catalog or catalog)) for each in entries))


@lru_cache(maxsize=1024)  # a version keeps its tariffs, so the same ones have to be given out again
def _spliced(
    entries: tuple[Terms, ...], histories: tuple[tuple[CatalogVersion, ...], ...]
) -> tuple[CatalogVersion, ...]:
    by_time: dict[int, CatalogVersion] = {}
    for terms, history in zip(entries, histories, strict=True):
        by_time = {time: version for time, version in by_time.items() if time < terms.effective_at}
        for version in history:
            time = max(takes_effect(version), terms.effective_at)
            is_offered = any(each.name.casefold() == terms.plan for each in version.catalog.plans)
            plan = terms.plan if is_offered else None
            by_time[time] = replace(version, effective_at=moment(time), plan=plan, discount=terms.discount)
    spliced = list(by_time.values())
    # No total may mix currencies, so the history begins after the last change of currency.
    other = [
        index for index, each in enumerate(spliced) if each.catalog.currency != spliced[-1].catalog.currency
    ]
    return tuple(spliced[other[-1] + 1 :] if other else spliced)
