"""`podplan catalog list|show|import|export|diff`."""

import getpass
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from app.catalogs.files import sample, sample_names, write_catalog
from app.catalogs.options import MEDIA_TYPES, ImportOptions, VersionOptions
from app.catalogs.schema import RATE_UNITS
from app.catalogs.versions import reports
from app.catalogs.versions.cache import Catalogs
from app.catalogs.versions.publishing import import_catalog
from app.cli.output import catalogs as tables
from app.intake.options import Options, load
from app.settings import Settings
from app.store.database import Database

_output = click.option(
    "-o", "--output", type=click.Choice(["table", "json"]), default="table", show_default=True
)
_version = click.option("--version", metavar="N", help="A version's number. Default: the one in force.")
_at = click.option("--at", metavar="TIME", help="The version in force at this RFC 3339 time.")


@click.group()
def catalog() -> None:
    """Manage the price catalogs in PODPLAN_DATABASE_URL."""


@catalog.command("list")
@click.argument("name", required=False)
@_output
def list_(name: str | None, output: str) -> None:
    """List the catalogs, or the versions of the catalog NAME."""
    default = _settings().default_catalog
    report = reports.list_versions(_catalogs(), name) if name else reports.list_catalogs(_catalogs(), default)
    _print(report, output, tables.print_versions)


@catalog.command()
@click.argument("name")
@_version
@_at
@_output
def show(name: str, output: str, **which: str | None) -> None:
    """Show the settings, specs and prices of the catalog NAME."""
    _print(reports.show(_catalogs(), name, **_load(VersionOptions(), which)), output, tables.print_catalog)


@catalog.command("import")
@click.argument("file")
@click.option("--name", help="The catalog to publish to, instead of the one that the file names.")
@click.option("--effective-at", metavar="TIME", help="When it comes into force (RFC 3339). Default: now.")
@click.option("--dry-run", is_flag=True, help="Check the file and show the changes; publish nothing.")
@click.option("--currency", metavar="CODE", help="For a file that does not say.")
@click.option("--rate-unit", type=click.Choice(RATE_UNITS), help="For a file that does not say.")
@click.option("--decimal-mark", type=click.Choice(["point", "comma"]), help="Settles numbers like 1,234.")
@click.option("--sheet", help="The sheet to read, if several of a workbook have prices.")
@click.option("--by", "publisher", metavar="WHO", help="Who publishes it. Default: your user name.")
@_output
def import_(file: str, publisher: str | None, output: str, **given: object) -> None:
    """Publish FILE (YAML, JSON, CSV or xlsx) as a catalog's next version.

    FILE may also be - for standard input, or a sample: example, tencent-eks or aws-fargate.
    """
    options, limits = _load(ImportOptions(), given), _settings().limits
    data = _read(file, limits.max_catalog_bytes + 1)
    publication = import_catalog(_catalogs(), data, limits, publisher=publisher or _user(), **options)
    _print(reports.publication_report(publication), output, tables.print_publication)


@catalog.command()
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
@_at
def export(name: str, file: Path | None, file_format: str | None, **which: str | None) -> None:
    """Write the catalog NAME to FILE, or to standard output."""
    suffix = file.suffix[1:].lower() if file else ""
    file_format = file_format or (suffix if suffix in MEDIA_TYPES else "yaml")
    data = write_catalog(_catalogs().find(name, **_load(VersionOptions(), which)).catalog, file_format)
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
    _print(reports.diff(_catalogs(), name, before, after), output, tables.print_diff)


def _print(report: reports.Report, output: str, as_tables: Callable[[reports.Report], None]) -> None:
    if output == "json":
        click.echo(json.dumps(report, indent=2, ensure_ascii=False))
    else:
        as_tables(report)


def _settings() -> Settings:
    return Settings.from_environment(os.environ)


def _catalogs() -> Catalogs:
    database = Database(_settings().database_url)
    click.get_current_context().call_on_close(database.close)
    catalogs = Catalogs(database)
    catalogs.prepare()
    return catalogs


def _load(schema: Options, given: dict[str, Any]) -> Any:
    named = {schema.fields[name].data_key or name: value for name, value in given.items()}
    return load(schema, {name: value for name, value in named.items() if value is not None})


def _read(file: str, most: int) -> bytes:
    if file in sample_names() and not Path(file).is_file():
        return write_catalog(sample(file), "json")
    try:
        with click.open_file(file, "rb") as source:
            return bytes(source.read(most))
    except OSError as error:
        raise click.FileError(file, error.strerror) from None


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
