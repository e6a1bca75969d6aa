"""The database in PODPLAN_DATABASE_URL, for the commands that work on it directly."""

import getpass
import os

import click

from app.catalogs.versions.cache import Catalogs
from app.settings import Settings
from app.store.database import Database


def open_catalogs() -> Catalogs:
    """Bring the database up to date. It is closed when the command ends."""
    settings = Settings.from_environment(os.environ)
    catalogs = Catalogs(Database(settings.database_url, settings.database_timeout_seconds))
    click.get_current_context().call_on_close(catalogs.database.close)
    catalogs.prepare()
    return catalogs


def user_name() -> str:
    """Who a change is put down to, where there is no token."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
