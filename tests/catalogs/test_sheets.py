import csv
import io
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from openpyxl import Workbook, load_workbook

from app.catalogs.files import FileOptions, import_file, sample, write_catalog
from app.catalogs.formats.cells import csv_text
from app.catalogs.model import RatePlan
from app.errors import InvalidInputError, TooLargeError
from app.settings import Limits

GIB = 2**30
HEADER = "Family,GPUs,Cores,Memory (GiB),Price per hour (EUR)\n"
CLEAN = HEADER + "general,0,0.5,2,0.12\ngeneral,0,2,4,0.5\nt4,1,8,32,1250.75\n"
ROWS = [
    HEADER.strip().split(","),
    ["general", 0, 0.5, 2, 0.12],
    ["general", 0, 2, 4, 0.5],
    ["t4", 1, 8, 32, 1250.75],
]


def load(data, current=None, **options):
    data = data if isinstance(data, bytes) else data.encode()
    return import_file(data, Limits(), FileOptions(name="eu", **options), lambda _: current)


def refusal(data, **options):
    with pytest.raises(InvalidInputError) as raised:
        load(data, **options)
    return str(raised.value)


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(output := io.BytesIO())
    return output.getvalue()


def test_a_plain_sheet_of_rows_and_prices_is_a_catalog():
    catalog, warnings = load(CLEAN)
    assert (catalog.currency, catalog.rate_unit, warnings) == ("EUR", "hour", [])
    assert [
        (family.name, family.kind, spec.cards, spec.millicores, spec.memory_bytes / GIB, spec.fixed_price)
        for family in catalog.families
        for spec in family.specs
    ] == [
        ("general", "cpu", 0, 500, 2, Decimal("0.12")),
        ("general", "cpu", 0, 2000, 4, Decimal("0.5")),
        ("t4", "gpu", 1, 8000, 32, Decimal("1250.75")),
    ]


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "semicolons and decimal commas": SEMICOLONS,
    "grouped thousands": SEMICOLONS.replace("1250,75", "1.250,75"),
    "thousands with spaces": SEMICOLONS.replace("1250,75", "1\N{NARROW NO-BREAK SPACE}250,75"),
    "quoted thousands": CLEAN.replace("1250.75", '"1,250.75"'),
    "a delimiter hint": f"sep=;\n{SEMICOLONS}",
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "a mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a title": f"Prices for 2031, as agreed,,,\nDraft: 3\n,,,,\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "an empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "capitals": HEADER.upper() + CLEAN.removeprefix(HEADER),
    "spaces": CLEAN.replace(",", " , "),
    "other words": CLEAN.replace(HEADER, "type,gpu_count,vCPU,RAM,hourlyRate €\n"),
    "Chinese in GB18030": CLEAN.replace(HEADER, "规格族,GPU卡数,核数,内存(GB),单价(EUR/小时)\n").encode(
        "gb18030"
    ),
    "signs in Windows-1252": SEMICOLONS.replace("0,12", "0,12 €").encode("cp1252"),
    "units in cells": CLEAN.replace("0.5,2,", "500m,2048 MiB,").replace("8,32", "8 vCPU,32GB"),
    "a name written once": CLEAN.replace("general,0,2", ",-,2"),
    "notes and a total": CLEAN.replace("\n", ",x\n") + "Total,1,10.5,38,1251.37\nPrices exclude VAT\n",
    "a repeated header": CLEAN.replace("t4", f"{HEADER}t4"),
    "a row of units": CLEAN.replace(HEADER, "Family,GPUs,CPU,Memory,Price\n,-,cores,GiB,€/h\n"),
    "full-width text": CLEAN.replace("general,0,2", "\uff47eneral,0,\uff12"),
    "a remark beside a setting": "Unit,EUR,,as agreed\n" + CLEAN.replace(" (EUR)", ""),
    "a name in two cases": "Default CPU family,general\n" + CLEAN.replace("general", "GENERAL", 1),
    "an exponent": CLEAN.replace("0.12", "1.2E-01"),
    "settings as columns": "CPU,Memory,GPU model,GPUs,Price,Currency,Unit\n"
    "0.5,2,,,0.12,eur,per hour\n2,4,,,0.5,EUR,Hour\n8,32,t4,1,1250.75,EUR,hour\n",
    "settings above": "Currency: EUR\nrate unit,hourly\n" + CLEAN.replace(" per hour (EUR)", ""),
    "xlsx": workbook(Sheet1=ROWS),
    "xlsx with a cover": workbook(Cover=[["Prices"]], Hidden=ROWS[:2], List=[["2031"], [], *ROWS]),
    "xlsx with text numbers": workbook(Sheet1=[line.split(";") for line in SEMICOLONS.splitlines()]),
    "xlsx with binary noise": workbook(Sheet1=[ROWS[0], ["general", 0, 0.5, 2, 0.1 + 0.02], *ROWS[2:]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(way):
    assert load(SAVED[way])[0] == load(CLEAN)[0]


def one_price(*prices):
    rows = "".join(f"{cores};2;{price}\n" for cores, price in enumerate(prices, 1))
    return f"Cores;GiB;USD/hour\n{rows}"


@pytest.mark.parametrize(
    "prices", [["1,234"], ["1.234"], ["1,234", "0.5"], ["1.234", "0,5"], ["1.234", "0.5", "0,5"]]
)
def test_an_ambiguous_number_is_refused_by_row_and_column(prices):
    assert refusal(one_price(*prices)).startswith(
        f"row 2, column C (USD/hour): '{prices[0]}' could be 1.234 or 1234"
    )


@pytest.mark.parametrize(
    ("prices", "mark", "value"),
    [
        (["1,234", "0,5"], None, "1.234"),
        (["1.234", "0.5"], None, "1.234"),
        (["1.234", "2.000,50"], None, "1234"),
        (["1,234"], "point", "1234"),
        (["1,234"], "comma", "1.234"),
        (["0,234"], None, "0.234"),
        (["1,234,567"], None, "1234567"),
    ],
)
def test_the_other_numbers_or_an_option_settle_a_mark(prices, mark, value):
    catalog, _ = load(one_price(*prices), decimal_mark=mark)
    assert catalog.families[0].specs[0].fixed_price == Decimal(value)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.replace("0.12", "0,12"), "row 2: this row has more cells than the header"),
        (CLEAN.replace("0.12", "-0.12"), "row 2, column E (Price per hour (EUR)): '-0.12' is not a number"),
        (CLEAN.replace("0.12", "(0.12)"), "'(0.12)' is not a number"),
        (CLEAN.replace("0.12", "12k"), "remove 'k'"),
        (CLEAN.replace("0.12", "$0.12"), "$ is not the sign of 'EUR'"),
        (CLEAN.replace("0.12", "0.12 USD"), "currency is 'USD' here, but 'EUR' in row 1, column E"),
        (CLEAN.replace("0.12", ""), "row 2: this spec has no price"),
        (CLEAN.replace("0,2,4", "0,,4"), "row 3, column C (Cores): this cell has no number"),
        (CLEAN.replace("t4,1", "t4,1.5"), "row 4, column B (GPUs): "),
        (CLEAN.replace("t4,1", ",1"), "row 4: this spec has no family"),
        (CLEAN.replace("general,0,2", "AMD\n\n,0,2"), "row 5: this spec has no family"),
        (CLEAN + "general,0,2,4,0.6\n", "row 5: 2 CPU, 4Gi is listed with two prices"),
        (CLEAN.replace("per hour", "per month"), "row 1: no column holds prices"),
        (CLEAN.replace("per hour", ""), "by the hour or the second"),
        (CLEAN.replace("(EUR)", ""), "which currency"),
        (CLEAN.replace("Cores", "Cores,vCPU"), "'vCPU' means the same as 'Cores'"),
        (CLEAN.replace("Cores", "Kerne"), "no row is a header"),
        (HEADER, "no specs"),
        (CLEAN.replace("general,0,2", "general.,0,2"), "row 3: 'general.' is not allowed"),
        (f"Tax rate,0,19\n{CLEAN}", "row 1, column C: 'Tax rate' takes one value"),
        (f"Tax rate,19\n{CLEAN}", "row 1, column B: '19' is more than 100%; for a percentage, write 19%"),
        (f"Default GPU family,v100\n{CLEAN}", "no row has the family 'v100'"),
        (
            "CPU,GiB,Core USD/h,GiB USD/h\n1,2,0.1,0.2\n2,4,0.3,0.2",
            "row 3, column C (Core USD/h): 0.3 differs",
        ),
        (workbook(S=[*ROWS, ["t4", 2, 9, 64, "=E4*2"]]), "sheet S, row 5, column E"),
        (workbook(S=[*ROWS, ["t4", 2, 9, date(2031, 1, 4), 1]]), "sheet S, row 5, column D"),
        (workbook(Old=ROWS, New=ROWS), "choose one of Old, New"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "xlsx",
)
def test_what_could_be_misread_is_refused_where_it_stands(data, message):
    assert message in refusal(data)


def test_a_sheet_is_chosen_by_name():
    assert load(workbook(Old=ROWS[:3], New=ROWS), sheet="New")[0] == load(CLEAN)[0]


def test_what_is_not_read_gets_a_warning():
    _, warnings = load("Tax rat,6%\n" + CLEAN.replace("\n", ",Old price\n") + "Total,,,,9\n")
    assert sorted((each.code, each.path) for each in warnings) == [
        ("ignored_column", "row 2, column F"),
        ("ignored_row", "row 1"),
        ("ignored_row", "row 6"),
    ]


def test_options_supply_what_a_sheet_does_not_say_but_never_overrule_it():
    catalog, _ = load("cpu,memory,price\n1,2,0.5", currency="JPY", rate_unit="second")
    assert (catalog.currency, catalog.rate_unit, catalog.families[0].name) == ("JPY", "second", "general")
    assert "'second' here, but 'hour'" in refusal(CLEAN, rate_unit="second")


def test_missing_settings_come_from_the_version_in_force():
    current = replace(sample("tencent-eks"), name="eu")
    catalog, warnings = load("Tax rate,6%\ncpu,memory,price\n1,2,0.5", current)
    assert catalog == replace(current, tax_rate=Decimal("0.06"), families=catalog.families)
    assert catalog.families[0].name == "intel"
    assert "currency, rateUnit" in warnings[0].message


def test_a_full_export_inherits_nothing():
    exported = replace(sample("example"), name="eu")
    current = replace(sample("tencent-eks"), tax_rate=Decimal("0.06"))
    assert load(write_catalog(exported, "csv"), current) == (exported, [])


@pytest.mark.parametrize("keep_settings", [True, False])
def test_sorting_the_rows_keeps_the_default_families(keep_settings):
    current = replace(sample("tencent-eks"), name="eu")
    lines = write_catalog(current, "csv").decode().splitlines()
    start = next(index for index, line in enumerate(lines) if line.startswith("Family"))
    text = "\n".join([*lines[0 if keep_settings else start : start + 1], *sorted(lines[start + 1 :])])
    catalog, _ = load(text, None if keep_settings else current)
    assert [family.name for family in catalog.families] == ["V100", "T4", "intel", "amd"]


def with_remarks(rows, column, heading_row):
    """Add a column that has a heading in one row, and a remark in all others."""
    remarks = ["Remarks" if index == heading_row else "checked" for index in range(len(rows))]
    width = max(map(len, rows))
    padded = [[*row, *[None] * (width - len(row))] for row in rows]
    return [[*row[:column], remark, *row[column:]] for row, remark in zip(padded, remarks, strict=True)]


@pytest.mark.parametrize("name", ["example", "tencent-eks"])
@pytest.mark.parametrize("column", [0, 1, 2, 5, 8])
def test_an_exported_csv_takes_a_column_of_remarks_anywhere(name, column):
    catalog = replace(sample(name), name="eu", description="")
    rows = list(csv.reader(write_catalog(catalog, "csv").decode("utf-8-sig").splitlines()))
    header = next(index for index, row in enumerate(rows) if row[0] == "Family")
    csv.writer(edited := io.StringIO()).writerows(with_remarks(rows, column, header))
    assert load(edited.getvalue())[0] == catalog


@pytest.mark.parametrize("column", [0, 1, 2, 3])
def test_an_exported_workbook_takes_a_column_of_remarks_on_each_sheet(column):
    catalog = replace(sample("tencent-eks"), name="eu", description="")
    book = load_workbook(io.BytesIO(write_catalog(catalog, "xlsx")))
    edited = {sheet.title: with_remarks(list(sheet.values), column, 0) for sheet in book}
    assert load(workbook(**edited))[0] == catalog


@pytest.mark.parametrize("header", ["Cores,Notes,Memory,Price per hour", "Cores,Memory,Notes,Price per hour"])
def test_settings_may_stand_above_a_column_of_notes(header):
    catalog, _ = load(f"Currency,EUR\nTax rate,6%\nRate plan,spot,20%\n{header}\n1,2,2,0.5")
    assert (catalog.currency, catalog.tax_rate) == ("EUR", Decimal("0.06"))
    assert catalog.plans == (RatePlan("spot", Decimal("0.2")),)


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#NAME?", "#WERT!", "Err:502"])
@pytest.mark.parametrize("cell", ["0.12", "t4", "as agreed"])
def test_a_failed_formula_is_called_one(cell, error):
    data = f"Description,as agreed\n{CLEAN}".replace(cell, error)
    assert f"formula failed with {error}; mend it in the spreadsheet" in refusal(data)


@pytest.mark.parametrize("save", [csv_text, lambda rows: workbook(Prices=rows)], ids=["csv", "xlsx"])
def test_the_limit_counts_specs_and_not_the_rows_above_them(save):
    def specs(count):
        data = save(
            [
                ["Currency", "EUR"],
                ["Cores", "GiB", "Hourly price"],
                *(["1", str(2 + n), "1"] for n in range(count)),
            ]
        )
        data = data.encode() if isinstance(data, str) else data
        catalog, _ = import_file(data, Limits(max_catalog_rows=5), FileOptions(name="eu"), lambda _: None)
        return len(catalog.families[0].specs)

    assert specs(5) == 5
    with pytest.raises(TooLargeError, match="The number of specs"):
        specs(6)
