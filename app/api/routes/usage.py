"""The routes under /usage."""

from flask import Blueprint, Response, request

from app.api.access import may_read_terms
from app.api.bodies import json_reply, read_bytes, read_options
from app.api.context import caller, catalogs, services, settings
from app.api.operations import operation
from app.billing.usage import reporting, story
from app.billing.usage.options import UsageOptionsSchema, UsageReceipt, VoidedPod, VoidOptionsSchema
from app.errors import NotFoundError, UsageConflictError

blueprint = Blueprint("usage", __name__)

_POD = {
    "kind": "Pod",
    "metadata": {"namespace": "shop", "name": "web-1", "uid": "0b9f6c3e-52a1-4d7b-8f10-6a2f4f0d9c11"},
    "spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "1", "memory": "2Gi"}}}]},
    "status": {"phase": "Running", "startTime": "2025-11-03T08:00:00Z"},
}


@blueprint.post("/usage")
@operation(
    summary="Report pods as they were seen",
    scope="usage",
    options=UsageOptionsSchema,
    envelope="pods",
    reply=UsageReceipt,
    problems=[UsageConflictError],
    example={"pods": [_POD], "account": "acme", "observedAt": "2025-11-03T18:00:00Z"},
)
def report() -> Response:
    """Takes Pods and watch events. All are on disk before the reply, or none is. Retries are safe.

    A pod that has no price is stored too, and listed under `held`. Under an account's terms, only a caller
    with the scope `finance` is told the reason.
    """
    body = read_bytes("max_usage_bytes")
    query, shows_terms = request.args.items(multi=True), may_read_terms(request.environ, services())
    return json_reply(reporting.report(catalogs(), settings(), body, query, shows_terms=shows_terms))


@blueprint.get("/usage/<uid>")
@operation(
    summary="Explain one pod's charges",
    scope="finance",
    serves_accounts=True,
    reply=story.PodStory,
    problems=[NotFoundError],
)
def show(uid: str) -> Response:
    """Its sizes, the evidence for its end, and each charge and adjustment with its reason."""
    return json_reply(story.tell(catalogs(), settings().limits, uid))


@blueprint.delete("/usage/<uid>")
@operation(
    summary="Void a pod's charges",
    scope="billing",
    options=VoidOptionsSchema,
    reply=VoidedPod,
    problems=[NotFoundError],
)
def void(uid: str) -> Response:
    """The first open month refunds what closed ones charged. `reason` may also be in a JSON body."""
    reason = read_options(VoidOptionsSchema())["reason"]
    return json_reply(story.void(catalogs(), settings().limits, uid, reason, caller()))
