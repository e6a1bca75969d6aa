"""A catalog as a spreadsheet: settings above the header, or on a sheet of their own, then a spec a row."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

from app.catalogs.document import default_families, settings_of, terms_of
from app.catalogs.fields import trimmed
from app.catalogs.formats.cells import MOST_OTHER_ROWS, Cell, Row, check_row_count, from_field
from app.catalogs.formats.draft import Draft
from app.catalogs.formats.headers import FAMILY_TERMS, SETTINGS, is_header, with_units
from app.catalogs.formats.numbers import Numbers, unambiguous
from app.catalogs.formats.sheet_settings import read_setting_rows, remark_columns_of
from app.catalogs.formats.sheet_table import Table
from app.catalogs.model import NVIDIA_GPU, Catalog
from app.catalogs.money import has_sign
from app.errors import InvalidInputError, MalformedBodyError, shown, suggestion
from app.kube.quantity import GIB, MILLI
from app.settings import Limits

SETTINGS_SHEET = "Settings"
NO_HEADER = (
    "no row is a header; the table needs columns such as Family, GPUs, Cores, Memory (GiB) and Price, "
    "of which cores, memory and a price are required"
)
_DELIMITERS = ",;\t|"


def choose_sheet(sheets: Mapping[str, list[Row]], name: str | None) -> tuple[list[Row], list[Row]]:
    """Return the rows of the sheet with the table, and those of the settings sheet."""
    tables = [title for title, rows in sheets.items() if any(map(is_header, rows))]
    if not tables:
        raise InvalidInputError.at("", NO_HEADER)
    if name is not None and name not in tables:
        raise InvalidInputError.at("sheet", f"no sheet {shown(name)} has prices; {suggestion(name, tables)}")
    if name is None and len(tables) > 1:
        raise InvalidInputError.at("sheet", f"several sheets have prices; choose one of {', '.join(tables)}")
    others = [title for title in sheets if title not in tables and title.strip().title() == SETTINGS_SHEET]
    return sheets[name or tables[0]], [row for title in others for row in sheets[title]]


def read_sheet(
    rows: Sequence[Row],
    setting_rows: Sequence[Row],
    decimal_mark: str | None,
    draft: Draft,
    apply_options: Callable[[], Catalog | None],
) -> None:
    """Fill the draft. `apply_options` adds the caller's settings, and returns the version in force."""
    start = next(index for index, row in enumerate(rows) if is_header(row))
    header, *body = rows[start:]
    if body and (joined := with_units(header, body[0])) and is_header(joined):
        header, body = joined, body[1:]
    table = Table(header, body, draft)
    draft.check()
    numbers = Numbers(table.numeric_cells(), decimal_mark)
    read_setting_rows(setting_rows, remark_columns_of(setting_rows), numbers, draft)
    read_setting_rows(rows[:start], table.remark_columns, numbers, draft)
    table.read_settings(numbers)
    current = apply_options()
    defaults = default_families(current) if current else {}
    table.read_specs(numbers, defaults.get("cpu", "general"))
    _choose_defaults(draft, defaults)
    if current and (taken := draft.inherit(settings_of(current)) + _inherit_terms(draft, table, current)):
        draft.warn("inherited_settings", f"Taken from the version in force: {', '.join(taken)}")
        if "selectors" in taken:
            _drop_stale_selectors(draft)
    _check_money(draft, table.currency_signs)


def _inherit_terms(draft: Draft, table: Table, current: Catalog) -> list[str]:
    """A family keeps its accelerator and its minimum if the sheet has no column for them."""
    earlier = {family.name.casefold(): terms_of(family) for family in current.families}
    taken = []
    for family in draft.document["families"]:
        for name in table.missing_terms:
            if (value := earlier.get(family["name"].casefold(), {}).get(name)) not in (None, NVIDIA_GPU):
                family[name] = value
                taken.append(f"families.{family['name']}.{name}")
    return taken


