"""The routes under /quotes."""

from flask import Blueprint, Response

from app.api.bodies import csv_reply, json_reply
from app.api.context import caller, database, query_options, settings
from app.api.operations import operation
from app.billing.recorded import rows
from app.billing.recorded.export import quotes_csv
from app.billing.recorded.options import PageOptions, PageReply, SelectionOptions
from app.errors import NotFoundError
from app.pricing.reply import Quote

blueprint = Blueprint("recorded_quotes", __name__)


@blueprint.get("/quotes")
@operation(summary="List your recorded quotes", scope="quotes", options=PageOptions, reply=PageReply)
def list_quotes() -> Response:
    """Oldest first. Pass `nextCursor` as `cursor`, with the same filters, until it is null."""
    return json_reply(rows.read_page(database(), caller(), **query_options()))


@blueprint.get("/quotes/export")
@operation(
    summary="Download your recorded quotes as CSV",
    scope="quotes",
    options=SelectionOptions,
    produces=["text/csv"],
)
def export() -> Response:
    """A row for each line item, tax and rounding, in FinOps FOCUS 1.2."""
    quotes = rows.read_all(database(), caller(), **query_options())
    return csv_reply(quotes_csv(quotes, settings().provider_name), "quotes.csv")


@blueprint.get("/quotes/<id>")
@operation(summary="Read a recorded quote", scope="quotes", reply=Quote, problems=[NotFoundError])
def read(id: str) -> Response:
    """The same bytes as when it was recorded. Another caller's quote is not found."""
    return json_reply(rows.read_body(database(), caller(), id))


@blueprint.get("/quotes/<id>/request")
@operation(
    summary="Read the input of a recorded quote",
    scope="quotes",
    produces=["application/json"],
    problems=[NotFoundError],
)
def read_request(id: str) -> Response:
    """The options, and those fields of the manifest that the price depends on. Nothing else is kept."""
    return json_reply(rows.read_request(database(), caller(), id))
