"""Build YAML documents from libyaml's event stream: several times faster than PyYAML's loaders."""

import inspect
import math
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec
import yaml
from yaml import AliasEvent, _yaml
from yaml.cyaml import CBaseLoader

from app.errors import MalformedBodyError, shown
from app.intake.guards import LARGEST_COUNT, surplus_keys, too_deep, too_many, too_many_keys
from app.intake.tool_output import cut_short, ends_inside_list, refuse_if_cut
from app.settings import Limits

_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_OPENING_KEYS = ("apiVersion", "kind")
_MERGE = "<<"
_ITEMS_DEPTH = 2  # how deep the items of a List lie
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
_BEFORE_VALUE = re.compile(rb"^(?:[ -]|\xc2\xa0)*+(?:[\w./-]++:(?: |\xc2\xa0)++)?", re.MULTILINE)
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
}
_NUMBER_STARTS = frozenset("0123456789+-.")
_INTEGER = re.compile(r"[+-]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]+)|0|[1-9][0-9]*)")
_FLOAT = re.compile(r"[+-]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][+-]?[0-9]+)?")
_LONGEST_NUMBER = 100
_SCALARS_REMEMBERED = 4096  # a snapshot's few common values stay in, though its names and uids pass through

# Where each key of a mapping and each item of a list stands, by the id of that mapping or list.
Lines = dict[tuple[int, str | int], int]


def _as_struct(event: type[yaml.Event]) -> type:
    """Have PyYAML's C parser make this event as a struct with the same fields.

    Its own classes are filled in by Python code, which takes a third of the time of reading a snapshot.
    Its loaders and dumpers in C never make an event, so they are not affected.
    """
    struct = msgspec.defstruct(event.__name__, list(inspect.signature(event).parameters), gc=False)
    setattr(_yaml, event.__name__, struct)
    return struct


ScalarEvent = _as_struct(yaml.ScalarEvent)
MappingStartEvent, MappingEndEvent = _as_struct(yaml.MappingStartEvent), _as_struct(yaml.MappingEndEvent)
SequenceStartEvent, SequenceEndEvent = _as_struct(yaml.SequenceStartEvent), _as_struct(yaml.SequenceEndEvent)


def resolve(text: str) -> str | int | float | bool | None:
    """Read an unquoted scalar as kubectl does.

    That differs from PyYAML: `1e3` is a number and `y` is true, while `1:30` and timestamps stay text.
    """
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS or len(text) > _LONGEST_NUMBER:
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match[1] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # kubectl passes numbers on as JSON, in which 2.0 is 2.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def read_yaml(
    text: bytes,
    limits: Limits,
    *,
    first_line: int = 1,
    scalar: Callable[[str], object] = resolve,
    count_limit: str = LARGEST_COUNT,
    lines: Lines | None = None,
) -> list[Any]:
    """Return the documents that are not empty. `scalar` gives an unquoted scalar its value.

    `lines` is filled in, if it is given.
    """
    if len(text) > limits.max_yaml_bytes:
        cure = "send JSON instead (kubectl get -o json), which is faster and may be larger"
        raise limits.exceeded("max_yaml_bytes", "The size of the YAML in bytes", cure)
    text = _without_invisibles(text)
    try:
        return _Builder(text, limits, scalar, count_limit, first_line, lines).documents()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and meets its own limit first
            raise too_deep(limits) from None
        mark = error.problem_mark or error.context_mark
        if mark and ends_inside_list(text, mark.line):
            raise cut_short(first_line + mark.line) from None
        cure = "check its indentation (spaces, not tabs), quotes and brackets"
        if text.lstrip().startswith(b"```"):
            cure = "remove the Markdown fence (```) around it"
        elif b"{{" in text:
            cure += "; render a Helm chart with `helm template` first"
        elif b"\n" not in text.strip():
            cure = "it has no line breaks, so with curl use --data-binary instead of -d"
        message = f"the YAML is not valid: {error.problem}; {cure}"
        raise MalformedBodyError.at("", message, first_line + (mark.line if mark else 0)) from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.count(b"\n", 0, error.position)
        raise MalformedBodyError.at(
            "", f"this is not text ({error.reason}); save it as UTF-8", line
        ) from None
    except UnicodeDecodeError:
        raise MalformedBodyError("A YAML tag or escape is not valid UTF-8; remove it") from None


def _without_invisibles(text: bytes) -> bytes:
    """Remove the byte-order marks of joined files, and the no-break spaces of text copied from a web page.

    Either would silently become part of a key.
    """
    if text.isascii():
        return text
    text = text.replace(b"\n" + BOM_UTF8, b"\n")
    if _NO_BREAK_SPACE not in text:
        return text
    return _BEFORE_VALUE.sub(lambda found: found[0].replace(_NO_BREAK_SPACE, b" "), text)


