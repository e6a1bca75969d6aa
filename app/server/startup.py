"""What happens before a worker serves its first request."""

import logging
import threading
import time

from flask import Flask

from app.api.context import services
from app.api.factory import create_app
from app.api.logs import send_all_to_json
from app.errors import DatabaseUnavailableError
from app.service.catalogs import Catalogs
from app.settings import Settings
from app.store.database import Database, SchemaMismatchError

_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


def prepare(database: Database) -> None:
    """Migrate the database, and load the example catalog into an empty one."""
    database.migrate()
    Catalogs(database).seed()


def start_app(settings: Settings | None = None) -> Flask:
    send_all_to_json()
    app = create_app(settings)
    database = services(app).database
    # Gunicorn stops the whole server if one worker fails to start, and an outage must not do that.
    if not _try_to_prepare(database):
        _log.warning("The database is unavailable; it will be migrated when it answers")
        threading.Thread(target=_prepare_later, args=[database], name="migrate", daemon=True).start()
    services(app).tokens.watch()
    return app


def _try_to_prepare(database: Database) -> bool:
    try:
        prepare(database)
    except SchemaMismatchError:
        raise
    except DatabaseUnavailableError:
        return False
    return True


def _prepare_later(database: Database) -> None:
    while not _try_to_prepare(database):
        time.sleep(_RETRY_SECONDS)
