"""Read pods from the output of `kubectl get pods`, as it comes."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from app.errors import InvalidInputError, Notice, shown
from app.intake.envelope import read_body
from app.intake.objects import decode, flatten
from app.settings import Limits

Event = dict[str, Any]  # a watch event: `type` and `object`

_OBJECT = msgspec.json.Decoder(dict[str, Any])
_UNSENT = ("env", "command", "args")


def read_events(lines: Iterable[bytes], limits: Limits, notices: list[Notice]) -> Iterator[Event]:
    """Each JSON value is read as soon as it is whole, and any other format when the input ends."""
    for text in _values(lines):
        for raw in flatten(
            read_body(text, limits, "max_snapshot_bytes"), limits, "max_snapshot_objects", notices
        ):
            fields = decode(_OBJECT, raw.json, raw.path)
            event = fields if "object" in fields else {"type": "ADDED", "object": fields}
            if event.get("type") == "ERROR":
                raise InvalidInputError(f"The watch failed: {shown(event['object'], 300)}; start it again")
            if event.get("type") != "BOOKMARK":
                yield event | {"object": _without_secrets(event["object"])}


def _values(lines: Iterable[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    for line in lines:
        held.append(line)
        if (
            line.startswith((b"{", b"}"))
            and line.rstrip().endswith(b"}")
            and _is_json(text := b"".join(held))
        ):
            held.clear()
            yield text
    if (rest := b"".join(held)).strip():
        yield rest


def _is_json(text: bytes) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _without_secrets(value: Any) -> Any:
    """Also leave out the two large fields that repeat the rest of the pod."""
    if isinstance(value, list):
        return [_without_secrets(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_secrets(each)
        for key, each in value.items()
        if not (key in _UNSENT and isinstance(each, list))
        and key not in ("managedFields", "kubectl.kubernetes.io/last-applied-configuration")
    }
