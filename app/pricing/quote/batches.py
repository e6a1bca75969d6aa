"""Answer many independent requests for quotes at once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache

import msgspec
from msgspec import Raw

from app.catalogs.model import CatalogVersion
from app.errors import InvalidInputError, ProblemError
from app.intake.envelope import read_body
from app.intake.objects import decode_items
from app.intake.options import load
from app.pricing.quote.options import BatchSchema
from app.pricing.quote.quoting import quote
from app.pricing.quote.request import Query, read_batched_request, read_options
from app.pricing.reply import BatchReply, BatchResult
from app.pricing.schedules.runs import RunCounter
from app.settings import Limits

History = Callable[[str | None], Sequence[CatalogVersion]]  # None asks for the default catalog's

_ENCODE = msgspec.json.Encoder().encode
_LEAST_ALIAS_NODES = 2000


def quote_batch(
    body: bytes, query: Query, history: History, now: datetime, limits: Limits, rules_path: str = ""
) -> BatchReply:
    """Options in the query hold for each request that does not give its own."""
    read_options(query, {}, limits)  # a fault here is the whole batch's
    requests = _read_batch(body, limits)
    # The limits that bound work are shared, so that a batch cannot multiply them.
    alias_share = max(limits.max_alias_nodes // (len(requests) or 1), _LEAST_ALIAS_NODES)
    limits = replace(limits, max_alias_nodes=min(alias_share, limits.max_alias_nodes))
    counter = RunCounter(limits)
    history = cache(history)  # one batch sees one state of each catalog
    results = []
    for sent in requests:
        try:
            request = read_batched_request(sent, query, limits, rules_path)
            priced = quote(request, history(request.options.catalog), now, limits, counter)
            results.append(BatchResult(200, priced, None))
        except ProblemError as error:
            if error.status >= 500:
                raise
            results.append(BatchResult(error.status, None, error.document()))
    quoted = sum(result.quote is not None for result in results)
    return BatchReply(results, quoted, len(results) - quoted)


def _read_batch(body: bytes, limits: Limits) -> list[Raw]:
    first, *others = read_body(body, limits, "max_batch_bytes")
    if others:  # JSON Lines, or YAML documents
        requests = [Raw(_ENCODE(document)) for document in (first, *others)]
    elif isinstance(first, list):
        requests = first
    elif "requests" in first:
        load(BatchSchema(), dict.fromkeys(first, ()))
        requests = decode_items(first["requests"], "requests", limits, "max_batch_requests")
    else:
        raise InvalidInputError.at("requests", 'send a JSON array of requests, or {"requests": [...]}')
    if len(requests) > limits.max_batch_requests:
        raise limits.exceeded(
            "max_batch_requests", "The number of requests", "send several batches", "requests"
        )
    return requests
