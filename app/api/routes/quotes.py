"""POST /quote, POST /normalize and POST /quote/batch."""

import json
from datetime import UTC, datetime

import msgspec
from flask import Blueprint, Response, request
from msgspec.structs import replace

from app.api.bodies import json_reply, read_bytes
from app.api.context import caller, catalogs, settings
from app.api.operations import operation
from app.api.tenancy import prices_for_caller
from app.billing.recorded.recording import record
from app.errors import IdempotencyConflictError, IncompleteQuoteError, InvalidInputError, NoMatchingSpecError
from app.intake.envelope import open_envelope, read_body
from app.intake.rewriting import patched_yaml
from app.pricing.quote.batches import quote_batch
from app.pricing.quote.options import BatchSchema, QuoteOptionsSchema
from app.pricing.quote.quoting import quote
from app.pricing.quote.request import Query, read_request
from app.pricing.reply import BatchReply, Normalized, Quote

blueprint = Blueprint("quotes", __name__)

_KEY = "HTTP_IDEMPOTENCY_KEY"
_CONTAINERS = [
    {"name": "app", "resources": {"requests": {"cpu": "1", "memory": "4Gi"}, "limits": {"cpu": "4"}}},
    {"name": "proxy", "resources": {"requests": {"cpu": "1", "memory": "2Gi"}}},
]
_DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"namespace": "shop", "name": "web"},
    "spec": {"replicas": 3, "template": {"spec": {"containers": _CONTAINERS}}},
}


@blueprint.post("/quote")
@operation(
    summary="Price a manifest",
    scope="preview",
    serves_accounts=True,
    options=QuoteOptionsSchema,
    envelope="manifest",
    headers={"Idempotency-Key": "Records the quote. The same key and request return the same quote."},
    reply=Quote,
    problems=[NoMatchingSpecError, IncompleteQuoteError, IdempotencyConflictError],
    example={"manifest": _DEPLOYMENT},
)
def create_quote() -> Response:
    """Each pod is rounded up to a standard spec of the catalog. Without a key, nothing is written."""
    environ = request.environ
    body, query = read_bytes("max_quote_bytes"), _query() if environ["QUERY_STRING"] else ()
    if _KEY in environ:
        return _recorded(body, query, environ[_KEY])
    chosen = settings()
    asked = read_request(body, query, chosen.limits, chosen.kind_rules)
    return json_reply(
        quote(asked, prices_for_caller(asked.options.catalog), datetime.now(UTC), chosen.limits)
    )


def _recorded(body: bytes, query: Query, key: str) -> Response:
    recorded = record(catalogs(), settings(), body, query, caller(), key)
    reply = json_reply(recorded.body)
    reply.location = f"{request.script_root}/quotes/{recorded.id}"
    if recorded.replayed:
        reply.headers["Idempotent-Replayed"] = "true"
    return reply


@blueprint.post("/normalize")
@operation(
    summary="Write each pod's spec into its manifest",
    scope="preview",
    serves_accounts=True,
    options=QuoteOptionsSchema,
    envelope="manifest",
    reply=Normalized,
    problems=[NoMatchingSpecError, IncompleteQuoteError],
    example={"manifest": _DEPLOYMENT},
)
def normalize() -> Response:
    """Takes what a quote takes, and applies that quote's `patches`."""
    body, limits = read_bytes("max_quote_bytes"), settings().limits
    asked = read_request(body, _query(), limits, settings().kind_rules)
    asked.options = replace(asked.options, patches=True)
    history = prices_for_caller(asked.options.catalog)
    reply = msgspec.json.decode(msgspec.json.encode(quote(asked, history, datetime.now(UTC), limits)))
    documents, _ = open_envelope(
        read_body(body, limits, "max_quote_bytes"), "manifest", limits, ("baseline",)
    )
    content = json.loads(msgspec.json.encode(documents if len(documents) > 1 else documents[0]))
    return json_reply(Normalized(patched_yaml(content, reply["items"]).decode(), reply["warnings"]))


@blueprint.post("/quote/batch")
@operation(
    summary="Price many manifests at once",
    scope="preview",
    serves_accounts=True,
    body=BatchSchema,
    reply=BatchReply,
    example={"requests": [{"manifest": _DEPLOYMENT, "reference": "order-1"}, _DEPLOYMENT]},
)
def create_batch() -> Response:
    """Each request gets its own preview or its own problem. The body may also be the bare array.

    Options in the query hold for each request that does not give its own.
    """
    if _KEY in request.environ:
        raise InvalidInputError.at(
            "Idempotency-Key", "a batch is not recorded; send each quote to POST /quote"
        )
    body, limits, rules = read_bytes("max_batch_bytes", "batches"), settings().limits, settings().kind_rules
    return json_reply(quote_batch(body, _query(), prices_for_caller, datetime.now(UTC), limits, rules))


def _query() -> Query:
    return tuple(request.args.items(multi=True))
