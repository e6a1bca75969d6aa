"""Read a sheet's settings: rows such as `Currency | CNY`, and columns that repeat one value."""

import re

from app.catalogs.fields import plain
from app.catalogs.formats.cells import Cell, Row
from app.catalogs.formats.draft import Draft
from app.catalogs.formats.headers import currency_of, header_of, setting_of
from app.catalogs.formats.numbers import Numbers
from app.errors import shown

_COLON = re.compile("[:\uff1a]")
_NUMERIC = ("taxRate", "incrementSeconds", "minimumSeconds", "defaultSpec.cpu")
_LOWER_CASE = ("annotationPrefix", "sizing.useLimits", "sizing.missingRequest", "sizing.gpuFit")
_WHEN_EMPTY = {"taxRate": None, "description": ""}


def read_setting_row(row: Row, numbers: Numbers, draft: Draft) -> None:
    """A row that names no setting is a title."""
    first, *rest = row.filled()
    label, *inline = _COLON.split(row.text(first), maxsplit=1)
    values: list[tuple[Cell, str]] = [(text.strip(), row.place(first)) for text in inline if text.strip()]
    # What stands beyond an empty cell is a remark.
    adjoining = [column for index, column in enumerate(rest) if column == rest[0] + index]
    values += [(row[column], row.place(column)) for column in adjoining]
    path = setting_of(label)
    if path == "plans":
        _read_plan(row, values, numbers, draft)
    elif path and len(values) > 1:
        cure = "move the others away, or put quotes around a value with a comma in it"
        draft.refuse(values[1][1], f"{shown(label)} takes one value; {cure}")
    elif path and values:
        read_setting(path, *values[0], numbers, draft)
    elif path in _WHEN_EMPTY:
        draft.settle(path, _WHEN_EMPTY[path], row.place())
    elif rest and label.casefold() != "setting":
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


def _number(cell: Cell, place: str, numbers: Numbers, draft: Draft) -> str:
    try:
        number, unit = numbers.read(cell)
    except ValueError as error:
        draft.refuse(place, str(error))
        return ""
    return plain(number) + unit
