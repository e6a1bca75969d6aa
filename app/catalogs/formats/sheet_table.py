"""Read the table of a sheet, one spec a row, into a draft's families."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any
from unicodedata import normalize

from app.catalogs.document import TOTALS
from app.catalogs.fields import trimmed
from app.catalogs.formats.cells import Row, formula_fault
from app.catalogs.formats.draft import Draft
from app.catalogs.formats.headers import FAMILY_TERMS, Header, currency_of, header_of, is_header, setting_of
from app.catalogs.formats.numbers import Numbers
from app.catalogs.formats.sheet_settings import read_setting
from app.errors import shown

_RATES = ("core", "gib", "card")
_PRICES = (*_RATES, "price")
_DASHES = frozenset({"-", "--", "\N{EN DASH}", "\N{EM DASH}", "/"})
_NOTHING = _DASHES | {"n/a", "na", "none", "无"}
# What may stand beside a size, and the suffix that it has in a quantity. Price lists say GB and mean GiB.
_UNITS = {
    "cpu": {"m": "m", **dict.fromkeys(["", "c", "core", "cores", "cpu", "vcpu", "vcpus", "核"], "")},
    "gpu": dict.fromkeys(["", "card", "cards", "gpu", "gpus", "卡", "张"], ""),
    "memory": {f"{letter}{rest}": f"{letter.upper()}i" for letter in "mgt" for rest in ("", "i", "b", "ib")},
}


class Table:
    def __init__(self, header: Row, rows: Sequence[Row], draft: Draft) -> None:
        self._header, self._draft = header, draft
        self._columns: dict[str, int] = {}
        self._setting_columns: dict[int, str] = {}
        self._in_mib = False
        self._after_heading: set[int] = set()  # rows into which no name carries
        self._families: dict[str, tuple[str, dict[str, Any]]] = {}
        self.currency_signs: dict[str, str] = {}  # each $ or ¥, and where it was first seen
        for column in header.filled():
            self._read_header(column)
        read = {*self._columns.values(), *self._setting_columns}
        self.remark_columns = set(range(len(header.cells))) - read
        self.missing_terms = [name for name in FAMILY_TERMS.values() if name not in self._columns]
        if "type" in self._columns:
            self._columns.setdefault("family", self._columns["type"])
        if not self._columns.keys() & set(_PRICES):
            cure = "head one Price, or head them Core price, GiB price and Card price (by the hour or second)"
            draft.refuse(header.place(), f"no column holds prices; {cure}")
        self._rows: list[Row] = []
        for previous, row in pairwise([header, *rows]):
            if self._is_spec(row):
                if self._rows and self._rows[-1] is not previous and not is_header(previous):
                    self._after_heading.add(row.number)
                self._rows.append(row)
        if not self._rows:
            draft.refuse(header.place(), "there are no specs under this header; add a row for each")

    def numeric_cells(self) -> list[str | Decimal]:
        columns = [self._columns[role] for role in (*_UNITS, *_PRICES) if role in self._columns]
        return [row[column] for row in self._rows for column in columns]

    def read_settings(self, numbers: Numbers) -> None:
        for column, path in self._setting_columns.items():
            for row in self._rows:
                if row[column] != "":
                    read_setting(path, row[column], row.place(column), numbers, self._draft)

    def read_specs(self, numbers: Numbers, unnamed: str) -> None:
        """`unnamed` is the family of CPU rows until one is named."""
        # A name may be written once for its rows, or merged across them. The key is whether they have GPUs.
        above = {False: unnamed}
        for row in self._rows:
            if row.number in self._after_heading:
                above = {}
            self._check_width(row)
            values = {role: self._value(row, role, numbers) for role in (*_UNITS, *_PRICES)}
            values["accelerator"] = self._text(row, "accelerator") or None
            values["minimumSeconds"] = self._value(row, "minimumSeconds", numbers)
            has_gpus = values["gpu"] not in (None, "0")
            name = self._text(row, "gpuType") or self._text(row, "family") or above.get(has_gpus)
            if fault := formula_fault(name or ""):
                self._draft.refuse(row.place(), fault)
            elif name:
                above[has_gpus] = name
                self._add(row, name, values)
            else:
                self._draft.refuse(row.place(), "this spec has no family; name it in a Family column")
        self._draft.document["families"] = [family for _, family in self._families.values()]

    def _read_header(self, column: int) -> None:
        text, place = self._header.text(column), self._header.place(column)
        if (path := setting_of(text)) and path not in ("description", "plans"):
            self._setting_columns[column] = path
        elif not (header := header_of(text)):
            self._draft.warn("ignored_column", f"The column {shown(text)} was not read", place)
        elif header.role in self._columns:
            other = self._header.text(self._columns[header.role])
            self._draft.refuse(place, f"{shown(text)} means the same as {shown(other)}; keep one column")
        else:
            self._adopt(header, column)

    def _adopt(self, header: Header, column: int) -> None:
        self._columns[header.role] = column
        self._in_mib |= header.in_mib
        if header.rate_unit:
            self._draft.settle("rateUnit", header.rate_unit, self._header.place(column))
        if header.currency:
            self._note_currency(header.currency, self._header.place(column))

    def _note_currency(self, currency: str, place: str) -> None:
        if currency.isalpha():
            self._draft.settle("currency", currency, place)
        else:
            self.currency_signs.setdefault(currency, place)

    def _is_spec(self, row: Row) -> bool:
        if is_header(row):  # repeated for a new page
            if [row.text(c) for c in row.filled()] != [self._header.text(c) for c in self._header.filled()]:
                self._draft.refuse(row.place(), "this header differs from the first; keep to one table")
            return False
        text = row.text(row.filled()[0])
        # A remark beside a heading or a total does not make it a spec.
        cells = [row.text(column) for column in row.filled() if column not in self.remark_columns]
        is_total = any(each.casefold().rstrip(":") in TOTALS for each in (text, *cells[:1]))
        if is_total or not (len(cells) > 1 or (cells and cells[0][0].isdigit())):
            self._draft.warn("ignored_row", f"{shown(text)} is not a spec, and was not read", row.place())
            return False
        return True

    def _check_width(self, row: Row) -> None:
        """A decimal comma without quotes splits a price in two, and pushes the cells after it along."""
        if row.sheet or len(row.cells) <= len(self._header.cells):
            return
        prices = [self._columns[role] for role in _PRICES if role in self._columns]
        split = any(row.text(column).isdigit() and row.text(column + 1).isdigit() for column in prices)
        if split or row.filled()[-1] >= len(self._header.cells):
            cure = "put quotes around a value with a comma in it, or save with semicolons"
            self._draft.refuse(row.place(), f"this row has more cells than the header; {cure}")

    def _text(self, row: Row, role: str) -> str:
        text = normalize("NFKC", row.text(self._columns[role])) if role in self._columns else ""
        return "" if text.casefold() in (_DASHES if role == "family" else _NOTHING) else text

    def _place(self, row: Row, role: str) -> str:
        column = self._columns[role]
        return f"{row.place(column)} ({self._header.text(column)})"

    def _value(self, row: Row, role: str, numbers: Numbers) -> str | None:
        """The cell as a catalog document would write it."""
        if not self._text(row, role):
            if role in ("cpu", "memory"):
                self._draft.refuse(self._place(row, role), "this cell has no number; fill it in on every row")
            return None
        try:
            number, unit = numbers.read(row[self._columns[role]])
            return trimmed(number) + self._suffix(row, role, unit)
        except ValueError as error:
            self._draft.refuse(self._place(row, role), str(error))
            return None

    def _suffix(self, row: Row, role: str, unit: str) -> str:
        if role == "memory" and not unit:
            return "Mi" if self._in_mib else "Gi"
        if role in _UNITS and unit.lower() in _UNITS[role]:
            return _UNITS[role][unit.lower()]
        if role in _PRICES and (currency := currency_of(unit)):
            self._note_currency(currency, self._place(row, role))
        elif unit:
            raise ValueError(f"{shown(self._text(row, role))} is more than a number; remove {shown(unit)}")
        return ""

    def _add(self, row: Row, name: str, values: dict[str, str | None]) -> None:
        places = self._draft.places
        new = (f"families[{len(self._families)}]", {"name": name, "rates": {}, "specs": []})
        path, family = self._families.setdefault(name.casefold(), new)
        places.setdefault(path, row.place())
        spec_path = f"{path}.specs[{len(family['specs'])}]"
        places[spec_path] = row.place()
        family["specs"].append({})
        for role, value in values.items():
            if value is None:
                continue
            place = self._place(row, role)
            if role not in _RATES and role not in FAMILY_TERMS.values():
                family["specs"][-1][role], places[f"{spec_path}.{role}"] = value, place
                continue
            holder, key, cure = family, role, "a family has one value, so correct it"
            if role in _RATES:
                holder, key = family["rates"], f"rates.{role}"
                cure = "a family has one rate, so correct it, or give this row a fixed price"
            first = places.setdefault(f"{path}.{key}", place)
            if (earlier := holder.setdefault(role, value)) != value:
                self._draft.refuse(place, f"{value} differs from {earlier} in {first}; {cure}")
