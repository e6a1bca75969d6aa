"""The routes under /accounts, and GET /costs."""

import time
from contextlib import suppress

from flask import Blueprint, Response, request

from app.api.bodies import csv_reply, json_reply, read_options
from app.api.context import caller, catalogs, database, query_options, services, settings
from app.api.operations import operation
from app.billing.accounts.setting import Account, TermsSchema, set_terms, show_account
from app.billing.costs import CostOptionsSchema, Costs, costs_csv, query_costs
from app.errors import (
    DatabaseUnavailableError,
    NotFoundError,
    StatementConflictError,
    TooLargeError,
)

blueprint = Blueprint("accounts", __name__)


@blueprint.get("/accounts/<account>")
@operation(
    summary="Show an account and its terms",
    scope="finance",
    serves_accounts=True,
    reply=Account,
    problems=[NotFoundError],
)
def show(account: str) -> Response:
    """Every change of its terms, with who made it and when."""
    return json_reply(show_account(database(), account))


@blueprint.put("/accounts/<account>/terms")
@operation(
    summary="Set an account's terms",
    scope="billing",
    body=TermsSchema,
    reply=Account,
    problems=[NotFoundError, StatementConflictError],
    example={"effectiveAt": "2030-01-01T00:00:00Z", "catalog": "example", "discount": "0.1"},
)
def put_terms(account: str) -> Response:
    """From `effectiveAt` they price all its pods, running ones too. They cannot reach into a closed month."""
    changed = set_terms(catalogs(), settings(), account, read_options(TermsSchema()), caller())
    with suppress(DatabaseUnavailableError):  # they are set all the same
        services().terms.of(account, max_age=0)  # this worker's webhook follows at once
    return json_reply(changed)


@blueprint.get("/costs")
@operation(
    summary="Break costs down by time and by group",
    scope="finance",
    serves_accounts=True,
    options=CostOptionsSchema,
    reply=Costs,
    produces=["text/csv"],
    problems=[NotFoundError, TooLargeError, StatementConflictError],
)
def costs() -> Response:
    """The rows of a month add up to its statement's lines, before tax and adjustments."""
    query = query_options()
    found = query_costs(catalogs(), settings().limits, query, int(time.time()))
    prefers_csv = request.accept_mimetypes.best_match(["application/json", "text/csv"]) == "text/csv"
    if query.format == "csv" or (prefers_csv and not query.format):
        return csv_reply(iter([costs_csv(found, query)]), "costs.csv")
    return json_reply(found)
