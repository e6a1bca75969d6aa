"""POST /admission, which the Kubernetes API server calls."""

from datetime import UTC, datetime

import msgspec
from flask import Blueprint, Response, request

from app.api.access import may_read_terms
from app.api.bodies import json_reply, read_bytes
from app.api.context import catalogs, services, settings
from app.api.operations import operation
from app.billing.accounts.terms import TermsHistory, on_terms, unnamed
from app.billing.admission.decision import account_of, decide, decide_without_prices, is_exempt
from app.billing.admission.review import (
    AdmissionRequest,
    AdmissionResponse,
    AdmissionReview,
    AdmissionReviewReply,
)
from app.catalogs.model import CatalogVersion, in_force_at
from app.errors import InvalidInputError, ProblemError
from app.intake.objects import decode
from app.pricing.tariff import tariff_of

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

    A denial is a 200 whose `response.allowed` is false, also while the catalog has no prices.
    Nothing is written. Under an account's terms, only a caller with the scope `finance` is shown the price.
    """
    asked = decode(_DECODER, read_bytes("max_quote_bytes", "admission"), "")
    try:
        response = _decide(asked.request)
    except ProblemError as error:  # the API server would take any other status for an outage
        response = decide_without_prices(asked.request, str(error), settings())
    return json_reply(AdmissionReviewReply(asked.api_version, asked.kind, response))


def _decide(asked: AdmissionRequest) -> AdmissionResponse:
    if is_exempt(asked, settings()):
        return AdmissionResponse(asked.uid, allowed=True)
    now = datetime.now(UTC)
    terms = services().terms.of(account_of(asked, settings())).at(int(now.timestamp()))
    name = terms.catalog or settings().default_catalog
    version = _current(name)
    if not terms.are_empty:
        if not may_read_terms(request.environ, services()):
            return decide(asked, tariff_of(unnamed(version), None), settings(), shows_price=False)
        version = in_force_at(on_terms(TermsHistory([terms]), name, catalogs().cached), now) or version
    return decide(asked, tariff_of(version, None), settings())


def _current(catalog: str) -> CatalogVersion:
    try:
        return catalogs().current(catalog)
    except ProblemError:
        # The refusal names this catalog or suggests others, and any of them may be a negotiated one.
        if services().terms.exist() and not may_read_terms(request.environ, services()):
            raise InvalidInputError("its catalog is missing, or has no prices yet") from None
        raise