class _Builder:
    def __init__(
        self,
        text: bytes,
        limits: Limits,
        scalar: Callable[[str], object],
        count_limit: str,
        first_line: int,
        lines: Lines | None,
    ) -> None:
        self._next: Callable[[], Any] = CBaseLoader(text).get_event
        self._limits = limits
        self._scalar = lru_cache(_SCALARS_REMEMBERED)(scalar)
        self._lines = lines
        self._count_limit = count_limit
        self._first_line = first_line
        self._anchors: dict[str, Any] = {}
        self._alias_nodes_left = limits.max_alias_nodes
        self._keys_left = limits.max_object_keys
        self._keys: dict[str, str] = {}  # one copy of each saves a quarter of the memory
        self._roots: list[Any] = []

    def documents(self) -> list[Any]:
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                self._add_root(self._node(self._next(), 0))
        return self._roots

    def _add_root(self, root: Any) -> None:
        if root is not None:
            refuse_if_cut(root)
            self._roots.append(root)
            self._check_count(self._roots)
            self._keys_left -= surplus_keys(root)
            if self._keys_left < 0:
                raise too_many_keys(self._limits)

    def _check_count(self, objects: list[Any]) -> None:
        if len(objects) > getattr(self._limits, self._count_limit):
            raise too_many(self._limits, self._count_limit)

    def _node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        value: Any
        if kind is ScalarEvent:
            typed = event.tag in _TYPED_TAGS if event.tag else event.implicit[0]
            value = self._scalar(event.value) if typed else event.value
        elif kind is AliasEvent:
            return self._alias(event, depth)
        elif depth >= self._limits.max_depth:
            raise too_deep(self._limits)
        elif kind is MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            assert kind is SequenceStartEvent
            value = []
            while type(item := self._next()) is not SequenceEndEvent:
                if self._lines is not None:
                    self._lines[id(value), len(value)] = self._line(item)
                value.append(self._node(item, depth + 1))
                if depth < _ITEMS_DEPTH:
                    self._check_count(value)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        """Most of the time goes here, so the usual cases are read in place rather than through `_node`."""
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] | None = None
        next_event, scalar, lines, shared = self._next, self._scalar, self._lines, self._keys.setdefault
        most_keys = self._limits.max_object_keys
        while (kind := type(event := next_event())) is not MappingEndEvent:
            key = event.value if kind is ScalarEvent and not event.anchor else self._key(event, depth)
            key = shared(key, key)
            kind = type(start := next_event())
            if kind is ScalarEvent and not (start.anchor or start.tag):
                value = start.value if start.style else scalar(start.value)
            elif kind is MappingStartEvent and not start.anchor and depth < self._limits.max_depth:
                value = self._mapping(depth + 1)
            else:
                value = self._node(start, depth)
            if key in mapping:
                if depth == 1 and key in _OPENING_KEYS and key == next(iter(mapping)):
                    # Files joined with `cat` have no `---` between them.
                    self._add_root(_filled(mapping, merged or {}))
                    mapping, merged = {}, None
                elif mapping[key] != value:
                    message = f"{shown(key)} is given twice, with different values; keep one"
                    raise self._refusal(event, message)
            elif key == _MERGE and not getattr(event, "style", None):
                merged = self._merge(merged or {}, value, event)
                continue
            mapping[key] = value
            if lines is not None:
                lines[id(mapping), key] = self._line(event)
            if len(mapping) > most_keys:
                raise too_many_keys(self._limits)
        return _filled(mapping, merged) if merged else mapping

    def _key(self, event: Any, depth: int) -> str:
        key = self._node(event, depth)
        if isinstance(key, dict | list):
            cure = "quote it or, if it is a template's {{ }}, render the template first"
            raise self._refusal(event, f"a key has to be text; {cure}")
        return str(key)

    def _merge(self, merged: dict[str, Any], value: Any, event: Any) -> dict[str, Any]:
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise self._refusal(event, "<< merges only mappings; point it at one")
            _filled(merged, source)
        return merged

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._refusal(event, f"the alias {shown(event.anchor)} needs a complete anchor before it")
        self._count_expansion(self._anchors[event.anchor], depth)
        return self._anchors[event.anchor]

    def _count_expansion(self, value: Any, depth: int) -> None:
        """Count what an alias expands to. Long text counts as a node for every 16 characters."""
        self._alias_nodes_left -= 1 + (len(value) // 16 if isinstance(value, str) else 0)
        if self._alias_nodes_left < 0:
            raise self._limits.exceeded("max_alias_nodes", "What YAML aliases expand to", "use fewer aliases")
        if isinstance(value, dict | list):
            if depth >= self._limits.max_depth:
                raise too_deep(self._limits)
            for child in [*value, *value.values()] if isinstance(value, dict) else value:
                self._count_expansion(child, depth + 1)

    def _refusal(self, event: Any, message: str) -> MalformedBodyError:
        return MalformedBodyError.at("", message, self._line(event))

    def _line(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)


def _filled(mapping: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    for key, value in defaults.items():
        mapping.setdefault(key, value)
    return mapping
