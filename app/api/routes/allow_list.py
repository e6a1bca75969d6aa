"""What a client asks before it uploads, so that it can withhold all that this service does not read."""

from flask import Blueprint, Response

from app.api.bodies import json_reply
from app.api.context import settings
from app.api.operations import operation
from app.api.tenancy import visible_catalogs
from app.pricing.manifest.kinds.rules import load_rules
from app.pricing.names_read import NamesRead, names_read

blueprint = Blueprint("allow_list", __name__)


@blueprint.get("/allow-list/quote")
@operation(summary="List the names that quotes read", scope="preview", serves_accounts=True, reply=NamesRead)
def names_for_quotes() -> Response:
    """They come from this service's catalogs and rules for kinds, on top of Kubernetes' own fields."""
    rules = load_rules(settings().kind_rules).values()
    return json_reply(names_read(visible_catalogs().every_version(), rules))


@blueprint.get("/allow-list/plan")
@operation(summary="List the names that plans read", scope="plan", reply=NamesRead)
def names_for_plans() -> Response:
    """A what-if reads its `add` by this service's rules for kinds."""
    return json_reply(names_read((), load_rules(settings().kind_rules).values()))


@blueprint.get("/allow-list/usage")
@operation(summary="List the names that usage reports read", scope="usage", reply=NamesRead)
def names_for_usage() -> Response:
    """Pods are priced by the annotations that this service's catalogs name."""
    return json_reply(names_read(visible_catalogs().every_version(), ()))
