"""Flatten documents and lists into single objects, and decode those with errors that name the field."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

import msgspec
from msgspec import Raw

from app.errors import InvalidInputError, MalformedBodyError, Notice, ProblemError, TooLargeError, join_path
from app.intake.documents import Document
from app.intake.guards import has_more_objects, split_object, surplus_keys, too_deep, too_many, too_many_keys
from app.settings import Limits

T = TypeVar("T")

_LEADING_KIND = re.compile(rb'\{\s*(?:"apiVersion":\s*"[^"\\]*",\s*)?"kind":\s*"(\w+)"')
_ITEMS: msgspec.json.Decoder[list[Raw] | None] = msgspec.json.Decoder(list[Raw] | None)
_TEXT: msgspec.json.Decoder[str | None] = msgspec.json.Decoder(str | None)
_DECODING_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_NULL = Raw(b"null")
_MISMATCH = re.compile(r"Expected `(.+?)`, got `(.+?)`")
_MISSING = "Object missing required field "
_TYPE_NAMES = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "object": "a mapping",
    "array": "a list",
    "datetime": "an RFC 3339 time",
}


class RawObject(msgspec.Struct, frozen=True, gc=False):
    kind: str  # empty if neither the object nor its list names one
    path: str  # where it stands in the input, such as `items[3]`
    json: Raw


def empty_list(kind: str, path: str) -> RawObject:
    """An empty PodList, say, shows that there are no pods, rather than that they were left out."""
    return RawObject(kind, path, Raw(msgspec.json.encode({"kind": kind, "items": []})))


class _Paging(msgspec.Struct, rename={"token": "continue"}):
    token: str | None = None


_PAGING: msgspec.json.Decoder[_Paging | None] = msgspec.json.Decoder(_Paging | None)


def decode(decoder: msgspec.json.Decoder[T], json: bytes | Raw, path: str) -> T:
    try:
        return decoder.decode(json)
    except _DECODING_ERRORS as error:
        raise _refusal(error, path) from None


def decode_items(array: Raw, path: str, limits: Limits, count_limit: str) -> list[Raw]:
    """Split an array of objects. A large one with more than `count_limit` allows is refused unread."""
    try:
        if has_more_objects(array, getattr(limits, count_limit)):
            raise too_many(limits, count_limit, path)
        return _ITEMS.decode(array) or []
    except _DECODING_ERRORS as error:
        raise _refusal(error, path) from None


def decode_keys(json: Raw, path: str, limits: Limits) -> dict[str, Raw]:
    try:
        return split_object(json, limits, path)
    except _DECODING_ERRORS as error:
        raise _refusal(error, path) from None


def too_nested(path: str) -> ProblemError:
    return TooLargeError.at(path, "the nesting is past the limit (PODPLAN_MAX_DEPTH); flatten it")


def _refusal(error: Exception, path: str) -> ProblemError:
    if isinstance(error, msgspec.ValidationError):
        return field_error(error, path)
    if isinstance(error, RecursionError):
        return too_nested(path)
    return MalformedBodyError.at(path, "this text is not valid UTF-8; save the file as UTF-8")


def field_error(error: msgspec.ValidationError, path: str) -> InvalidInputError:
    message, _, place = str(error).partition(" - at `$")
    if mismatch := _MISMATCH.match(message):
        wanted = [_TYPE_NAMES.get(name, name) for name in mismatch[1].split(" | ") if name != "null"]
        message = f"write {' or '.join(wanted)} here, not {_TYPE_NAMES.get(mismatch[2], mismatch[2])}"
        if wanted == ["text"]:
            message += "; put the value in quotes"
    elif message.startswith(_MISSING):
        place, message = f"{place.rstrip('`')}.{message.removeprefix(_MISSING).strip('`')}", "missing; add it"
    return InvalidInputError.at(join_path(path, place.rstrip("`").lstrip(".")), message)


def flatten(
    documents: Sequence[Document],
    limits: Limits,
    count_limit: str,
    notices: list[Notice],
    keeps_empty_lists: bool = False,
) -> list[RawObject]:
    """Return every object. `count_limit` names the limit on how many there may be."""
    flattener = _Flattener(limits, count_limit, keeps_empty_lists)
    objects: list[RawObject] = []
    for index, document in enumerate(documents):
        objects += flattener.document(document, f"documents[{index}]" if len(documents) > 1 else "", "")
    notices += [
        Notice(
            "list_cut_short",
            f"The {kind} is one page of a longer list (it has metadata.continue), so objects are missing. "
            f"Fetch them all with: kubectl get {_resource(kind)} -A -o json",
        )
        for kind, has_more in sorted(flattener.last_page_has_more.items())
        if has_more
    ]
    return objects


def _resource(list_kind: str) -> str:
    return list_kind.removesuffix("List").lower() or "nodes,pods,pdb"


class _Flattener:
    def __init__(self, limits: Limits, count_limit: str, keeps_empty_lists: bool) -> None:
        self._limits = limits
        self._keeps_empty_lists = keeps_empty_lists
        self._count_limit = count_limit
        self._objects_left: int = getattr(limits, count_limit)
        self._keys_left = limits.max_object_keys
        self.last_page_has_more: dict[str, bool] = {}

    def document(
        self, document: Document, path: str, kind: str, json: Raw | None = None
    ) -> Iterator[RawObject]:
        if isinstance(document, list):
            yield from self._items(document, path, kind)
            return
        kind = decode(_TEXT, document.get("kind", _NULL), join_path(path, "kind")) or kind
        if kind.endswith("List") or (not kind and "items" in document):
            paging = decode(_PAGING, document.get("metadata", _NULL), join_path(path, "metadata"))
            self.last_page_has_more[kind or "List"] = bool(paging and paging.token)
            items_path = join_path(path, "items")
            items = self._decode_items(document.get("items", _NULL), items_path)
            if kind and not items and self._keeps_empty_lists:
                yield empty_list(kind, path)
            yield from self._items(items, items_path, kind.removesuffix("List"))
        elif document:
            if json is None:
                self._count(1)
            yield RawObject(kind, path, json or Raw(msgspec.json.encode(document)))

    def _decode_items(self, array: Raw, path: str) -> list[Raw]:
        return decode_items(array, path, self._limits, self._count_limit)

    def _items(self, items: list[Raw], path: str, kind: str) -> Iterator[RawObject]:
        self._count(len(items))
        if path.count("[") > self._limits.max_depth:
            raise too_deep(self._limits)
        for index, item in enumerate(items):
            item_path = f"{path}[{index}]"
            # kubectl prints the kind first, which spares a pass over the whole object.
            leading = _LEADING_KIND.match(item)
            if leading and not leading[1].endswith(b"List"):
                yield RawObject(leading[1].decode(), item_path, item)
            elif memoryview(item)[0] == ord("["):
                yield from self._items(self._decode_items(item, item_path), item_path, kind)
            elif item != _NULL and (fields := decode_keys(item, item_path, self._limits)):
                self._keys_left -= surplus_keys(fields)
                if self._keys_left < 0:
                    raise too_many_keys(self._limits, item_path)
                yield from self.document(fields, item_path, kind, item)

    def _count(self, objects: int) -> None:
        self._objects_left -= objects
        if self._objects_left < 0:
            raise too_many(self._limits, self._count_limit)
