"""Read a request for a quote: its options, its manifest and its baseline."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw

from app.errors import InvalidInputError, MalformedBodyError, Notice, join_path
from app.intake.documents import Document
from app.intake.envelope import embedded_documents, open_envelope, read_body
from app.intake.objects import RawObject, flatten
from app.intake.options import load_options
from app.pricing.manifest import Manifest, read_manifest
from app.pricing.options import QuoteOptions
from app.pricing.priced_fields import priced_fields
from app.pricing.quote.options import QuoteOptionsSchema, is_reference
from app.pricing.workloads import KINDS
from app.settings import Limits

Query = Sequence[tuple[str, str]]

_SCHEMA = QuoteOptionsSchema()
_NO_OPTIONS = QuoteOptions()
_NULL = Raw(b"null")
_ENCODE = msgspec.json.Encoder().encode
_KINDS = {_ENCODE(kind): kind for kind in KINDS}
_LARGEST_CACHED_BYTES = 512
_PERIOD = frozenset({"start", "end"})


class QuoteRequest(msgspec.Struct, gc=False):
    options: QuoteOptions
    manifest: Manifest
    baseline: Manifest | None
    body: bytes | Raw  # kept to find the lines of faults

    def priced_input(self) -> bytes:
        """Return, as canonical JSON, all that the quote depends on and nothing else that was sent."""
        fields: dict[str, Any] = {"options": self.options}
        for name, manifest in (("workloads", self.manifest), ("baseline", self.baseline)):
            if manifest:
                workloads = [
                    msgspec.json.encode(priced_fields(each), order="sorted") for each in manifest.workloads
                ]
                fields[name] = [Raw(each) for each in sorted(workloads)]
                if manifest.findings.faults:
                    fields["faulty"] = True
        return msgspec.json.encode(fields, order="sorted")


def read_request(body: bytes, query: Query, limits: Limits) -> QuoteRequest:
    return _request(read_body(body, limits, "max_quote_bytes"), body, query, limits)


def read_batched_request(sent: Raw, query: Query, limits: Limits) -> QuoteRequest:
    """The query is the whole batch's, so an envelope's own options win over it."""
    if len(sent) > limits.max_quote_bytes:
        raise limits.exceeded("max_quote_bytes", "The size of this request in bytes", "split it")
    documents = embedded_documents(sent, "", limits)
    if query and isinstance(envelope := documents[0], dict) and "manifest" in envelope:
        query = [pair for pair in query if envelope.get(pair[0], _NULL) == _NULL]
    return _request(documents, sent, query, limits)


def _request(documents: Sequence[Document], body: bytes | Raw, query: Query, limits: Limits) -> QuoteRequest:
    documents, given = open_envelope(documents, "manifest", limits, ("baseline",))
    baseline = given.pop("baseline", None)
    options = read_options(query, given, limits) if query or given else _NO_OPTIONS
    manifest = _manifest(documents, "", limits)
    return QuoteRequest(options, manifest, None if baseline is None else _baseline(baseline, limits), body)


def _manifest(documents: Sequence[Document], root: str, limits: Limits) -> Manifest:
    first = documents[0]
    # Most manifests are a single workload, which needs no flattening.
    if (
        len(documents) == 1
        and isinstance(first, dict)
        and (kind := _KINDS.get(bytes(first.get("kind", _NULL))))
    ):
        return read_manifest((RawObject(kind, root, Raw(_ENCODE(first))),), limits)
    notices: list[Notice] = []
    objects = flatten(documents, limits, "max_manifest_objects", notices)
    if root:
        objects = [each._replace(path=join_path(root, each.path)) for each in objects]
    return read_manifest(objects, limits, notices, may_be_empty=bool(root))


def _baseline(value: Raw, limits: Limits) -> Manifest:
    try:
        return _manifest(embedded_documents(value, "", limits), "baseline", limits)
    except (InvalidInputError, MalformedBodyError) as error:
        faults = [
            msgspec.structs.replace(each, path=join_path("baseline", each.path)) for each in error.faults
        ]
        raise (error.of(faults) if faults else error.at("baseline", error.detail)) from None


def read_options(query: Query, given: dict[str, Any], limits: Limits) -> QuoteOptions:
    """Loading options costs more than pricing does, and callers repeat all but these two."""
    reference, seconds = given.get("reference"), given.get("durationSeconds")
    own: dict[str, Any] = {}
    others, queried = dict(given), dict(query)
    if type(reference) is str and is_reference(reference) and "reference" not in queried:
        own["reference"] = others.pop("reference")
    if (
        type(seconds) is int
        and 0 < seconds <= limits.max_period_seconds
        and "durationSeconds" not in queried
        and _PERIOD.isdisjoint(given | queried)
    ):
        own["duration_seconds"] = others.pop("durationSeconds")
    json = _ENCODE(others)
    load = _load_cached if len(json) <= _LARGEST_CACHED_BYTES else _load
    options = load(tuple(query), json, limits.max_replicas, limits.max_period_seconds)
    return msgspec.structs.replace(options, **own)


def _load(query: Query, json: bytes, max_replicas: int, max_period_seconds: int) -> QuoteOptions:
    given = msgspec.json.decode(json)
    options: QuoteOptions = load_options(_SCHEMA, query, given)
    limits = Limits(max_replicas=max_replicas, max_period_seconds=max_period_seconds)
    for name, count in (("replicas", options.replicas), ("nodes", options.nodes)):
        if count and count > max_replicas:
            raise limits.exceeded("max_replicas", "The number of pods", "write a smaller number", name)
    period = "end" if "end" in given or "end" in dict(query) else "durationSeconds"
    for name, seconds in ((period, options.duration_seconds), ("runSeconds", options.run_seconds)):
        if seconds and seconds > max_period_seconds:
            raise limits.exceeded("max_period_seconds", "The time in seconds", "quote a shorter one", name)
    return options


_load_cached = lru_cache(maxsize=1024)(_load)
