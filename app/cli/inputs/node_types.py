"""A file of node types: JSON or YAML as the API takes them, or a price list in CSV."""

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from app.catalogs.formats.cells import Row
from app.catalogs.formats.numbers import Numbers
from app.catalogs.formats.sheets import read_csv
from app.catalogs.model import NVIDIA_GPU
from app.cli.inputs.combined import in_file
from app.errors import InvalidInputError, MalformedBodyError, ProblemError, shown
from app.intake.documents import read_documents
from app.intake.text import read_text
from app.planning.snapshot.model import ARCH
from app.settings import Limits

# A header belongs to the first of these that it matches.
_HEADERS = {
    "price": re.compile(r"price|cost|hourly"),
    "arch": re.compile(r"arch"),
    "gpu": re.compile(r"^gpus?$"),
    "memory": re.compile(r"^(instance )?(mem|ram)"),
    "cpu": re.compile(r"^(v?cpus?|cores)\b"),
    "name": re.compile(r"^(api |instance |machine |node )?(name|type)$"),
}
_REQUIRED = {"name", "cpu", "memory", "price"}
_ARCHITECTURES = {"x86_64": "amd64", "x86": "amd64", "x64": "amd64", "aarch64": "arm64", "arm": "arm64"}
_MEMORY_UNIT = re.compile(r"\b([mgt])i?b?\b")
_OTHER_PERIOD = re.compile(r"month|year|annual|da(y|ily)|second|minute|/ ?(mo|yr)\b")
_MOST_GIB_A_CORE = 256  # far above any machine's, and below any figure in MiB


def read_node_types(file: str, limits: Limits) -> object:
    try:
        with Path(file).open("rb") as stream:
            text = read_text(stream.read(limits.max_catalog_bytes + 1), limits, "max_catalog_bytes")
        if (rows := _table(str(text, "utf-8", "replace"), limits)) is not None:
            return list(_types(rows))
        if Path(file).suffix.lower() in (".csv", ".tsv"):
            raise InvalidInputError.at("", "there is no header row; write name,vCPU,memory,price")
        documents = [msgspec.json.decode(msgspec.json.encode(each)) for each in read_documents(text, limits)]
    except ProblemError as problem:
        raise in_file(problem, file) from None
    found = [each.get("nodeTypes", [each]) if isinstance(each, dict) else each for each in documents]
    return found[0] if len(found) == 1 else [kind for each in found for kind in each]


def _table(text: str, limits: Limits) -> list[Row] | None:
    """Return the rows from the header on, if the text has one."""
    for delimiter in () if text.lstrip().startswith(("[", "{")) else ",;\t":
        try:
            rows = read_csv(text, delimiter, limits)
        except MalformedBodyError:
            continue
        for place, row in enumerate(rows):
            if _columns(row).keys() >= _REQUIRED:
                return rows[place:]
    return None


def _columns(header: Row) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for column in header.filled():
        title = header.text(column).strip().lower().replace("_", " ")
        if name := next((name for name, pattern in _HEADERS.items() if pattern.search(title)), None):
            columns.setdefault(name, []).append(column)
    return columns


def _types(rows: list[Row]) -> Iterator[dict[str, Any]]:
    header, *rows = rows
    for name, (_, *others) in _columns(header).items():
        if others:
            raise InvalidInputError.at(header.place(others[0]), f"this is a second {name} column; keep one")
    at = {name: column for name, (column,) in _columns(header).items()}
    numbers = Numbers((row[at[name]] for row in rows for name in ("memory", "price")), None)

    def read(row: Row, name: str) -> tuple[Decimal, str]:
        """Return the number, and the words beside it and in its header."""
        try:
            number, unit = numbers.read(row.text(at[name]).strip())
        except ValueError as error:
            raise InvalidInputError.at(row.place(at[name]), str(error).partition(", or set")[0]) from None
        return number, f"{unit} {header.text(at[name])}".lower().replace("_", " ")

    for row in rows:
        (cpu, _), (memory, unit), (price, period) = (read(row, name) for name in ("cpu", "memory", "price"))
        if _OTHER_PERIOD.search(period):
            raise InvalidInputError.at(row.place(at["price"]), "give the price for an hour")
        prefix = match[1].upper() if (match := _MEMORY_UNIT.search(unit)) else "G"
        if prefix == "G" and memory > cpu * _MOST_GIB_A_CORE:
            message = f"{shown(row[at['memory']])} is too much in GiB; write the unit, as in 16384 MiB"
            raise InvalidInputError.at(row.place(at["memory"]), message)
        size = {"cpu": f"{cpu:f}", "memory": f"{memory:f}{prefix}i"}
        if "gpu" in at and row[at["gpu"]] and (cards := read(row, "gpu")[0]):
            size[NVIDIA_GPU] = f"{cards:f}"
        arch = row.text(at["arch"]).strip().lower() if "arch" in at else ""
        labels = {ARCH: _ARCHITECTURES.get(arch, arch)} if arch else {}
        yield {
            "name": row.text(at["name"]).strip(),
            "capacity": size,
            "price": f"{price:f}",
            "labels": labels,
        }
