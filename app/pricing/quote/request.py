"""Read a request for a quote: its options, its manifest and its baseline."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from app.catalogs.model import CatalogVersion
from app.errors import EmptyBodyError, InvalidInputError, MalformedBodyError, Notice, join_path
from app.intake.documents import Document
from app.intake.envelope import embedded_documents, open_envelope, read_body
from app.intake.objects import flatten
from app.intake.options import load_options
from app.pricing.manifest.priced_fields import priced_fields
from app.pricing.manifest.reader import Manifest, ReadOptions, read_manifest
from app.pricing.quote.options import QuoteOptions, QuoteOptionsSchema
from app.settings import Limits

Query = Sequence[tuple[str, str]]

_SCHEMA = QuoteOptionsSchema()
_FIELDS = {field.data_key or name: name for name, field in _SCHEMA.fields.items()}
_NO_OPTIONS = QuoteOptions()
_NULL = Raw(b"null")
_ENCODE = msgspec.json.Encoder(order="sorted").encode


class QuoteRequest(msgspec.Struct, gc=False):
    options: QuoteOptions
    manifest: Manifest
    baseline: Manifest | None
    body: bytes | Raw  # kept to find the lines of faults

    def priced_input(self, history: Sequence[CatalogVersion] = ()) -> bytes:
        """Return, as canonical JSON, all that the quote depends on and nothing else that was sent."""
        mapped = {each.annotation or "" for version in history for each in version.catalog.selectors}
        mapped |= {version.catalog.sizing.spec_annotation for version in history}
        fields: dict[str, Any] = {"options": self.options}
        for name, manifest in (("workloads", self.manifest), ("baseline", self.baseline)):
            if manifest:
                encoded = sorted(_ENCODE(priced_fields(each, mapped)) for each in manifest.pod_sets)
                fields[name] = [Raw(each) for each in encoded]
                if manifest.unpriced:
                    fields[f"{name}Unpriced"] = sorted(
                        (one.kind, one.namespace, one.name) for one in manifest.unpriced
                    )
                if manifest.findings.faults:
                    fields["faulty"] = True
        return _ENCODE(fields)


def read_request(body: bytes, query: Query, limits: Limits, rules_path: str = "") -> QuoteRequest:
    """`rules_path` names a file or folder of rules for kinds, beyond the bundled ones."""
    return _request(read_body(body, limits, "max_quote_bytes"), body, query, limits, rules_path)


def read_batched_request(sent: Raw, query: Query, limits: Limits, rules_path: str) -> QuoteRequest:
    """The query is the whole batch's, so an envelope's own options win over it."""
    if len(sent) > limits.max_quote_bytes:
        raise limits.exceeded("max_quote_bytes", "The size of this request in bytes", "split it")
    documents = embedded_documents(sent, "", limits)
    if query and isinstance(envelope := documents[0], dict) and "manifest" in envelope:
        query = [pair for pair in query if envelope.get(pair[0], _NULL) == _NULL]
    return _request(documents, sent, query, limits, rules_path)


def _request(
    documents: Sequence[Document], body: bytes | Raw, query: Query, limits: Limits, rules_path: str
) -> QuoteRequest:
    documents, given = open_envelope(documents, "manifest", limits, ("baseline",))
    baseline = given.pop("baseline", None)
    options = read_options(query, given, limits) if query or given else _NO_OPTIONS
    # Either side of a comparison may have no workloads.
    reading = ReadOptions(rules_path, baseline is not None, options.run_seconds is not None)
    manifest = _manifest(documents, "", limits, reading)
    return QuoteRequest(
        options, manifest, None if baseline is None else _baseline(baseline, limits, reading), body
    )


def _manifest(documents: Sequence[Document], root: str, limits: Limits, reading: ReadOptions) -> Manifest:
    notices: list[Notice] = []
    objects = flatten(documents, limits, "max_manifest_objects", notices)
    if root:
        objects = [replace(each, path=join_path(root, each.path)) for each in objects]
    return read_manifest(objects, limits, notices, reading)


def _baseline(value: Raw, limits: Limits, reading: ReadOptions) -> Manifest:
    try:
        return _manifest(embedded_documents(value, "", limits), "baseline", limits, reading)
    except EmptyBodyError:
        return _manifest([], "baseline", limits, reading)
    except (InvalidInputError, MalformedBodyError) as error:
        faults = [replace(each, path=join_path("baseline", each.path)) for each in error.faults]
        raise (error.of(faults) if faults else error.at("baseline", error.detail)) from None


@lru_cache(maxsize=256)  # a caller uses the same few sets of options
def _schema_for(names: frozenset[str]) -> QuoteOptionsSchema:
    """marshmallow takes time over every field of a schema, given or not."""
    return QuoteOptionsSchema(only=[_FIELDS[name] for name in names])


def read_options(query: Query, given: dict[str, Any], limits: Limits) -> QuoteOptions:
    names = frozenset(given).union(name for name, _ in query)
    options: QuoteOptions = load_options(
        _schema_for(names) if names <= _FIELDS.keys() else _SCHEMA, query, given
    )
    for name, count in (("replicas", options.replicas), ("nodes", options.nodes)):
        if count and count > limits.max_replicas:
            raise limits.exceeded("max_replicas", "The number of pods", "write a smaller number", name)
    period = "end" if "end" in given or "end" in dict(query) else "durationSeconds"
    for name, seconds in ((period, options.duration_seconds), ("runSeconds", options.run_seconds)):
        if seconds and seconds > limits.max_period_seconds:
            raise limits.exceeded("max_period_seconds", "The time in seconds", "quote a shorter one", name)
    return options
