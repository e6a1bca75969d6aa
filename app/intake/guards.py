"""Measure JSON before it is decoded, so that input past a limit costs little time and memory."""

import threading
from typing import Any

import msgspec
from msgspec import Raw

from app.errors import TooLargeError
from app.settings import MIB, Limits

LARGEST_COUNT = "max_snapshot_objects"

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_DEPTH_CHECKED_UP_TO = 4 * MIB  # above this, the decoder's own recursion guard does the refusing
_USUAL_KEYS = 32
_COUNTED_FROM = MIB  # below this, even an array of the smallest items fits in little memory


def too_deep(limits: Limits) -> TooLargeError:
    return limits.exceeded("max_depth", "The nesting", "flatten the document")


def too_many(limits: Limits, count_limit: str, path: str = "") -> TooLargeError:
    return limits.exceeded(count_limit, "The number of objects", "send fewer at a time", path)


def too_many_keys(limits: Limits, path: str = "") -> TooLargeError:
    return limits.exceeded(
        "max_object_keys", "The number of keys in one object", "send objects in a list", path
    )


def surplus_keys(document: object) -> int:
    """The keys beyond what any Kubernetes object has. Over a whole body, they count towards one limit."""
    return max(0, len(document) - _USUAL_KEYS) if isinstance(document, dict) else 0


def is_deeper(json: memoryview, depth: int) -> bool:
    if len(json) > _DEPTH_CHECKED_UP_TO:
        return False
    text = bytes(json)
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = text.translate(_AS_BRACKETS, _NOT_STRUCTURE)
    if structure.count(b"[") <= depth:
        return False
    brackets = b"".join(structure.replace(b'""', b"").split(b'"')[::2])
    for _ in range(depth):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


class _TooManyError(Exception):
    pass


class _Counted(msgspec.Struct, gc=False):
    def __post_init__(self) -> None:
        _count_down()


class _CountedKey(str):
    """A type that msgspec does not know, so that it calls our hook for each key."""


def _count_key(_: type, key: str) -> _CountedKey:
    _count_down()
    return _CountedKey(key)


def _count_down() -> None:
    _countdown.left -= 1
    if _countdown.left < 0:
        raise _TooManyError


_countdown = threading.local()
_COUNTER: msgspec.json.Decoder[Any] = msgspec.json.Decoder(
    list[_Counted | list[_Counted | None] | None] | None
)
_KEY_COUNTER = msgspec.json.Decoder(dict[_CountedKey, Raw], dec_hook=_count_key)
_OBJECT = msgspec.json.Decoder(dict[str, Raw])


def split_object(json: memoryview | Raw, limits: Limits, path: str = "") -> dict[str, Raw]:
    """Decode an object's keys alone. A large one is refused as soon as it has too many."""
    if len(json) < _COUNTED_FROM:
        return _OBJECT.decode(json)
    _countdown.left = limits.max_object_keys
    try:
        return {str(key): value for key, value in _KEY_COUNTER.decode(json).items()}
    except _TooManyError:
        raise too_many_keys(limits, path) from None


def has_more_objects(array: memoryview | Raw, limit: int) -> bool:
    """Count a large array's objects, and stop at the limit: a decoder would first allocate them all.

    Raises msgspec.ValidationError at an item that is neither an object nor a list of objects.
    """
    if len(array) < _COUNTED_FROM:
        return False
    _countdown.left = limit
    try:
        return len(_COUNTER.decode(array) or ()) > limit
    except _TooManyError:
        return True
    except msgspec.ValidationError:
        msgspec.json.decode(array, type=Raw)  # if the real cause is deep nesting, this says so
        raise
