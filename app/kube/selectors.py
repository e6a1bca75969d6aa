"""Label selectors and node selector terms, in a form that can be compared and hashed."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from app.errors import shown

Labels = Mapping[str, str]

_INTEGER = re.compile(r"[+-]?\d{1,18}", re.ASCII)
_CLAUSE = re.compile(
    r"\s*(?:(?P<absent>!)\s*)?(?P<key>[\w./-]+)\s*"
    r"(?:(?P<sign>==?|!=|<|>)\s*(?P<value>[\w.-]*)|\b(?P<set>in|notin)\s*\((?P<values>[\w\s.,-]*)\))?"
    r"\s*(?:,|\Z)",
    re.ASCII,
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", "<": "Lt", ">": "Gt"}


def compares(left: str, operator: str, right: str) -> bool:
    """Apply `Gt` or `Lt`. Text that is not an integer matches nothing."""
    if not (_INTEGER.fullmatch(left) and _INTEGER.fullmatch(right)):
        return False
    return int(left) > int(right) if operator == "Gt" else int(left) < int(right)


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        return value is not None and len(self.values) == 1 and compares(value, self.operator, self.values[0])

    def __str__(self) -> str:
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        return f"{self.key} {self.operator}" + (f" ({', '.join(self.values)})" if self.values else "")


Selector = tuple[Requirement, ...]
EVERYTHING: Selector = ()
NOTHING: Selector = (Requirement("", "In"),)


class NodeTerm(NamedTuple):
    """Requirements on a node's labels and on its name. A term with neither matches no node."""

    labels: Selector
    name: Selector = ()


def selector_of(labels: Labels, requirements: Iterable[Requirement] = ()) -> Selector:
    return tuple(
        sorted({*(Requirement(key, "In", (value,)) for key, value in labels.items()), *requirements})
    )


def matches(selector: Selector, labels: Labels) -> bool:
    for requirement in selector:  # noqa: SIM110 (twice as fast as `all`, and plans call this a lot)
        if not requirement.accepts(labels.get(requirement.key)):
            return False
    return True


def describe(selector: Selector) -> str:
    return ", ".join(map(str, selector)) or "any labels"


def is_selector(text: str) -> bool:
    """Tell a label selector from a name."""
    return any(mark in text for mark in "=!(")


def split_names(text: str) -> list[str]:
    """Split a list at its commas, unless it is one label selector, whose commas are its own."""
    items = [text] if is_selector(text) else text.split(",")
    return [item.strip() for item in items if item.strip()]


def parse_selector(text: str) -> Selector:
    """Read kubectl's syntax, as in `pool=general,zone in (a,b),!spot`. Raises ValueError with the cure."""
    text, position, requirements = text.strip(), 0, []
    while position < len(text):
        clause = _CLAUSE.match(text, position)
        if not clause or (clause["absent"] and (clause["sign"] or clause["set"])):
            raise ValueError(f"{shown(text)} is not a label selector; write one such as pool=general,!spot")
        if operator := clause["sign"] or clause["set"]:
            values = (clause["value"] or clause["values"] or "").split(",")
            requirements.append(
                Requirement(clause["key"], _OPERATORS[operator], tuple(map(str.strip, values)))
            )
        else:
            requirements.append(Requirement(clause["key"], "DoesNotExist" if clause["absent"] else "Exists"))
        position = clause.end()
    return selector_of({}, requirements)
