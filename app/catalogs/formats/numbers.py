"""Numbers as people type them: decimal commas, grouped thousands, units and currency signs."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from app.catalogs.formats.cells import Cell, formula_fault
from app.errors import shown

MARKS = {"point": ".", "comma": ","}

_AROUND = re.compile(r"([^\d.,+\-(]*?) *([.,]?\d(?:[\d.,' \u2019]*\d)?(?:[eE][+-]?\d{1,2})?) *([^\d.,]*)")
_READINGS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}([{other}' \u2019])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d+)?(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_LONGEST = 80


class Numbers:
    """Reads the numbers of one file.

    1.234 and 1,234 each have two readings, a thousand times apart. The file's other numbers can show that
    the mark is its decimal mark. That it groups thousands is believed only if another number does so too.
    """

    def __init__(self, cells: Iterable[Cell], decimal_mark: str | None) -> None:
        self._mark = MARKS.get(decimal_mark or "")
        self._told = bool(self._mark)
        self._groups = self._told
        if self._told:
            return
        marks = set()
        for cell in cells:
            digits = _split(cell)[0] if isinstance(cell, str) else ""
            if len(readings := _readings(digits)) == 1:
                (mark,) = readings
                marks.add(mark)
                self._groups |= bool(set(digits) & set(".,") - {mark})
        self._mark = marks.pop() if len(marks) == 1 else None

    def read(self, cell: Cell) -> tuple[Decimal, str]:
        """Return the number and the unit or sign beside it. A ValueError says how to mend the cell."""
        if isinstance(cell, Decimal):
            return cell, ""
        if fault := formula_fault(cell):
            raise ValueError(fault)
        digits, unit = _split(cell)
        readings = _readings(digits)
        if not readings:
            raise ValueError(f"{shown(cell)} is not a number of 0 or more; write one such as 2 or 0.12")
        if self._told and self._mark not in readings:
            raise ValueError(f"{shown(cell)} does not use the decimal mark {self._mark!r}; correct it")
        if len(set(readings.values())) == 1:
            return next(iter(readings.values())), unit
        if self._mark and (self._mark in digits or self._groups):
            return readings[self._mark], unit
        small, large = sorted(readings.values())
        raise ValueError(
            f"{shown(cell)} could be {small} or {large}; write {small}0 or {large}, "
            "or set the option decimalMark (--decimal-mark) to point or comma"
        )


def unambiguous(number: Decimal) -> Decimal:
    """Write 1.234 as 1.2340, which has one reading."""
    text = f"{number:f}"
    return Decimal(f"{text}0") if len(set(_readings(text).values())) > 1 else number


def _split(text: str) -> tuple[str, str]:
    match = len(text) <= _LONGEST and _AROUND.fullmatch(unicodedata.normalize("NFKC", text))
    return (match[2], f"{match[1]} {match[3]}".strip()) if match else ("", "")


def _readings(digits: str) -> dict[str, Decimal]:
    """The value under each decimal mark that the digits allow."""
    return {
        mark: Decimal(re.sub(rf"[^\d{mark}eE+-]", "", digits).replace(",", "."))
        for mark, pattern in _READINGS.items()
        if digits and pattern.fullmatch(digits)
    }
