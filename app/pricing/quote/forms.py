"""Remember previews as JSON with blanks for their names: a fleet repeats a few pods under many names."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from app.catalogs.model import CatalogVersion
from app.pricing.objects import Metadata
from app.pricing.options import QuoteOptions
from app.pricing.period import split_period
from app.pricing.quote.quoting import quote
from app.pricing.quote.request import QuoteRequest
from app.pricing.reply import Quote
from app.pricing.runs import RunCounter
from app.pricing.tariff import Tariff
from app.settings import MIB, Limits

_Key = tuple[Tariff, QuoteOptions, bytes]

_ENCODE = msgspec.json.Encoder().encode
_MOST_SEEN = 2**15
_BLANK: Any = msgspec.Raw(b"\0")  # JSON escapes this byte, so no text can pass for it


class QuoteForms:
    """Threads may share one. The limits that bear on a single pod have to stay the same between calls."""

    def __init__(self, capacity_bytes: int = 32 * MIB) -> None:
        self._capacity = self._room = capacity_bytes
        self._forms: dict[_Key, list[bytes]] = {}
        self._seen: set[int] = set()

    def quote_json(
        self,
        request: QuoteRequest,
        history: Sequence[CatalogVersion],
        now: datetime,
        limits: Limits,
        counter: RunCounter | None = None,
    ) -> bytes:
        """Return exactly what encoding the result of `quote` would."""
        key = _key(request, history, now)
        if not (form := key and self._forms.get(key)):
            priced = quote(request, history, now, limits, counter)
            if not key or priced.warnings or not self._is_repeat(key):  # warnings hold names too
                return _ENCODE(priced)
            form = self._remember(key, priced)
        workload = request.manifest.workloads[0]
        reference, name = _ENCODE(request.options.reference), _ENCODE(workload.name)
        namespace = _ENCODE(workload.namespace)
        return b"".join((form[0], reference, form[1], namespace, form[2], name, form[3], namespace, form[4]))

    def _is_repeat(self, key: _Key) -> bool:
        """Requests that come only once, such as pods with their own lifetimes, would push out the rest."""
        if (mark := hash(key)) in self._seen:
            return True
        if len(self._seen) >= _MOST_SEEN:
            self._seen.clear()
        self._seen.add(mark)
        return False

    def _remember(self, key: _Key, priced: Quote) -> list[bytes]:
        [item], [total] = priced.items, priced.namespaces
        priced.reference = item.namespace = item.name = total.namespace = _BLANK
        json = _ENCODE(priced)
        size = len(json) + len(key[2])
        if size > self._room:
            self._forms.clear()
            self._room = self._capacity
        self._room -= size
        self._forms[key] = form = json.split(b"\0")
        return form


def _key(request: QuoteRequest, history: Sequence[CatalogVersion], now: datetime) -> _Key | None:
    """Return all that the quote depends on, apart from its names. None if it is not one plain workload."""
    manifest, options = request.manifest, request.options
    findings = manifest.findings
    if request.baseline or len(manifest.workloads) != 1 or manifest.skipped:
        return None
    workload = manifest.workloads[0]
    if findings.faults or findings.notices or workload.timetable:  # a schedule's runs depend on `now`
        return None
    spans = split_period(options, history, now)
    if len(spans) > 1:
        return None
    metadata = Metadata(annotations=workload.metadata.annotations)
    nameless = replace(workload, namespace="", name="", metadata=metadata)
    return spans[0].tariff, replace(options, reference=None), _ENCODE(nameless)
