"""Read CSV, whichever delimiter it was saved with."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from app.catalogs.formats.cells import MOST_OTHER_ROWS, Row, check_row_count, from_field
from app.catalogs.formats.headers import is_header
from app.errors import MalformedBodyError
from app.settings import Limits

_DELIMITERS = ",;\t|"


def find_delimiter(text: str) -> str | None:
    """Return the delimiter under which the text has a header row."""
    for delimiter in _DELIMITERS:
        with suppress(MalformedBodyError):
            if any(map(is_header, islice(_rows(text, delimiter, strict=False), MOST_OTHER_ROWS))):
                return delimiter
    return None


def read_csv(text: str, delimiter: str, limits: Limits) -> list[Row]:
    rows = []
    for row in _rows(text, delimiter, strict=True):
        rows.append(row)
        check_row_count(len(rows), limits)
    return rows


def _rows(text: str, delimiter: str, *, strict: bool) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, fields in enumerate(reader, 1):
            if "".join(fields).strip():
                yield Row(number, [from_field(field) for field in fields])
    except csv.Error as error:
        message = f"the CSV is not valid: {error}; check its quotation marks"
        raise MalformedBodyError.at(f"row {number + 1}", message) from None
