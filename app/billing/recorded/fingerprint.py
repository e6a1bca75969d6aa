"""Decide whether a request is the one that a key recorded.

Version 1 is a bare digest of `fingerprint_v1.priced_input`. It is compared, and no longer written.
Version 2 is `2:SENT:PRICED`, and either digest is enough. SENT covers the request without asking the
pricing code, so it holds across upgrades. PRICED lets a retry differ in what bears on no price.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from typing import Any

from app.billing.recorded import fingerprint_v1
from app.errors import EmptyBodyError
from app.intake.documents import Document
from app.intake.envelope import embedded_documents, open_envelope, read_body
from app.intake.objects import flatten
from app.pricing.quote.request import Query
from app.settings import Limits

# Even a digest of a secret would let someone test guesses at it.
_PRIVATE_KINDS = ("Secret", "ConfigMap")
_PRIVATE_LISTS = ("env", "command", "args")


class _LimitsOnly(Limits):
    """A request may have been recorded before podplan learned to refuse it."""

    refuses_cut_lists = False


@cache
def _limits_only(limits: Limits) -> Limits:
    return _LimitsOnly(**asdict(limits))


class SentRequest:
    """The options and objects of a request, whatever its format, before pricing reads or checks them."""

    def __init__(self, body: bytes, query: Query, limits: Limits) -> None:
        limits = _limits_only(limits)
        sent = read_body(body, limits, "max_quote_bytes")
        documents, given = open_envelope(sent, "manifest", limits, ("baseline",))
        self._manifests = {"workloads": _objects(documents, limits)}
        if "baseline" in given:
            self._manifests["baseline"] = []
            with suppress(EmptyBodyError):
                baseline = embedded_documents(given.pop("baseline"), "", limits)
                self._manifests["baseline"] = _objects(baseline, limits)
        self._options = [*query, *given.items()]

    def fingerprint(self, priced_input: bytes) -> str:
        return f"2:{self._digest()}:{_sha256(priced_input)}"

    def matches(self, fingerprint: str, priced_input: bytes | None) -> bool:
        """`priced_input` is None for a request that today's pricing cannot read."""
        if fingerprint.startswith("2:"):
            _, sent, priced = fingerprint.split(":")
            return sent == self._digest() or (priced_input is not None and priced == _sha256(priced_input))
        try:
            return fingerprint == _sha256(fingerprint_v1.priced_input(self._options, self._manifests))
        except fingerprint_v1.UNREADABLE:
            return False

    def _digest(self) -> str:
        fields = {
            name: sorted(
                json.dumps(each, sort_keys=True) for each in objects if each[0] not in _PRIVATE_KINDS
            )
            for name, objects in self._manifests.items()
        }
        fields["options"] = sorted({f"{name}={value}" for name, value in self._options})
        return _sha256(json.dumps(fields, sort_keys=True).encode())


def _objects(documents: Sequence[Document], limits: Limits) -> list[tuple[str, Any]]:
    # Unlike msgspec, json reads 1e999 or half a surrogate pair, which an unpriced field may hold.
    return [
        (each.kind, json.loads(str(each.json, errors="replace"), object_hook=_public, parse_int=_whole))
        for each in flatten(documents, limits, "max_manifest_objects", [])
    ]


def _public(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {key: None for key in _PRIVATE_LISTS if isinstance(fields.get(key), list)}


def _whole(digits: str) -> int:
    return int(digits[:4000])  # Python refuses a longer number


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
