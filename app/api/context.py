"""What a route can ask for: the app's services, who is calling, and the query's options."""

from dataclasses import dataclass
from typing import Any

from flask import Flask, current_app, request
from sqlalchemy.orm import Session

from app.api.monitoring.metrics import Metrics
from app.api.work_slots import WorkSlots
from app.billing.accounts.rows import TermsCache
from app.billing.usage.rows import HeldCount
from app.catalogs.versions.cache import Catalogs
from app.intake.options import load_options
from app.settings import Settings
from app.store.database import Database, check_schema
from app.store.refresher import Refresher
from app.store.tokens import TokenCache

# Keys in the WSGI environment.
ACCOUNT = "podplan.account"  # the only one that the caller may see
CALLER = "podplan.caller"
OPTIONS = "podplan.options"  # the schema that the route declares
PROBLEM_CODE = "podplan.problem_code"
REQUEST_ID = "podplan.request_id"
SCOPE = "podplan.scope"


_WAIT_SECONDS = 1.5  # under the two seconds that the manifests give a probe
_IDLE_CHECK_SECONDS = 60


class Readiness:
    """Whether this worker can use the database, answered quickly even if the database hangs."""

    def __init__(self, database: Database, tokens: TokenCache) -> None:
        self._tokens = tokens
        self.refresher = Refresher(database, self._probe, _IDLE_CHECK_SECONDS)

    def check(self) -> None:
        """Raise DatabaseUnavailableError unless the schema is this release's and the tokens can be read."""
        if not self.refresher.refresh(0, _WAIT_SECONDS, wait_in_outage=True):
            raise self.refresher.failure()

    def _probe(self, session: Session) -> None:
        check_schema(session)
        self._tokens.catch_up(session)


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    database: Database
    catalogs: Catalogs
    tokens: TokenCache
    terms: TermsCache
    held: HeldCount
    metrics: Metrics
    readiness: Readiness
    work_slots: WorkSlots


def services(app: Flask = current_app) -> Services:
    found: Services = app.extensions["podplan"]
    return found


def settings() -> Settings:
    return services().settings


def database() -> Database:
    return services().database


def catalogs() -> Catalogs:
    return services().catalogs


def caller() -> str:
    """Return the caller's name, which stays the same when its token is replaced."""
    name: str = request.environ[CALLER]
    return name


def query_options() -> Any:
    """Load the declared options of a route that takes them in the query alone."""
    return load_options(request.environ[OPTIONS](), request.args.items(multi=True), {})
