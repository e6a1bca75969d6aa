"""Tell raw Kubernetes objects from an envelope that holds them beside the options."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Raw

from app.errors import InvalidInputError
from app.intake.documents import Document, counted_top_level, read_documents
from app.intake.guards import LARGEST_COUNT
from app.intake.objects import decode, field_error
from app.intake.text import read_text
from app.settings import Limits

_COUNT_LIMITS = {"max_quote_bytes": "max_manifest_objects", "max_batch_bytes": "max_batch_requests"}
_ANY: msgspec.json.Decoder[Any] = msgspec.json.Decoder()
_TEXT = msgspec.json.Decoder(str)
_NULL = Raw(b"null")


def open_envelope(
    documents: Sequence[Document], key: str, limits: Limits, embedded: Sequence[str] = ()
) -> tuple[Sequence[Document], dict[str, Any]]:
    """Return the objects' documents and the options given beside them under `key`, if any.

    Options named in `embedded` hold documents too, and are left as `Raw` for `embedded_documents`.
    """
    envelope = documents[0]
    if len(documents) > 1 or not isinstance(envelope, dict) or key not in envelope or "kind" in envelope:
        return documents, {}
    size = sum(len(value) for name, value in envelope.items() if name != key and name not in embedded)
    if size > limits.max_option_bytes:
        raise limits.exceeded(
            "max_option_bytes", "The size of the options in bytes", f"put objects under {key}"
        )
    options = {
        name: value if name in embedded else decode(_ANY, value, name)
        for name, value in envelope.items()
        if name != key and value != _NULL
    }
    return embedded_documents(envelope[key], key, limits), options


def embedded_documents(value: Raw, path: str, limits: Limits) -> list[Document]:
    """Read an option that holds an object, a list of objects, or their YAML or JSON text."""
    first = bytes(memoryview(value)[:1])
    if first == b'"':
        return read_body(decode(_TEXT, value, path).encode(), limits, "max_snapshot_bytes")
    if first not in (b"{", b"["):
        raise InvalidInputError.at(path, "write an object, a list of objects or YAML text here")
    try:
        return [counted_top_level(memoryview(value), limits)]
    except msgspec.ValidationError as error:
        raise field_error(error, path) from None
    except msgspec.DecodeError:
        raise InvalidInputError.at(path, "a key is not valid UTF-8; save the file as UTF-8") from None


def read_body(body: bytes | memoryview, limits: Limits, size_limit: str) -> list[Document]:
    count_limit = _COUNT_LIMITS.get(size_limit, LARGEST_COUNT)
    return read_documents(read_text(body, limits, size_limit), limits, count_limit)
