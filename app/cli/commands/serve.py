"""`podplan serve` and `podplan migrate`."""

import os

import click

from app.catalogs.versions.cache import Catalogs
from app.server.runner import Server
from app.settings import Settings
from app.store.database import Database


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def serve(host: str, port: int) -> None:
    """Migrate the database, then run the service."""
    settings = Settings.from_environment(os.environ)
    _prepare(settings)
    Server(settings, host, port).run()


@click.command()
def migrate() -> None:
    """Bring the database up to date.

    An empty one also gets the example catalog.
    """
    _prepare(Settings.from_environment(os.environ))
    click.echo("The database is up to date.")


def _prepare(settings: Settings) -> None:
    database = Database(settings.database_url)
    Catalogs(database).prepare()
    database.close()