def _drop_stale_selectors(draft: Draft) -> None:
    """An inherited selector goes with the family or the plan that the sheet leaves out."""
    document = draft.document
    names = {"family": [each["name"] for each in document["families"]], "plan": document.get("plans", ())}
    for selector in list(document["selectors"]):
        for field in names.keys() & selector.keys():
            if selector[field].casefold() not in map(str.casefold, names[field]):
                message = f"The selector for {shown(selector['value'])} is dropped with its {field}"
                draft.warn("selector_dropped", message)
                document["selectors"].remove(selector)
                break


def _choose_defaults(draft: Draft, inherited: Mapping[str, str]) -> None:
    """Sorting a sheet's rows must not change which family is the default."""
    stated = draft.document.pop("defaultFamily", {})
    families = {family["name"].casefold(): family for family in draft.document["families"]}
    for kind, name in stated.items():
        if family := families.get(name.casefold()):
            family["name"] = name  # its rows may differ in letter case
        else:
            names = [family["name"] for family in families.values()]
            message = f"no row has the family {shown(name)}; {suggestion(name, names)}"
            draft.refuse(draft.places[f"defaultFamily.{kind}"], message)
    draft.default_families = {**inherited, **stated}


def _check_money(draft: Draft, signs: Mapping[str, str]) -> None:
    """No guess is safe here: an hourly price taken for one by the second is 3,600 times too much."""
    if "rateUnit" not in draft.document:
        cure = "say so in the header (Price per hour), or set the option rateUnit (--rate-unit)"
        draft.refuse("rateUnit", f"the sheet does not say if prices are by the hour or the second; {cure}")
    if not (currency := draft.document.get("currency")):
        cure = "name it in the header, as in Price (USD), or set the option currency (--currency)"
        draft.refuse("currency", f"the sheet does not say which currency it is in; {cure}")
        return
    for sign, place in signs.items():
        if not has_sign(currency, sign):
            draft.refuse(place, f"{sign} is not the sign of {shown(currency)}; correct it, or remove it")


def settings_rows(catalog: Catalog) -> list[list[Cell]]:
    settings: dict[str, Any] = settings_of(catalog) | {"defaultFamily": default_families(catalog)}
    settings["taxRate"] = _number(catalog.tax_rate)
    settings["ephemeralStorage"]["rate"] = _number(catalog.ephemeral_storage.rate)
    rows: list[list[Cell]] = []
    for label, path in SETTINGS.items():
        if path == "plans":
            rows += [[label, plan.name, _number(plan.multiplier)] for plan in catalog.plans] or [[label]]
            continue
        if path == "selectors":
            cells = ([f"{name}: {text}" for name, text in each.items()] for each in settings["selectors"])
            rows += [[label, *each] for each in cells] or [[label]]
            continue
        parent, _, leaf = path.partition(".")
        value: Any = settings[parent].get(leaf, "") if leaf else settings[parent]
        if isinstance(value, int):
            value = str(value).lower() if isinstance(value, bool) else Decimal(value)
        rows.append([label, value])
    return rows


def spec_rows(catalog: Catalog) -> list[list[Cell]]:
    prices = [f"{what} price per {catalog.rate_unit}" for what in ("Core", "GiB", "Card", "Fixed")]
    rows: list[list[Cell]] = [["Family", "GPUs", "Cores", "Memory (GiB)", *prices, *FAMILY_TERMS]]
    for family in catalog.families:
        if family.rule:
            message = f"{family.name} has a rule for its sizes, and a sheet holds only tables; choose yaml"
            raise InvalidInputError.at("format", message)
        terms = [str(terms_of(family).get(name, "")) for name in FAMILY_TERMS.values()]
        rates = [_number(rate) for rate in (family.core_rate, family.gib_rate, family.card_rate)]
        for spec in family.specs:
            size = [Decimal(spec.cards), _number(Decimal(spec.millicores) / MILLI), _gib(spec.memory_bytes)]
            rows.append([family.name, *size, *rates, _number(spec.fixed_price), *terms])
    return rows


def _number(value: Decimal | None) -> Cell:
    return "" if value is None else unambiguous(Decimal(trimmed(value)))


def _gib(size: int) -> Cell:
    """Ten places still tell every byte apart. Rounding down undoes the rounding up on the way in."""
    return _number(Decimal(size * 10**10 // GIB).scaleb(-10))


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
