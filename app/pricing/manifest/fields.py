"""Find a field in an object by its path, and decode no more of the object than that takes."""

import re
from collections.abc import Container, Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from app.errors import join_path
from app.intake.objects import decode

T = TypeVar("T")

_STEP = re.compile(r"\[([^\]]+)\]|([^.\[]+)")
_MAPPING = msgspec.json.Decoder(dict[str, Raw])
_LIST = msgspec.json.Decoder(list[Raw])
_ANY: msgspec.json.Decoder[Any] = msgspec.json.Decoder()
_NULL = Raw(b"null")
_DEEPEST_SEARCH = 16


class Field:
    """A part of an object, still as JSON, with its path in the input."""

    __slots__ = ("_children", "json", "path")

    def __init__(self, json: Raw, path: str) -> None:
        self.json, self.path = json, path
        self._children: dict[str, Field] | None = None

    @property
    def is_mapping(self) -> bool:
        return memoryview(self.json)[0] == ord("{")

    @property
    def is_list(self) -> bool:
        return memoryview(self.json)[0] == ord("[")

    @property
    def scalar(self) -> Any:
        """None for a mapping or a list."""
        return None if self.is_mapping or self.is_list else self.decode(_ANY)

    def decode(self, decoder: msgspec.json.Decoder[T] = _ANY) -> T:
        return decode(decoder, self.json, self.path)

    def children(self) -> dict[str, "Field"]:
        """Return the values of a mapping by key, or the items of a list by index. Nulls are left out."""
        if self._children is None:
            found: list[tuple[str, str, Raw]] = []
            if self.is_mapping:
                found = [(key, key, json) for key, json in self.decode(_MAPPING).items()]
            elif self.is_list:
                found = [(str(index), f"[{index}]", json) for index, json in enumerate(self.decode(_LIST))]
            self._children = {
                key: Field(json, join_path(self.path, step)) for key, step, json in found if json != _NULL
            }
        return self._children

    def get(self, path: str) -> "Field | None":
        """Follow a path such as `spec.tasks[0]` or `metadata.labels[example.com/key]`."""
        field = self
        for bracketed, plain in _STEP.findall(path):
            if not (child := field.children().get(bracketed or plain)):
                return None
            field = child
        return field

    def value(self, path: str) -> Any:
        """Return the scalar at a path, or None."""
        return field.scalar if (field := self.get(path)) else None

    def search(
        self, keys: re.Pattern[bytes], skip: Container[str] = (), depth: int = 0
    ) -> Iterator[tuple["Field", str, "Field"]]:
        """Yield the parent, key and value of each entry with one of these keys, but none below `skip`."""
        if depth < _DEEPEST_SEARCH and keys.search(self.json):
            for key, child in self.children().items():
                if keys.fullmatch(b'"%b":' % key.encode()):
                    yield self, key, child
                if key not in skip:
                    yield from child.search(keys, skip, depth + 1)


def key_pattern(*keys: str) -> re.Pattern[bytes]:
    return re.compile(rb'"(?:%b)"\s*:' % "|".join(keys).encode())
