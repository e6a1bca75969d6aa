"""The routes under /catalogs."""

from flask import Blueprint, Response, request

from app.api.bodies import json_reply, read_bytes
from app.api.context import caller, catalogs, query_options, settings
from app.api.operations import operation
from app.api.tenancy import visible_catalogs
from app.billing.ledger.new_prices import follow_publication
from app.catalogs import options as schemas
from app.catalogs.files import write_catalog
from app.catalogs.versions import reports
from app.catalogs.versions.publishing import import_catalog
from app.errors import CatalogConflictError, NotFoundError

blueprint = Blueprint("catalogs", __name__)

_EXAMPLE = {
    "name": "eu-west",
    "currency": "EUR",
    "families": [
        {
            "name": "general",
            "rates": {"core": "0.04", "gib": "0.005"},
            "specs": [{"cpu": "1", "memory": ["2Gi", "4Gi"]}, {"cpu": "2", "memory": ["4Gi", "8Gi"]}],
        }
    ],
}


@blueprint.get("/catalogs")
@operation(summary="List the catalogs", scope="preview", serves_accounts=True, reply=schemas.CatalogsReply)
def list_catalogs() -> Response:
    """Each is shown by its version in force, or by its first if that is still to come."""
    return json_reply(reports.list_catalogs(visible_catalogs(), settings().default_catalog))


@blueprint.post("/catalogs")
@operation(
    summary="Publish a catalog version",
    scope="catalogs",
    options=schemas.ImportOptions,
    accepts=list(schemas.MEDIA_TYPES.values()),
    reply=reports.PublicationReply,
    statuses=(200, 201),
    problems=[CatalogConflictError],
    example=_EXAMPLE,
)
def publish() -> Response:
    """The body is a YAML, JSON, CSV or xlsx file. It is published whole or not at all.

    A dry run, and a file that says what is in force already, publish nothing and get a 200.
    """
    options = query_options()
    data = read_bytes("max_catalog_bytes")
    publication = import_catalog(catalogs(), data, settings().limits, publisher=caller(), **options)
    publication.warnings.extend(follow_publication(catalogs(), settings().limits, publication))
    reply = json_reply(reports.publication_report(publication))
    if publication.outcome == "published":
        version = publication.version
        reply.status_code = 201
        reply.location = f"{request.script_root}/catalogs/{version.catalog.name}?version={version.number}"
    return reply


@blueprint.get("/catalogs/<name>")
@operation(
    summary="Show a catalog",
    scope="preview",
    serves_accounts=True,
    options=schemas.VersionOptions,
    reply=schemas.CatalogReply,
    problems=[NotFoundError],
)
def show(name: str) -> Response:
    """Its settings, and every spec with its hourly price."""
    return json_reply(reports.show(visible_catalogs(), name, **query_options()))


@blueprint.get("/catalogs/<name>/versions")
@operation(
    summary="List a catalog's versions",
    scope="preview",
    serves_accounts=True,
    reply=schemas.VersionsReply,
    problems=[NotFoundError],
)
def list_versions(name: str) -> Response:
    """Who published each, when, and from when it holds."""
    return json_reply(reports.list_versions(visible_catalogs(), name))


@blueprint.get("/catalogs/<name>/diff")
@operation(
    summary="Compare two versions of a catalog",
    scope="preview",
    serves_accounts=True,
    options=schemas.DiffOptions,
    reply=reports.DiffReply,
    problems=[NotFoundError],
)
def diff(name: str) -> Response:
    """The settings, rates and hourly prices that differ."""
    return json_reply(reports.diff(visible_catalogs(), name, **query_options()))


@blueprint.get("/catalogs/<name>/export")
@operation(
    summary="Download a catalog as a file",
    scope="preview",
    serves_accounts=True,
    options=schemas.ExportOptions,
    produces=list(schemas.MEDIA_TYPES.values()),
    problems=[NotFoundError],
)
def export(name: str) -> Response:
    """Importing the file gives the same catalog."""
    options = query_options()
    file_format = options.pop("format")
    version = visible_catalogs().find(name, **options)
    reply = Response(write_catalog(version.catalog, file_format), mimetype=schemas.MEDIA_TYPES[file_format])
    reply.headers.set("Content-Disposition", "attachment", filename=f"{name}-{version.number}.{file_format}")
    return reply
