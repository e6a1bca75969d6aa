"""`podplan catalog list|show|import|export|diff`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from app.billing.ledger.new_prices import follow_publication
from app.catalogs.files import sample, sample_names, write_catalog
from app.catalogs.options import MEDIA_TYPES, ImportOptions, VersionOptions
from app.catalogs.schema import RATE_UNITS
from app.catalogs.versions import reports
from app.catalogs.versions.publishing import import_catalog
from app.cli import flags
from app.cli.database import open_catalogs, user_name
from app.cli.flags import api_flag
from app.cli.output import catalogs as tables
from app.cli.output.formats import print_document
from app.intake.options import load
from app.settings import Settings

_VERSION_SCHEMA = "app.catalogs.options:VersionOptions"
_output = flags.output_flag("table", "json")
_version = flags.together(
    api_flag("version", "--version", metavar="N"), api_flag("at", "--at", metavar="TIME")
)


@click.group()
def catalog() -> None:
    """Manage the price catalogs in PODPLAN_DATABASE_URL."""


@catalog.command("list")
@click.argument("name", required=False)
@_output
def list_(name: str | None, output: str) -> None:
    """List the catalogs, or the versions of the catalog NAME."""
    default, catalogs = _settings().default_catalog, open_catalogs()
    report = reports.list_versions(catalogs, name) if name else reports.list_catalogs(catalogs, default)
    _print(report, output, tables.print_versions)


@catalog.command(cls=flags.ApiCommand, schema=_VERSION_SCHEMA)
@click.argument("name")
@_version
@_output
def show(name: str, output: str, **_: object) -> None:
    """Show the settings, specs and prices of the catalog NAME."""
    _print(reports.show(open_catalogs(), name, **_which_version()), output, tables.print_catalog)


@catalog.command("import", cls=flags.ApiCommand, schema="app.catalogs.options:ImportOptions")
@click.argument("file")
@api_flag("name", "--name")
@api_flag("effectiveAt", "--effective-at", metavar="TIME")
@api_flag("dryRun", "--dry-run", is_flag=True)
@api_flag("currency", "--currency", metavar="CODE")
@api_flag("rateUnit", "--rate-unit", type=click.Choice(RATE_UNITS))
@api_flag("decimalMark", "--decimal-mark", type=click.Choice(["point", "comma"]))
@api_flag("sheet", "--sheet")
@click.option("--by", "publisher", metavar="WHO", help="Who publishes it. Default: your user name.")
@_output
def import_(file: str, publisher: str | None, output: str, **_: object) -> None:
    """Publish FILE (YAML, JSON, CSV or xlsx) as a catalog's next version.

    FILE may also be - for standard input, or a sample: example, alibaba-eci, aws-fargate, azure-aci,
    gke-autopilot, huawei-cci or tencent-eks.
    """
    options, limits = load(ImportOptions(), flags.given_options()), _settings().limits
    data = _read(file, limits.max_catalog_bytes + 1)
    catalogs = open_catalogs()
    publication = import_catalog(catalogs, data, limits, publisher=publisher or user_name(), **options)
    publication.warnings.extend(follow_publication(catalogs, limits, publication))
    _print(reports.publication_report(publication), output, tables.print_publication)


@catalog.command(cls=flags.ApiCommand, schema=_VERSION_SCHEMA)
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option(
    "-o",
    "--format",
    "file_format",
    type=click.Choice(list(MEDIA_TYPES)),
    help="Default: as FILE's name ends, or else yaml.",
)
@_version
def export(name: str, file: Path | None, file_format: str | None, **_: object) -> None:
    """Write the catalog NAME to FILE, or to standard output."""
    suffix = file.suffix[1:].lower() if file else ""
    file_format = file_format or (suffix if suffix in MEDIA_TYPES else "yaml")
    data = write_catalog(open_catalogs().find(name, **_which_version()).catalog, file_format)
    try:
        with click.open_file(file or "-", "wb") as target:
            if file_format == "xlsx" and target.isatty():
                raise click.UsageError("xlsx is not text; name a FILE to write it to")
            target.write(data)
    except OSError as error:
        raise click.FileError(str(file or "-"), error.strerror) from None


@catalog.command()
@click.argument("name")
@click.argument("before", metavar="[FROM]", type=click.IntRange(1), required=False)
@click.argument("after", metavar="[TO]", type=click.IntRange(1), required=False)
@_output
def diff(name: str, before: int | None, after: int | None, output: str) -> None:
    """Compare two versions of the catalog NAME: by default, the last two.

    To compare a file with the version in force, use import --dry-run.
    """
    _print(reports.diff(open_catalogs(), name, before, after), output, tables.print_diff)


def _print(report: object, output: str, as_tables: Callable[[reports.Report], None]) -> None:
    if output == "json":
        print_document(report, output)
    else:
        as_tables(msgspec.to_builtins(report))


def _settings() -> Settings:
    return Settings.from_environment(os.environ)


def _which_version() -> Any:
    return load(VersionOptions(), flags.given_options())


def _read(file: str, most: int) -> bytes:
    if file in sample_names() and not Path(file).is_file():
        return write_catalog(sample(file), "json")
    try:
        with click.open_file(file, "rb") as source:
            return bytes(source.read(most))
    except OSError as error:
        raise click.FileError(file, error.strerror) from None
