"""Read and write Excel workbooks."""

import io
import math
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from app.catalogs.formats.cells import Cell, Row, check_row_count
from app.errors import MalformedBodyError, ProblemError
from app.settings import Limits

_DIGITS = 15  # all that a spreadsheet's numbers hold
_COLUMNS_READ = 100
_MOST_ROWS_SCANNED = 2 * 2**20  # twice a full sheet: a formatted cell may lie in its last row

# They are about styles and extensions, which we do not read.
warnings.filterwarnings("ignore", module=r"openpyxl\..*")


def read_xlsx(data: bytes, limits: Limits) -> dict[str, list[Row]]:
    """Return the rows that are not empty, for each visible sheet."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.max_unpacked_xlsx_bytes:
                cure = "keep only the price list in it, or save that as CSV"
                raise limits.exceeded("max_unpacked_xlsx_bytes", "The unpacked size of the workbook", cure)
        return _sheets(data, limits)
    except ProblemError:
        raise
    except Exception:  # openpyxl has no error of its own: a damaged file can raise nearly any
        raise MalformedBodyError("The file is damaged or is not xlsx; save it again as xlsx or CSV") from None


def _sheets(data: bytes, limits: Limits) -> dict[str, list[Row]]:
    sheets: dict[str, list[Row]] = {}
    kept = 0
    both = zip(_rows(data, values=True), _rows(data, values=False), strict=True)
    for scanned, ((sheet, number, values), (_, _, formulas)) in enumerate(both):
        if formulas.count(None) < len(formulas):
            cells = [_cell(value, formula) for value, formula in zip(values, formulas, strict=True)]
            while cells and cells[-1] == "":
                cells.pop()
            if cells:
                sheets.setdefault(sheet, []).append(Row(number, cells, sheet))
            kept += 1
            check_row_count(kept, limits)
        if scanned > _MOST_ROWS_SCANNED:
            raise limits.exceeded("max_catalog_rows", "The number of rows", "list fewer")
    return sheets


def _rows(data: bytes, *, values: bool) -> Iterator[tuple[str, int, Sequence[Any]]]:
    workbook: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=values, keep_links=False)
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs record them wrongly
            for number, cells in enumerate(sheet.iter_rows(max_col=_COLUMNS_READ, values_only=True), 1):
                yield sheet.title, number, cells


def _cell(value: object, formula: object) -> Cell:
    if value is None:
        # A formula that was never calculated is not an empty cell, unless it is one that can give "".
        return "" if formula is None or '""' in str(formula) else f"{formula} (not calculated)"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return Decimal(value)
    if isinstance(value, float) and math.isfinite(value):
        return Decimal(f"{value:.{_DIGITS}g}")  # as the spreadsheet shows it, without binary noise
    return str(value).strip()


def write_xlsx(sheets: Mapping[str, Sequence[Sequence[Cell]]]) -> bytes:
    """The first row of each sheet is its header."""
    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row, 1):
                _write(sheet.cell(number, column), value)
        for column in range(1, len(rows[0]) + 1):
            sheet.cell(1, column).font = Font(bold=True)
            sheet.column_dimensions[get_column_letter(column)].width = 22
        sheet.freeze_panes = "A2"
    output = io.BytesIO()
    workbook.save(output)
    return output.getvalue()


def _write(cell: Any, value: Cell) -> None:
    if isinstance(value, Decimal) and len(value.as_tuple().digits) <= _DIGITS:
        cell.value = value
        if places := len(f"{value:f}".partition(".")[2]):
            cell.number_format = "0." + "0" * places  # else a small rate is shown, and saved to CSV, rounded
    elif value != "":
        cell.value = f"{value:f}" if isinstance(value, Decimal) else value
        cell.data_type = "s"  # openpyxl would make a formula of text that starts with =
