"""Keep a worker's copy of some rows up to date, without making requests wait for a database that hangs."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable

from sqlalchemy.orm import Session

from app.errors import DatabaseUnavailableError
from app.store.database import Database

_log = logging.getLogger(__name__)


class Refresher:
    """Calls `load` when asked: in the caller's thread at first, and in its own once `start` is called."""

    def __init__(self, database: Database, load: Callable[[Session], None], interval: float) -> None:
        self._database = database
        self._load = load
        self._interval = interval
        self._is_started = False
        # These are the times at which loads began, since a load sees what was committed before then.
        self._succeeded_at = self._finished_at = self._wanted_at = -math.inf
        self._unanswered_since: float | None = None
        self._error: DatabaseUnavailableError | None = None  # of the last load

    def start(self) -> None:
        """Load in the background, every `interval` seconds and whenever a caller needs a newer copy."""
        self._is_started = True
        self._start_thread()
        # With gunicorn's --preload, workers are forked from this process, which must not be mid-query.
        os.register_at_fork(
            before=lambda: self._loading.acquire(),
            after_in_parent=lambda: self._loading.release(),
            after_in_child=self._start_thread,
        )

    def refresh(self, max_age: float, wait: float, *, wait_in_outage: bool = False) -> bool:
        """Load unless the copy is younger than `max_age` seconds, and return whether it now is.

        The `wait` for the background thread counts from when the database stopped answering, so that in
        an outage only the first callers wait at all. With `wait_in_outage` it counts from now.
        """
        now = time.monotonic()
        wanted_at = now - max_age
        if self._succeeded_at >= wanted_at:
            return True
        if self._finished_at >= wanted_at:
            return False
        if not self._is_started:
            self._load_once(background=False)
        else:
            since = now if wait_in_outage else self._unanswered_since or now
            with self._changed:
                self._wanted_at = max(self._wanted_at, wanted_at)
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._finished_at >= wanted_at, since + wait - now)
        return self._succeeded_at >= wanted_at

    def _start_thread(self) -> None:
        self._changed = threading.Condition()
        self._loading = threading.Lock()
        threading.Thread(target=self._run, name="refresher", daemon=True).start()

    def _run(self) -> None:
        while True:
            try:
                with self._loading:
                    self._load_once(background=True)
            except Exception:
                _log.exception("The database could not be read")
            with self._changed:
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._wanted_at > self._finished_at, self._interval)

    def _load_once(self, *, background: bool) -> None:
        started = time.monotonic()
        self._unanswered_since = self._unanswered_since or started
        try:
            with self._database.background_session() if background else self._database.session() as session:
                self._load(session)
            self._succeeded_at = max(self._succeeded_at, started)
            self._unanswered_since = self._error = None
        except DatabaseUnavailableError as error:
            self._error = error
        finally:
            self._finished_at = max(self._finished_at, started)

    def failure(self) -> DatabaseUnavailableError:
        """Return the refusal for a caller that cannot do without a newer copy."""
        if error := self._error:
            return type(error)(error.detail)
        return DatabaseUnavailableError("The database has not answered in time; try again shortly")
