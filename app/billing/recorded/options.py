"""Options and replies of the routes under /quotes."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validates_schema
from marshmallow.validate import Range, Regexp

from app.intake.option_fields import Moment, about
from app.intake.options import Options, Time, Whole


class SelectionOptions(Options):
    since = Time(data_key="from", **about("Only quotes recorded at this time or later."))
    until = Time(data_key="to", **about("Only quotes recorded before this time."))
    reference = fields.String(
        validate=Regexp(r"^[^\x00]*$", error="holds a NUL character; remove it"),
        **about("Only quotes with exactly this reference."),
    )

    @validates_schema
    def _in_order(self, data: dict[str, Any], **_: object) -> None:
        if "since" in data and "until" in data and data["until"] < data["since"]:
            raise ValidationError("this is before `from`; swap them", "to")


class PageOptions(SelectionOptions):
    limit = Whole(load_default=100, validate=Range(1, 1000))
    cursor = fields.String(load_default=None, **about("The nextCursor of the page before."))


class PricedWith(Schema):
    catalog = fields.String(data_key="name", required=True)
    catalog_version = fields.Integer(data_key="version", required=True)


class Summary(Schema):
    id = fields.String(required=True)
    idempotency_key = fields.String(data_key="idempotencyKey", required=True)
    reference = fields.String(required=True, allow_none=True)
    recorded_at = Moment(data_key="recordedAt", required=True)
    priced_with = fields.Nested(PricedWith, data_key="catalog", required=True)
    currency = fields.String(required=True)
    total = fields.String(required=True)

    def get_attribute(self, obj: Any, attr: str, default: Any) -> Any:
        return obj if attr == "priced_with" else super().get_attribute(obj, attr, default)


class PageReply(Schema):
    quotes = fields.List(fields.Nested(Summary), required=True)
    next_cursor = fields.String(data_key="nextCursor", required=True, allow_none=True)
