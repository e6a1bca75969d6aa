"""A short Markdown report, for a chat or a ticket."""

import re
from collections.abc import Mapping, Sequence

import click

from app.cli.output.tables import Cell, Column, Page, Styled, plain_text
from app.errors import Notice, printable

_DEFAULT_ROWS = 15
# Within a line, letters, numbers and these marks mean nothing to Markdown or to a chat.
_PLAIN = re.compile(r"(?:[^\W_]|[,%'→-]|(?<=\d)\.(?=\d))*")
_PUNCTUATED = re.compile(r"(\(?)(.*?)([,.:;)]{0,2})")


class MarkdownPage(Page):
    def __init__(self, max_rows: int | None) -> None:
        super().__init__(_DEFAULT_ROWS if max_rows is None else max_rows)
        self._has_item = False  # under which an indented line can go

    def line(self, *parts: Cell, indent: int = 0) -> None:
        """Each line is an item of a list. An empty one ends the list."""
        nesting = "  " * bool(indent and self._has_item)
        self._has_item = bool(parts) and (self._has_item or not indent)
        _print(f"{nesting}- {''.join(map(_inline, parts))}" if parts else "")

    def title(self, text: str) -> None:
        _print(f"## {_inline(text)}", "")

    def command(self, label: str, text: str) -> None:
        start = "  - " if self._has_item else "\n"
        _print(f"{start}{label}: {_code(printable(text))}")

    def warnings(self, notices: Sequence[Notice]) -> None:
        if notices:
            self.heading("Warnings")
        for notice in notices:
            self.line(notice.message)

    def heading(self, title: str) -> None:
        self._has_item = False
        _print("", f"### {_inline(title)}", "")

    def _print_cells(self, by_column: Mapping[Column, Sequence[Cell]], hidden_rows: int) -> None:
        columns = [
            [column.header, "---:" if column.is_number else "---", *map(_cell, cells)]
            for column, cells in by_column.items()
        ]
        _print(*(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True)))
        if hidden_rows:
            _print("", f"And {hidden_rows:,} more.")


def _inline(cell: Cell) -> str:
    text = " ".join(map(_word, plain_text(cell).split(" ")))
    return f"**{text}**" if isinstance(cell, Styled) and cell.style == "bold" else text


def _word(word: str) -> str:
    """Put a word that holds markup in a code span, where links, mentions and emoji do not work either."""
    match = _PUNCTUATED.fullmatch(word)
    before, core, after = match.groups() if match else ("", word, "")
    return word if _PLAIN.fullmatch(core) else f"{before}{_code(core)}{after}"


def _code(core: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", core)), default=0) + 1)
    padding = " " * ("`" in core)
    return f"{fence}{padding}{core}{padding}{fence}"


def _cell(cell: Cell) -> str:
    """A bar ends a cell even within a code span. Renderers disagree on a backslash before its escape."""
    return _inline(cell).replace("\\|", "\\ |").replace("|", "\\|")


def _print(*lines: str) -> None:
    click.echo("\n".join(lines).encode())
