"""Read a sheet's settings: rows such as `Currency | CNY`, and columns that repeat one value."""

import re
from collections.abc import Sequence, Set
from itertools import dropwhile, takewhile

from app.catalogs.fields import trimmed
from app.catalogs.formats.cells import Cell, Row, formula_fault
from app.catalogs.formats.draft import Draft
from app.catalogs.formats.headers import currency_of, header_of, setting_of
from app.catalogs.formats.numbers import Numbers
from app.errors import shown

_COLON = re.compile("[:\uff1a]")
_FIGURE = re.compile(r"[\d.,]+ ?%?")
_HEADINGS = frozenset({"setting", "value"})
_NUMERIC = (
    "taxRate",
    "incrementSeconds",
    "minimumSeconds",
    "defaultSpec.cpu",
    "ephemeralStorage.rate",
    "sizing.containerCpuStep",
    "sizing.containerDefaultCpu",
)
_LOWER_CASE = (
    "annotationPrefix",
    "sizing.useLimits",
    "sizing.missingRequest",
    "sizing.gpuFit",
    "sizing.sumLimits",
    "sizing.memoryAnnotation",
)
_WHEN_EMPTY = {"taxRate": None, "description": "", "ephemeralStorage.rate": None, "sizing.specAnnotation": ""}


def read_setting_rows(rows: Sequence[Row], remark_columns: Set[int], numbers: Numbers, draft: Draft) -> None:
    """`remark_columns` are those under a heading that is not read, such as Notes."""
    labelled = [(row, _label_column(row, remark_columns)) for row in rows]
    # The cell after a label is its value whatever its heading, unless the values stand one further on.
    displaced = any(row[at + 2] != "" and _path(row, at) not in (None, "plans") for row, at in labelled)
    for row, at in labelled:
        remarks = {
            column
            for column in (() if at in remark_columns else remark_columns)
            if (displaced or column != at + 1) and not _FIGURE.fullmatch(row.text(column))
        }
        columns = [column for column in range(at, len(row.cells)) if column not in remarks]
        _read_row(row, columns, numbers, draft)


def remark_columns_of(settings_sheet: Sequence[Row]) -> set[int]:
    """Return the columns that were added beside the headings Setting and Value."""
    for row in settings_sheet:
        headings = {column: row.text(column).casefold() for column in row.filled()}
        if set(headings.values()) >= _HEADINGS:
            return {column for column, heading in headings.items() if heading not in _HEADINGS}
    return set()


def _label_column(row: Row, remark_columns: Set[int]) -> int:
    filled = row.filled()
    first = next((column for column in filled if column not in remark_columns), filled[0])
    return first if _path(row, first) or not _path(row, filled[0]) else filled[0]


def _path(row: Row, column: int) -> str | None:
    return setting_of(_COLON.split(row.text(column))[0])


def _read_row(row: Row, columns: Sequence[int], numbers: Numbers, draft: Draft) -> None:
    """The first of `columns` holds the label. A row that names no setting is a title."""
    first, *rest = columns
    label, *inline = _COLON.split(row.text(first), maxsplit=1)
    values: list[tuple[Cell, str]] = [(text.strip(), row.place(first)) for text in inline if text.strip()]
    # What stands beyond an empty cell is a remark.
    adjoining = list(takewhile(row.text, dropwhile(lambda column: row[column] == "", rest)))
    values += [(row[column], row.place(column)) for column in adjoining]
    path = setting_of(label)
    if fault := next(filter(None, (formula_fault(cell) for cell, _ in values if path)), None):
        draft.refuse(row.place(), fault)
    elif path == "plans":
        _read_plan(row, values, numbers, draft)
    elif path == "selectors":
        _read_selector(row, values, draft)
    elif path and len(values) > 1:
        cure = "move the others away, or put quotes around a value with a comma in it"
        draft.refuse(values[1][1], f"{shown(label)} takes one value; {cure}")
    elif path and values:
        read_setting(path, *values[0], numbers, draft)
    elif path in _WHEN_EMPTY:
        draft.settle(path, _WHEN_EMPTY[path], row.place())
    elif adjoining and label.casefold() != "setting":
        draft.warn("ignored_row", f"{shown(label)} is not a setting, so its row was not read", row.place())


def read_setting(path: str, cell: Cell, place: str, numbers: Numbers, draft: Draft) -> None:
    text = cell if isinstance(cell, str) else f"{cell:f}"
    if path == "rateUnit" and (currency := currency_of(text)):  # "Unit: CNY"
        path, text = "currency", currency
    elif path == "rateUnit" and (header := header_of(text)) and header.rate_unit and header.role == "price":
        text = header.rate_unit
        if header.currency and header.currency.isalpha():
            draft.settle("currency", header.currency, place)
    elif path == "currency":
        text = currency_of(text) or text
    elif path in _LOWER_CASE:
        text = text.lower()
    elif path in _NUMERIC:
        text = _number(cell, place, numbers, draft)
    draft.settle(path, text, place)


def _read_plan(row: Row, values: list[tuple[Cell, str]], numbers: Numbers, draft: Draft) -> None:
    draft.document.setdefault("plans", {})  # the label alone says that there are none
    if len(values) == 2:
        (name, _), (share, place) = values
        draft.settle(f"plans.{name}", _number(share, place, numbers, draft), row.place())
    elif values:
        draft.refuse(row.place(), "a rate plan takes two cells, its name and its rate, such as spot and 20%")


def _read_selector(row: Row, values: list[tuple[Cell, str]], draft: Draft) -> None:
    """Each cell holds one field, as in `family: t4`."""
    selectors = draft.document.setdefault("selectors", [])  # the label alone says that there are none
    if values:
        draft.places[f"selectors[{len(selectors)}]"] = row.place()
        fields = (str(cell).partition(":") for cell, _ in values)
        selectors.append({name.strip(): text.strip() for name, _, text in fields})


def _number(cell: Cell, place: str, numbers: Numbers, draft: Draft) -> str:
    try:
        number, unit = numbers.read(cell)
    except ValueError as error:
        draft.refuse(place, str(error))
        return ""
    return trimmed(number) + unit
