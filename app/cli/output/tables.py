"""Tables and lines for people to read. Markup and control characters in cells have no effect."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import click
import msgspec
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from app.cli.output.formats import print_warnings
from app.errors import Notice, printable

TERMINAL_ROWS = 100
_UNBOUNDED = 100_000
_GAP = 2


class Styled(NamedTuple):
    text: str
    style: str


class Column(NamedTuple):
    header: str
    is_number: bool = False
    under: str = ""  # the column below which this one goes, where the terminal is too narrow for both


Cell = str | int | Styled | None


def texts(*headers: str, under: str = "") -> list[Column]:
    return [Column(header, under=under) for header in headers]


def numbers(*headers: str) -> list[Column]:
    return [Column(header, is_number=True) for header in headers]


class Page:
    """A report on a terminal, or in a pipe."""

    def __init__(self, max_rows: int | None) -> None:
        self._console = Console(markup=False, emoji=False, highlight=False)
        if not self._console.is_terminal:  # keep each row on one line, for grep
            self._console.width = _UNBOUNDED
        elif max_rows is None:
            max_rows = TERMINAL_ROWS
        self._max_rows = max_rows or None

    def line(self, *parts: Cell, indent: int = 0) -> None:
        text = Text.assemble(*map(_text, parts))
        self._console.print(Padding.indent(text, indent) if indent else text)

    def title(self, text: str) -> None:
        self.line(Styled(text, "bold"))

    def command(self, label: str, text: str) -> None:
        """It is not wrapped, so that it can be copied."""
        click.echo(f"  {label}: {click.style(printable(text), fg='cyan')}")

    def heading(self, title: str) -> None:
        self.line()
        self.line(Styled(title, "bold"))

    def warnings(self, notices: Sequence[Notice]) -> None:
        print_warnings(msgspec.to_builtins(notices))

    def table(self, title: str, columns: Sequence[Column], rows: Iterable[Sequence[Cell]]) -> None:
        """An empty table is left out, and so is an empty column."""
        if not (every := list(rows)):
            return
        shown = every[: self._max_rows]
        by_column = zip(columns, zip(*shown, strict=True), strict=True)
        cells = {column: own for column, own in by_column if any(each is not None for each in own)}
        if title:
            self.heading(title)
        self._print_cells(cells, hidden_rows=len(every) - len(shown))

    def _print_cells(self, by_column: Mapping[Column, Sequence[Cell]], hidden_rows: int) -> None:
        cells = {column: list(map(_text, own)) for column, own in by_column.items()}
        if self._console.is_terminal:
            width = sum(_width(column, values) + _GAP for column, values in cells.items()) - _GAP
            self._console.print(_table(cells if width <= self._console.width else _stacked(cells)))
        else:
            click.echo(_plain(cells))
        if hidden_rows:
            self.line(Styled(f"and {hidden_rows:,} more; --max-rows 0 shows all", "dim"))


def print_table(headers: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a lone table whole, with a dash for each missing value."""
    cells = [["-" if value is None else str(value) for value in row] for row in rows]
    Page(max_rows=0).table("", texts(*headers), cells)


def plain_text(cell: Cell) -> str:
    return _text(cell).plain


def _text(cell: Cell) -> Text:
    if isinstance(cell, Styled):
        return Text.assemble((printable(cell.text), cell.style))
    return Text(f"{cell:,}" if isinstance(cell, int) else printable(cell or ""))


def _width(column: Column, values: Sequence[Text]) -> int:
    return max(cell_len(column.header), *(text.cell_len for text in values))


def _stacked(cells: dict[Column, list[Text]]) -> dict[Column, list[Text]]:
    by_header = {column.header: values for column, values in cells.items()}
    for column, values in cells.items():
        for upper, lower in zip(by_header.get(column.under, ()), values, strict=False):
            if lower:
                upper.append("\n").append_text(Text.assemble(lower, style="" if lower.spans else "dim"))
    stacked = {}
    for column, values in cells.items():
        if column.under not in by_header:
            headers = [column.header, *(each.header for each in cells if each.under == column.header)]
            stacked[column._replace(header="\n".join(headers))] = values
    return stacked


def _plain(cells: dict[Column, list[Text]]) -> str:
    """Lay out a table without wrapping. This is many times faster than rich's layout."""
    columns = []
    for column, values in cells.items():
        width = _width(column, values)
        gaps = ((text, " " * (width - cell_len(text))) for text in (column.header, *map(str, values)))
        columns.append([gap + text if column.is_number else text + gap for text, gap in gaps])
    return "\n".join((" " * _GAP).join(row).rstrip() for row in zip(*columns, strict=True))


def _table(cells: dict[Column, list[Text]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column in cells:
        # Nothing is cut short: half a name or half a price would mislead.
        table.add_column(
            Text(column.header),
            justify="right" if column.is_number else "left",
            overflow="fold",
            no_wrap=column.is_number,
        )
    for row in zip(*cells.values(), strict=True):
        table.add_row(*row)
    return table
