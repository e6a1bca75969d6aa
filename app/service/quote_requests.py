"""Read a request for a quote: its options, its manifest and its baseline."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw

from app.errors import InvalidInputError, MalformedBodyError, Notice, join_path
from app.intake.documents import Document
from app.intake.envelope import embedded_documents, open_envelope, read_body
from app.intake.objects import RawObject, flatten
from app.pricing.manifest import Manifest, priced_fields, read_manifest
from app.pricing.options import QuoteOptions
from app.pricing.workloads import KINDS
from app.schemas.base import load_options
from app.schemas.quote_options import QuoteOptionsSchema, is_reference
from app.settings import Limits

Query = Sequence[tuple[str, str]]

_SCHEMA = QuoteOptionsSchema()
_NO_OPTIONS = QuoteOptions()
_SCALARS = (str, int)
_LONGEST_CACHED_OPTION = 100


class _Peek(msgspec.Struct):
    kind: str = ""


_PEEK = msgspec.json.Decoder(_Peek)


class QuoteRequest(msgspec.Struct, gc=False):
    options: QuoteOptions
    manifest: Manifest
    baseline: Manifest | None
    body: bytes | Raw  # kept to find the lines of faults

    @property
    def reference(self) -> str | None:
        return self.options.reference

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
    is_small = len(body) <= limits.max_quote_bytes and body.count(b"{") + body.count(b"[") <= limits.max_depth
    if is_small and (workload := lone_workload(body)):
        return QuoteRequest(_options(query, {}, limits), read_manifest((workload,), limits), None, body)
    return request_from(read_body(body, limits, "max_quote_bytes"), body, query, limits)


def lone_workload(json: bytes | Raw) -> RawObject | None:
    """Most requests are a single workload in JSON, which needs no unpacking, splitting or flattening."""
    try:
        kind = _PEEK.decode(json).kind
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return None
    return RawObject(kind, "", Raw(json)) if kind in KINDS else None


def request_from(
    documents: Sequence[Document], body: bytes | Raw, query: Query, limits: Limits, shared: bool = False
) -> QuoteRequest:
    """If the query is `shared` by many requests, an envelope's own options win over it."""
    documents, given = open_envelope(documents, "manifest", limits, embedded=("baseline",))
    baseline = given.pop("baseline", None)
    if shared:
        query = [pair for pair in query if pair[0] not in given]
    options = _options(query, given, limits)
    manifest = _manifest(documents, "", limits)
    return QuoteRequest(options, manifest, None if baseline is None else _baseline(baseline, limits), body)


def _manifest(documents: Sequence[Document], root: str, limits: Limits) -> Manifest:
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


def _options(query: Query, given: Mapping[str, Any], limits: Limits) -> QuoteOptions:
    if not query and not given:
        return _NO_OPTIONS
    options = _load(query, given)
    for name, count in (("replicas", options.replicas), ("nodes", options.nodes)):
        if count and count > limits.max_replicas:
            raise limits.exceeded("max_replicas", "The number of pods", "write a smaller number", name)
    period = "end" if "end" in given or "end" in dict(query) else "durationSeconds"
    for name, seconds in ((period, options.duration_seconds), ("runSeconds", options.run_seconds)):
        if seconds and seconds > limits.max_period_seconds:
            raise limits.exceeded("max_period_seconds", "The time in seconds", "quote a shorter one", name)
    return options


def _load(query: Query, given: Mapping[str, Any]) -> QuoteOptions:
    """Callers repeat their options, apart from `reference`, and loading them costs more than pricing does."""
    reference = given.get("reference")
    rest = tuple(pair for pair in given.items() if pair[0] != "reference")
    cacheable = reference is None or (
        type(reference) is str and is_reference(reference) and "reference" not in dict(query)
    )
    if cacheable and all(
        type(value) in _SCALARS and len(str(value)) < _LONGEST_CACHED_OPTION for _, value in rest
    ):
        options = _load_cached(tuple(query), rest)
        return options if reference is None else msgspec.structs.replace(options, reference=reference)
    loaded: QuoteOptions = load_options(_SCHEMA, query, given)
    return loaded


@lru_cache(maxsize=1024)
def _load_cached(query: tuple[tuple[str, str], ...], given: tuple[tuple[str, Any], ...]) -> QuoteOptions:
    loaded: QuoteOptions = load_options(_SCHEMA, query, dict(given))
    return loaded
