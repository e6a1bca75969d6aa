"""POST /admission, which the Kubernetes API server calls."""

from datetime import UTC, datetime

import msgspec
from flask import Blueprint, Response

from app.api.bodies import json_reply, read_bytes
from app.api.context import catalogs, settings
from app.api.operations import operation
from app.billing.admission.decision import decide, is_exempt
from app.billing.admission.review import AdmissionResponse, AdmissionReview, AdmissionReviewReply
from app.catalogs.model import in_force_at
from app.errors import InvalidInputError
from app.intake.objects import decode
from app.pricing.tariff import Tariff, tariff_of

blueprint = Blueprint("admission", __name__)

_DECODER = msgspec.json.Decoder(AdmissionReview)
_CONTAINER = {"name": "app", "resources": {"requests": {"cpu": "3", "memory": "6Gi"}}}
_EXAMPLE = {
    "apiVersion": "admission.k8s.io/v1",
    "kind": "AdmissionReview",
    "request": {
        "uid": "1c0e7a52-8d0b-4f6e-9a43-5b7d2f90c611",
        "operation": "CREATE",
        "namespace": "shop",
        "object": {"metadata": {"name": "web"}, "spec": {"containers": [_CONTAINER]}},
    },
}


@blueprint.post("/admission")
@operation(
    summary="Admit or deny a pod, as a mutating webhook",
    scope="preview",
    public_if=lambda settings: settings.public_admission,
    body=AdmissionReview,
    reply=AdmissionReviewReply,
    example=_EXAMPLE,
)
def review() -> Response:
    """Denies a pod that no standard spec covers, and stamps any other with its spec and hourly price.

    A denial is a 200 whose `response.allowed` is false. Nothing is written.
    """
    asked = decode(_DECODER, read_bytes("max_quote_bytes"), "")
    request = asked.request
    if is_exempt(request, settings()):
        response = AdmissionResponse(request.uid, allowed=True)
    else:
        response = decide(request, _tariff(), settings())
    return json_reply(AdmissionReviewReply(asked.api_version, asked.kind, response))


def _tariff() -> Tariff:
    name = settings().default_catalog
    if version := in_force_at(catalogs().history(name), datetime.now(UTC)):
        return tariff_of(version, None)
    raise InvalidInputError.at("catalog", f"the catalog {name} has no prices yet; publish a version for now")
