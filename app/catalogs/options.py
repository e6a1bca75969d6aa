"""Options of the catalog routes, and the replies that share the schema of a catalog's file."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validates_schema
from marshmallow.validate import Range

from app.catalogs.fields import Amount, Cpu, Currency, Memory, Text, catalog_name
from app.catalogs.schema import RATE_UNITS, CatalogSettings, FamilyTerms, Rates
from app.intake.options import Choice, Moment, Options, Time, Whole, about

MEDIA_TYPES = {
    "yaml": "application/yaml",
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class ImportOptions(Options):
    name = catalog_name(**about("The catalog to publish to, instead of the one that the file names."))
    effective_at = Time(data_key="effectiveAt", **about("When the version comes into force. Default: now."))
    dry_run = fields.Boolean(data_key="dryRun", **about("Check the file and show the changes, only."))
    currency = Currency(**about("For a file that does not say."))
    rate_unit = Choice(RATE_UNITS, data_key="rateUnit", **about("For a file that does not say."))
    decimal_mark = Choice(("point", "comma"), data_key="decimalMark", **about("Settles numbers like 1,234."))
    sheet = Text(100, **about("The sheet to read, if several of a workbook have prices."))


class VersionOptions(Options):
    version = Whole(validate=Range(min=1), **about("A version's number."))
    at = Time(**about("The version in force at this time. Default: now."))

    @validates_schema
    def _one_way(self, data: dict[str, Any], **_: object) -> None:
        if "version" in data and "at" in data:
            raise ValidationError("version is given too; keep one", "at")


class ExportOptions(VersionOptions):
    format = Choice(MEDIA_TYPES, load_default="yaml")


class DiffOptions(Options):
    before = Whole(data_key="from", validate=Range(min=1), **about("Default: the version before `to`."))
    after = Whole(data_key="to", validate=Range(min=1), **about("Default: the last one published."))


class VersionReply(Schema):
    name = fields.String(required=True)
    version = fields.Integer(required=True)
    status = Choice(("current", "scheduled", "past", "replaced"), required=True)
    currency = fields.String(required=True)
    description = fields.String(required=True)
    effective_at = Moment(data_key="effectiveAt", required=True)
    published_at = Moment(data_key="publishedAt", required=True)
    published_by = fields.String(data_key="publishedBy", required=True)


class CatalogsReply(Schema):
    default = fields.String(required=True, **about("The catalog of a quote that names none."))
    catalogs = fields.List(fields.Nested(VersionReply), required=True)


class VersionsReply(Schema):
    versions = fields.List(fields.Nested(VersionReply), required=True)


class SpecReply(Schema):
    millicores = Cpu(data_key="cpu", required=True)
    memory_bytes = Memory(data_key="memory", required=True)
    cards = fields.Integer(data_key="gpu", required=True)
    fixed_price = Amount(data_key="price", allow_none=True, **about("A fixed price, for each rate unit."))
    hourly_price = fields.String(data_key="hourlyPrice", required=True)


class FamilyReply(FamilyTerms):
    kind = Choice(("cpu", "gpu"), required=True)
    default = fields.Boolean(required=True)
    rates = fields.Nested(Rates, required=True)
    specs = fields.List(fields.Nested(SpecReply), required=True, **about("Empty if there is a rule."))


class CatalogReply(VersionReply, CatalogSettings):  # type: ignore[misc]  # both have a name and a currency
    families = fields.List(fields.Nested(FamilyReply), required=True)
