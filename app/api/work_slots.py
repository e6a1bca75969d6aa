"""Bound how many requests a worker works on at once, and so its memory.

Every connection has a thread of its own, which may wait for a slow client. A request takes a slot only
once its body has arrived, and gives it back before its reply is sent.
"""

import threading
import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from app.store.database import Database
from app.store.tokens import SCOPES, Scope, needs_database

_HELD = "podplan.work_slots"


class WorkSlots:
    """Each scope has its own slots, so that recordings that wait for the database hold up no preview."""

    def __init__(self, count: int, database: Database) -> None:
        self._slots = {scope: threading.Semaphore(count) for scope in (None, *SCOPES)}
        self._database = database

    def take(self, environ: WSGIEnvironment, scope: Scope | None) -> None:
        if _HELD in environ:
            return
        slots = environ[_HELD] = self._slots[scope]
        queued_at = time.monotonic()
        slots.acquire()
        if scope and needs_database(scope):
            self._database.refuse_if_failed_since(queued_at)

    def given_back_after(self, app: WSGIApplication) -> WSGIApplication:
        def call(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            try:
                return app(environ, start_response)
            finally:
                if slots := environ.pop(_HELD, None):
                    slots.release()

        return call
