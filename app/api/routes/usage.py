"""The routes under /usage."""

from flask import Blueprint, Response, request

from app.api.bodies import json_reply, read_bytes
from app.api.context import caller, catalogs, database, settings
from app.api.operations import operation
from app.billing.usage import reporting, voiding
from app.billing.usage.options import UsageOptionsSchema, UsageReceipt, VoidedPod, VoidOptionsSchema
from app.errors import NoMatchingSpecError, NotFoundError, UsageConflictError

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
    problems=[NoMatchingSpecError, UsageConflictError],
    example={"pods": [_POD], "account": "acme", "observedAt": "2025-11-03T18:00:00Z"},
)
def report() -> Response:
    """Takes Pods and watch events. All are on disk before the reply, or none is. Retries are safe."""
    body = read_bytes("max_usage_bytes")
    return json_reply(reporting.report(catalogs(), settings(), body, request.args.items(multi=True)))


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
    body = read_bytes("max_usage_bytes")
    reason = voiding.read_reason(body, request.args.items(multi=True), settings().limits)
    return json_reply(voiding.void(database(), uid, reason, caller()))
