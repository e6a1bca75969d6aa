"""Output for programs: JSON, YAML and CSV, always in UTF-8."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import click
import msgspec

from app.catalogs.formats.cells import Cell, csv_text
from app.cli.output.terminal import warn
from app.errors import printable
from app.intake.rewriting import as_yaml

_BARE_CONTROL = re.compile(rb"\x7f|\xc2[\x80-\x9f]")  # JSON allows these, and some terminals obey them

Field = str | int | float | Decimal | list[str] | None


def print_document(reply: object, output: str) -> None:
    if output == "yaml":
        click.echo(as_yaml(reply), nl=False)
        return
    text = msgspec.json.format(msgspec.json.encode(reply))
    click.echo(_BARE_CONTROL.sub(lambda match: b"\\u%04x" % match[0][-1], text))


def print_csv(header: Sequence[str], rows: Iterable[Iterable[Field]]) -> None:
    click.echo(csv_text(map(_cell, row) for row in (header, *rows)).encode(), nl=False)


def print_warnings(notices: Iterable[dict[str, Any]]) -> None:
    for notice in notices:
        place = ": ".join(filter(None, (notice.get("file"), notice.get("path"))))
        warn(f"{notice['message']} ({place})" if place else notice["message"])


def _cell(field: Field) -> Cell:
    if isinstance(field, list):
        field = " ".join(field)
    if isinstance(field, bool):
        return str(field).lower()
    return printable(field or "") if isinstance(field, str | None) else Decimal(str(field))
