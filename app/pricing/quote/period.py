"""The time that a quote covers, split where the prices change."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from app.catalogs.model import CatalogVersion, in_force_at
from app.errors import InvalidInputError
from app.pricing.quote.options import QuoteOptions, seconds_between
from app.pricing.tariff import Tariff, tariff_of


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
    if not (version := in_force_at(history, options.at or start)):
        name, since = history[0].catalog.name, history[0].effective_at.isoformat()
        message = f"the catalog {name} has no prices before {since}; set `at` to that time or later"
        raise InvalidInputError.at("at" if options.at else "start" if options.start else "catalog", message)
    if options.at or not options.start:
        return [PricePeriod(tariff_of(version, options.plan), start, options.duration_seconds)]
    changes = {0: version}
    for later in history:
        if 0 < (offset := seconds_between(start, later.effective_at)) < options.duration_seconds:
            changes[offset] = later
    ends = [*changes, options.duration_seconds][1:]
    return [
        PricePeriod(tariff_of(version, options.plan), start + timedelta(seconds=offset), end - offset)
        for (offset, version), end in zip(changes.items(), ends, strict=True)
    ]
