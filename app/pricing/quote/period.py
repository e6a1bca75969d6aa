"""The time that a quote covers, split where the prices change."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from app.catalogs.model import CatalogVersion, in_force_at
from app.errors import InvalidInputError
from app.pricing.quote.options import QuoteOptions, seconds_between
from app.pricing.tariff import Tariff, tariff_of

_SECOND = timedelta(seconds=1)


class PricePeriod(msgspec.Struct, gc=False):
    """A part of the period with one set of prices."""

    tariff: Tariff
    start: datetime
    seconds: int


def split_period(
    options: QuoteOptions, history: Sequence[CatalogVersion], now: datetime
) -> list[PricePeriod]:
    """`history` is ordered by effective time. Only a period with a `start`, and no `at`, is split."""
    start = options.start or options.at or now
    option = "at" if options.at else "start" if options.start else "catalog"
    version = _in_force(history, options.at or start, option)
    if options.at or not options.start:
        return [PricePeriod(tariff_of(version, options.plan), start, options.duration_seconds)]
    changes = {0: version}
    for later in history:
        if 0 < (offset := seconds_between(start, later.effective_at)) < options.duration_seconds:
            changes[offset] = later
    ends = [*changes, options.duration_seconds][1:]
    return [
        PricePeriod(tariff_of(version, options.plan), start + offset * _SECOND, end - offset)
        for (offset, version), end in zip(changes.items(), ends, strict=True)
    ]


def _in_force(history: Sequence[CatalogVersion], moment: datetime, option: str) -> CatalogVersion:
    if version := in_force_at(history, moment):
        return version
    first = history[0]
    raise InvalidInputError.at(
        option,
        f"the catalog {first.catalog.name} has no prices before {first.effective_at.isoformat()}; "
        "set `at` to that time or later",
    )
