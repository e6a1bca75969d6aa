"""A fast path for block-style YAML, as kubectl and Helm print it: an entry a line, most lines repeated.

It decides nothing that is hard. An entry that is more than one simple line goes to the full parser,
and so does the whole text if anything about it is unusual or wrong.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from app.intake.guards import too_many
from app.settings import Limits

ITEMS_DEPTH = 2  # of the items of a List

_LINE = re.compile(r"( *)(- )?(?:([\w./][!-~]{0,300}):(?: +|$))?(.*)", re.ASCII)
_QUOTED = re.compile(r""""[ !#-\[\]-~]*"|'[ -&(-~]*'""")
_PLAIN = re.compile(r"(?:[\w./$(+~]|--?\w)[ -~]*(?<![ :])", re.ASCII)
_BLANK = re.compile(r" *(?:#[ -~]*)?")
_OTHER_BREAKS = ("\r", "\x85", "\u2028", "\u2029", "\ufeff")
_REMEMBERED_LINES = 100_000
# What a line holds in place of a scalar.
_NOTHING, _OPEN, _HARD, _NEW_DOCUMENT, _EMPTY_MAPPING, _EMPTY_LIST = (object() for _ in range(6))
_SPECIAL = {"": _OPEN, "{}": _EMPTY_MAPPING, "[]": _EMPTY_LIST}


class UnusualError(Exception):
    """Only the full parser can read this text, or say what is wrong with it."""


class Rules(NamedTuple):
    limits: Limits
    scalar: Callable[[str], object]  # gives an unquoted scalar its value
    count_limit: str  # names the limit on the number of documents, and of the items in one

    def check_count(self, count: int) -> None:
        if count > getattr(self.limits, self.count_limit):
            raise too_many(self.limits, self.count_limit)


class _Line(NamedTuple):
    indent: int
    dash: bool
    key: str | None
    value: Any


class LineReader:
    """`parse(text, depth)` is the full parser, for one entry that lies `depth` levels down."""

    def __init__(self, text: str, rules: Rules, parse: Callable[[str, int], Any]) -> None:
        text = text.replace("\r\n", "\n")
        # Mostly empty lines would take far more memory as a list than as text.
        if any(mark in text for mark in _OTHER_BREAKS) or text.count("\n") > 100 + len(text) // 8:
            raise UnusualError
        self._texts = text.split("\n")
        self._rules = rules
        self._parse = parse
        self._hard_entries = 0
        self._known: dict[str, _Line] = {}
        self._advance(-1)

    def documents(self) -> list[Any]:
        documents = []
        while self._index < len(self._texts):
            if self._line.value is _NEW_DOCUMENT:
                self._advance(self._index)
                continue
            documents.append(self._block(1))
            self._rules.check_count(len(documents))
            if self._line.value is not _NEW_DOCUMENT:
                raise UnusualError
        return documents

    def _advance(self, index: int) -> None:
        """Move to the first line after `index` that holds something."""
        texts = self._texts
        while (index := index + 1) < len(texts):
            line = self._known.get(texts[index]) or self._classify(texts[index])
            if line.value is not _NOTHING:
                break
        else:
            line = _Line(-1, False, None, _NEW_DOCUMENT)
        self._index: int = index
        self._line: _Line = line

    def _classify(self, text: str) -> _Line:
        if _BLANK.fullmatch(text):
            line = _Line(0, False, None, _NOTHING)
        elif text == "---":
            line = _Line(-1, False, None, _NEW_DOCUMENT)
        else:
            indent, dash, key, value = _LINE.match(text).groups()  # type: ignore[union-attr]  # always matches
            line = _Line(len(indent), bool(dash), key, self._value(value) if key or value else _HARD)
        if len(self._known) < _REMEMBERED_LINES:
            self._known[text] = line
        return line

    def _value(self, text: str) -> object:
        if _PLAIN.fullmatch(text) and ": " not in text and " #" not in text:
            return self._rules.scalar(text)
        return text[1:-1] if _QUOTED.fullmatch(text) else _SPECIAL.get(text, _HARD)

    def _block(self, depth: int) -> Any:
        if depth >= self._rules.limits.max_depth - 1:
            raise UnusualError
        return self._sequence(depth) if self._line.dash else self._mapping(self._line.indent, depth)

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        column = self._line.indent
        while self._line.dash and self._line.indent == column:
            items.append(
                self._mapping(column + 2, depth + 1) if self._line.key else self._entry(column, depth)
            )
            if depth <= ITEMS_DEPTH:
                self._rules.check_count(len(items))
        return items

    def _mapping(self, column: int, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while True:
            key = self._line.key
            if key is None or key in mapping:
                raise UnusualError
            mapping[key] = self._entry(column, depth)
            if self._line.indent != column or self._line.dash:
                return mapping

    def _entry(self, column: int, depth: int) -> Any:
        """Return the value of the entry whose key, or else whose dash, stands in `column`."""
        start, value = self._index, self._line.value
        self._advance(start)
        following = self._line
        if value is _OPEN:
            nested = following.indent > column or (following.indent == column and following.dash)
            return self._block(depth + 1) if nested else self._rules.scalar("")
        if value is _HARD or following.indent > column:
            return self._hard_entry(start, column, depth)
        if type(value) is object:
            return {} if value is _EMPTY_MAPPING else []
        return value

    def _hard_entry(self, start: int, column: int, depth: int) -> Any:
        self._hard_entries += 1
        if (
            self._hard_entries > 10 + start // 8
        ):  # starting the full parser this often costs more than it saves
            raise UnusualError
        while self._line.indent > column:
            self._advance(self._index)
        first, *rest = self._texts[start : self._index]
        ending = [""] if self._index < len(self._texts) else []
        entry = self._parse("\n".join([" " * column + first[column:], *rest, *ending]), depth - 1)
        if not isinstance(entry, dict | list) or len(entry) != 1:
            raise UnusualError
        return entry.popitem()[1] if isinstance(entry, dict) else entry[0]
