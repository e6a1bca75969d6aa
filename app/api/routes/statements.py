"""The routes under /statements."""

import time

from flask import Blueprint, Response

from app.api.bodies import csv_reply, json_reply
from app.api.context import caller, catalogs, query_options, settings
from app.api.operations import operation
from app.billing.months import month_of
from app.billing.statements import options, reading
from app.billing.statements.export import statements_csv
from app.billing.statements.reply import Statement, StatementPage, StatementPodPage
from app.errors import NotFoundError, StatementConflictError, TooLargeError

blueprint = Blueprint("statements", __name__)


@blueprint.get("/statements")
@operation(
    summary="List a month's statements",
    scope="finance",
    serves_accounts=True,
    options=options.ListOptionsSchema,
    reply=StatementPage,
    problems=[NotFoundError],
)
def list_statements() -> Response:
    """One for each account. Pass `nextCursor` as `cursor` until it is null."""
    chosen = query_options()
    chosen["month"] = chosen["month"] or month_of(int(time.time()), settings().billing_time_zone)
    return json_reply(reading.list_statements(catalogs(), settings().limits, **chosen))


@blueprint.get("/statements/export")
@operation(
    summary="Download a month's statements as CSV",
    scope="finance",
    serves_accounts=True,
    options=options.ExportOptionsSchema,
    produces=["text/csv"],
    problems=[NotFoundError, StatementConflictError],
)
def export() -> Response:
    """FinOps FOCUS 1.2: a row for each charge of each pod, then tax and rounding."""
    chosen = query_options()
    chunks = statements_csv(catalogs(), settings(), **chosen)
    return csv_reply(chunks, f"statements-{chosen['month']}.csv")


@blueprint.get("/statements/<account>/<month>")
@operation(
    summary="Read a statement",
    scope="finance",
    serves_accounts=True,
    options=options.StatementOptionsSchema,
    reply=Statement,
    problems=[NotFoundError, TooLargeError],
)
def read(account: str, month: str) -> Response:
    """The month is written YYYY-MM. A draft follows the reports; a closed statement never changes."""
    label = query_options()["label"]
    return json_reply(reading.read_statement(catalogs(), settings().limits, account, month, label))


@blueprint.get("/statements/<account>/<month>/pods")
@operation(
    summary="List the pods behind a statement",
    scope="finance",
    serves_accounts=True,
    options=options.PodOptionsSchema,
    reply=StatementPodPage,
    problems=[NotFoundError],
)
def list_pods(account: str, month: str) -> Response:
    """A line's `podsQuery` selects its pods. Pass `nextCursor` as `cursor` until it is null."""
    selection = query_options()
    period = reading.current_period(catalogs(), settings().limits, account, month)
    return json_reply(reading.list_pods(catalogs(), period, selection))


@blueprint.post("/statements/<account>/<month>/close")
@operation(
    summary="Close a month",
    scope="billing",
    reply=Statement,
    problems=[NotFoundError, StatementConflictError],
)
def close(account: str, month: str) -> Response:
    """It has to be over, with no pod held and earlier months closed. Closing again changes nothing."""
    return json_reply(reading.close(catalogs(), settings().limits, account, month, caller()))
