"""Keep a token for one account inside that account. No route checks this for itself.

A route is closed to such tokens unless it declares `serves_accounts`. It then names its account in the path,
by a pod's UID or in the option `account`, and takes catalogs only from the two functions here.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from flask import request
from werkzeug.datastructures import ImmutableMultiDict

from app.api.context import ACCOUNT, services
from app.billing.accounts.rows import billed_catalogs, unknown_account
from app.billing.accounts.terms import on_terms
from app.billing.usage import story
from app.catalogs.model import CatalogVersion
from app.catalogs.versions.cache import Catalogs
from app.errors import ForbiddenError


def confine(own: str, serves_accounts: bool, path: Mapping[str, Any], has_account_option: bool) -> None:
    """Another account, or a pod of one, gets the very reply that one gets which does not exist."""
    if not serves_accounts:
        raise ForbiddenError("A token for one account cannot use this route; use a token without --account")
    for name in (path.get("account", own), *request.args.getlist("account")):
        if name != own:
            raise unknown_account(name)
    if "uid" in path and story.account_of(services().database, path["uid"]) != own:
        raise story.unknown_pod(path["uid"])
    if has_account_option:
        request.args = ImmutableMultiDict([*request.args.items(multi=True), ("account", own)])


def visible_catalogs() -> Catalogs:
    """Whoever has just published through another worker expects to see it here."""
    service = services()
    service.catalogs.refresh()
    if not (own := request.environ.get(ACCOUNT)):
        return service.catalogs
    with service.database.snapshot() as session:
        return service.catalogs.only({service.settings.default_catalog, *billed_catalogs(session, own)})


def prices_for_caller(catalog: str | None) -> Sequence[CatalogVersion]:
    """The history that a preview is priced by."""
    service = services()
    name = catalog or service.settings.default_catalog
    if not (own := request.environ.get(ACCOUNT)):
        return service.catalogs.history(name)
    terms = service.terms.of(own, max_age=0)
    if name not in {service.settings.default_catalog, *terms.catalogs()} or not service.catalogs.cached(name):
        visible_catalogs().known(name)  # its refusal suggests no other account's catalog
    return on_terms(terms, name, service.catalogs.history)
