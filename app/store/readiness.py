"""Whether this worker can use the database, answered quickly even if the database hangs."""

from sqlalchemy.orm import Session

from app.store.database import Database, check_schema
from app.store.refresher import Refresher
from app.store.tokens import TokenCache

_WAIT_SECONDS = 1.5
_IDLE_CHECK_SECONDS = 60


class Readiness:
    def __init__(self, database: Database, tokens: TokenCache) -> None:
        self._tokens = tokens
        self._refresher = Refresher(database, self._probe)

    def watch(self) -> None:
        self._refresher.start(_IDLE_CHECK_SECONDS)

    def check(self) -> None:
        """Raise DatabaseUnavailableError unless the schema is this release's and the tokens can be read."""
        if not self._refresher.refresh(0, _WAIT_SECONDS, wait_in_outage=True):
            raise self._refresher.failure()

    def _probe(self, session: Session) -> None:
        check_schema(session)
        self._tokens.catch_up(session)
