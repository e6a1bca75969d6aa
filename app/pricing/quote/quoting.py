"""Answer a request for a quote. Nothing here needs Flask or a database."""

from collections.abc import Sequence
from datetime import datetime

from app.catalogs.model import CatalogVersion
from app.errors import InvalidInputError, NoMatchingSpecError
from app.pricing.bill import price
from app.pricing.comparison import compare
from app.pricing.period import split_period
from app.pricing.quote.fault_lines import with_lines
from app.pricing.quote.request import QuoteRequest
from app.pricing.reply import Quote
from app.pricing.runs import RunCounter
from app.settings import Limits


def quote(
    request: QuoteRequest,
    history: Sequence[CatalogVersion],
    now: datetime,
    limits: Limits,
    counter: RunCounter | None = None,
) -> Quote:
    """`history` is the chosen catalog's. Requests that share a `counter` share its limit."""
    options, counter = request.options, counter or RunCounter(limits)
    spans = split_period(options, history, now)
    try:
        bill = price(request.manifest, options, spans, counter, limits)
        if request.baseline:
            bill.quote.baseline = compare(price(request.baseline, options, spans, counter, limits), bill)
    except (InvalidInputError, NoMatchingSpecError) as error:
        raise error.of(with_lines(error.faults, bytes(request.body), limits)) from None
    return bill.quote
