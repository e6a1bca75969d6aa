"""Give faults the lines that they stand on in YAML. This reads the text again, so it runs only on failure."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import yaml

from app.errors import Fault, join_path
from app.intake.documents import read_documents
from app.intake.text import read_text
from app.settings import Limits

_DOCUMENT = re.compile(r"documents\[(\d+)\]\.?")
_STEP = re.compile(r"[.\[]|$")
_JSON_START = re.compile(rb'\s*[\[\s]*\{\s*["}]')
_ROOTS = {"manifest": "", "baseline": "baseline"}  # an envelope's keys, and how their faults' paths start

_Lines = dict[str, int]  # by path


def with_lines(faults: Sequence[Fault], body: bytes, limits: Limits) -> list[Fault]:
    """A field that is missing, or comes from an alias, gets the line of the nearest thing around it."""
    located = list(faults)
    for root, text, key in _sources(body, limits):
        own = {
            index: _split(fault.path.removeprefix(root).lstrip("."), key)
            for index, fault in enumerate(faults)
            if fault.path and fault.path.startswith("baseline") == bool(root)
        }
        documents = _find(text, {start for _, path in own.values() for start in _starts(path)})
        for index, (document, path) in own.items():
            lines = documents[document] if document < len(documents) else {}
            line = next((lines[start] for start in _starts(path) if start in lines), None)
            located[index] = msgspec.structs.replace(faults[index], line=line)
    return located


def _sources(body: bytes, limits: Limits) -> Iterator[tuple[str, bytes, str]]:
    """Yield each manifest that was sent as YAML: its root, its text, and its key within that text."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a request of a batch may be the text alone
        body = msgspec.json.decode(body, type=str).encode()
    text = bytes(read_text(body, limits, "max_batch_bytes"))
    envelope = read_documents(memoryview(text), limits)[0] if b"manifest" in text else {}
    if not isinstance(envelope, dict) or "manifest" not in envelope or "kind" in envelope:
        yield "", text, ""
        return
    for key, root in _ROOTS.items():
        if key in envelope and bytes(envelope[key]).startswith(b'"'):
            yield root, msgspec.json.decode(envelope[key]).encode(), ""
        elif key in envelope:
            yield root, text, key


def _split(path: str, key: str) -> tuple[int, str]:
    document = _DOCUMENT.match(path)
    return (int(document[1]), path[document.end() :]) if document else (0, join_path(key, path))


def _starts(path: str) -> list[str]:
    """The path and all that it starts with, longest first."""
    return ["", *(path[: step.start()] for step in _STEP.finditer(path[:1000]))][::-1]


def _find(text: bytes, wanted: set[str]) -> list[_Lines]:
    if not wanted or _JSON_START.match(text):
        return []
    try:
        return _Finder(text, wanted).documents
    except yaml.YAMLError:  # such as a dump with logs in it; a fault is useful without its line
        return []


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Finder:
    def __init__(self, text: bytes, wanted: set[str]) -> None:
        self._next: Any = yaml.CBaseLoader(text).get_event
        self._wanted = wanted
        self.documents: list[_Lines] = []
        while event := self._next():
            if isinstance(event, yaml.CollectionStartEvent):
                self.documents.append({"": _line(event)})
                self._node(event, "")

    def _node(self, event: Any, path: str) -> None:
        if not isinstance(event, yaml.CollectionStartEvent):
            return
        if path not in self._wanted:
            self._skip()
        elif isinstance(event, yaml.SequenceStartEvent):
            index = 0
            while not isinstance(item := self._next(), yaml.SequenceEndEvent):
                self._visit(item, item, f"{path}[{index}]")
                index += 1
        else:
            self._mapping(path)

    def _mapping(self, path: str) -> None:
        first = None
        while not isinstance(key := self._next(), yaml.MappingEndEvent):
            name = getattr(key, "value", "*")
            if not path and name == first and name in ("apiVersion", "kind"):  # files joined with `cat`
                self.documents.append({"": _line(key)})
            first = first or name
            self._visit(key, self._next(), join_path(path, name or "*"))

    def _visit(self, start: Any, value: Any, path: str) -> None:
        if path in self._wanted:
            self.documents[-1][path] = _line(start)
        self._node(value, path)

    def _skip(self) -> None:
        depth = 1
        while depth:
            event = self._next()
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
