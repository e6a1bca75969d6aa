"""Where prices come from without a server: a file, else the database, else the bundled samples."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from app.catalogs.files import read_catalog, sample, sample_names
from app.catalogs.model import Catalog, CatalogVersion
from app.cli.inputs.combined import in_file
from app.cli.output.terminal import Progress
from app.errors import InvalidInputError, ProblemError, shown, suggestion
from app.settings import Settings

_SQLITE = "sqlite:///"
_EPOCH = datetime.fromtimestamp(0, UTC)


def history(
    name: str | None, file: str | None, settings: Settings, progress: Progress
) -> Sequence[CatalogVersion]:
    if file:
        catalog = _from_file(file, settings)
        _check_name(name or catalog.name, [catalog.name], file)
        return _only_version(catalog)
    name = name or settings.default_catalog
    if _has_database(settings.database_url):
        return _from_database(name, settings.database_url)
    if settings.database_url != Settings().database_url:
        progress.warn("The file in PODPLAN_DATABASE_URL does not exist, so prices are the bundled samples'")
    _check_name(name, sample_names(), "the bundled samples")
    return _only_version(sample(name))


def _has_database(url: str) -> bool:
    """Opening an SQLite file that is not there would create it."""
    return not url.startswith(_SQLITE) or Path(url.removeprefix(_SQLITE).partition("?")[0]).exists()


def _from_database(name: str, url: str) -> Sequence[CatalogVersion]:
    # SQLAlchemy and Alembic take longer to import than a quote takes to make.
    from app.catalogs.versions.cache import Catalogs
    from app.store.database import Database

    database = Database(url)
    try:
        database.check()
        return Catalogs(database).history(name)
    finally:
        database.close()


def _from_file(file: str, settings: Settings) -> Catalog:
    try:
        with Path(file).open("rb") as stream:
            return read_catalog(stream.read(settings.limits.max_catalog_bytes + 1), settings.limits)
    except OSError as error:
        raise InvalidInputError.at(file, f"cannot be read: {error.strerror}") from None
    except ProblemError as problem:
        raise in_file(problem, file) from None


def _check_name(name: str, names: list[str], place: str) -> None:
    if name not in names:
        message = f"there is no catalog {shown(name)} in {place}; {suggestion(name, names)}"
        raise InvalidInputError.at("catalog", message)


def _only_version(catalog: Catalog) -> list[CatalogVersion]:
    return [CatalogVersion(catalog, 1, _EPOCH, _EPOCH, "podplan")]
