"""Notice a kubectl list whose end is missing. Unlike JSON, YAML that is cut short is often still valid.

kubectl prints keys in alphabetical order, so a list's `kind` follows its `items` and is lost in any cut.
"""

import re
from typing import Any

from app.errors import MalformedBodyError

_KUBECTL_START = re.compile(rb"apiVersion: \S+\r?\nitems:")


def refuse_if_cut(document: Any) -> None:
    if not isinstance(document, dict) or list(document) not in (
        ["apiVersion", "items"],
        ["apiVersion", "items", "kind"],
    ):
        return
    # People do not sort their keys, so a list that was written by hand may go without a kind.
    if not str(document.get("kind")).endswith("List") and _has_sorted_keys(document["items"]):
        raise cut_short()


def ends_inside_list(text: bytes, error_line: int) -> bool:
    """Whether a syntax error, on this line counted from 0, is where a kubectl list breaks off."""
    return bool(_KUBECTL_START.match(text)) and error_line >= text.count(b"\n") and b"\nkind: " not in text


def cut_short(line: int | None = None) -> MalformedBodyError:
    message = (
        "the list was cut short, so objects are missing: kubectl ends a list with `kind: List`. "
        "Save it again or, if you wrote it yourself and it is whole, add that line"
    )
    return MalformedBodyError.at("", message, line)


def _has_sorted_keys(value: Any) -> bool:
    if isinstance(value, dict):
        words = [key for key in value if key.isalpha()]  # kubectl has its own order for digits and signs
        return words == sorted(words) and _has_sorted_keys(list(value.values()))
    return not isinstance(value, list) or all(map(_has_sorted_keys, value))
