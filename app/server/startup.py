"""What happens before a worker serves its first request."""

import gc
import logging
import os
import threading
import time
from dataclasses import fields
from difflib import get_close_matches

from flask import Flask

from app.api.context import services
from app.api.factory import create_app
from app.api.monitoring.logs import send_all_to_json
from app.catalogs.versions.cache import Catalogs
from app.errors import DatabaseUnavailableError, InvalidInputError
from app.settings import Limits, Settings
from app.store.database import SchemaMismatchError

_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


def start_app(settings: Settings | None = None) -> Flask:
    send_all_to_json()
    _warn_of_misspelt_settings()
    app = create_app(settings)
    service = services(app)
    catalogs, default = service.catalogs, service.settings.default_catalog
    # Gunicorn stops the whole server if one worker fails to start, and an outage must not do that.
    if not _try_to_prepare(catalogs, default):
        _log.warning("The database is unavailable; it will be migrated when it answers")
        threading.Thread(target=_prepare_later, args=[catalogs, default], name="migrate", daemon=True).start()
    for copy in (service.tokens, service.terms, service.held, service.readiness, catalogs):
        copy.refresher.start()
    gc.freeze()  # a full collection would hold up every request while it walks the imported libraries
    return app


def _warn_of_misspelt_settings() -> None:
    known = {f"PODPLAN_{each.name.upper()}" for each in (*fields(Settings), *fields(Limits))}
    for name in os.environ.keys() - known:
        if nearest := get_close_matches(name, known, n=1, cutoff=0.88):
            _log.warning("%s is not a setting and is ignored; did you mean %s?", name, nearest[0])


def _try_to_prepare(catalogs: Catalogs, default: str) -> bool:
    try:
        catalogs.prepare()  # with its cache filled, a worker can preview even if an outage comes first
        catalogs.current(default)
    except InvalidInputError as error:
        # The server still starts, since the catalog may be published through it.
        _log.error("PODPLAN_DEFAULT_CATALOG prices nothing, so new pods and quotes are refused: %s", error)
    except SchemaMismatchError:
        raise
    except DatabaseUnavailableError:
        return False
    return True


def _prepare_later(catalogs: Catalogs, default: str) -> None:
    while not _try_to_prepare(catalogs, default):
        time.sleep(_RETRY_SECONDS)
