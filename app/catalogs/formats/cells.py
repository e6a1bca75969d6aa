"""Spreadsheets as plain rows of cells, whichever format they came in."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from app.catalogs.fields import trimmed
from app.settings import Limits

# Text is what someone typed. A Decimal was a number to the spreadsheet already, so it is never ambiguous.
Cell = str | Decimal

MOST_OTHER_ROWS = 2000  # titles, settings, headers and notes

# What a failed formula shows: #DIV/0!, #NAME? and their translations, #N/A, or LibreOffice's Err:502.
_FORMULA_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/.]{1,12}[!?]|#N/?[ADV]|Err:\d{3}")
_NEEDS_MARK = re.compile(r"'|[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    cells: Sequence[Cell]
    sheet: str = ""

    def __getitem__(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""

    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell != ""]

    def text(self, column: int) -> str:
        cell = self[column]
        return cell if isinstance(cell, str) else trimmed(cell)

    def place(self, column: int | None = None) -> str:
        row = f"sheet {self.sheet}, row {self.number}" if self.sheet else f"row {self.number}"
        return row if column is None else f"{row}, column {_letters(column)}"


def formula_fault(cell: Cell) -> str | None:
    if isinstance(cell, str) and _FORMULA_ERROR.fullmatch(cell):
        return f"this cell's formula failed with {cell}; mend it in the spreadsheet, and save the file again"
    return None


def check_row_count(count: int, limits: Limits) -> None:
    """Stop reading a file that is far too long. Its specs are counted exactly once they are read."""
    if count > limits.max_catalog_rows + MOST_OTHER_ROWS:
        raise limits.exceeded("max_catalog_rows", "The number of rows", "list fewer")


def _letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)


def csv_text(rows: Iterable[Iterable[Cell]]) -> str:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    output = io.StringIO()
    csv.writer(output).writerows([_as_field(cell) for cell in row] for row in rows)
    return output.getvalue()


def _as_field(cell: Cell) -> str:
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return f"'{cell}" if _NEEDS_MARK.match(cell) else cell


def from_field(field: str) -> str:
    """Undo the marking of `csv_text`."""
    text = field.strip()
    return text[1:] if text.startswith("'") and _NEEDS_MARK.match(text, 1) else text
