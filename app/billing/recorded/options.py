"""Options and replies of the routes under /quotes."""

from datetime import datetime
from typing import Any, ClassVar

from marshmallow import ValidationError, fields, validates_schema
from marshmallow.validate import Range, Regexp

from app.billing.statements.reply import BillingReply
from app.intake.options import Options, Time, Whole, about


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


class PricedWith(BillingReply):
    name: str
    version: int


class QuoteSummary(BillingReply):
    component: ClassVar[str] = "Summary"

    id: str
    idempotency_key: str
    reference: str | None
    recorded_at: datetime
    catalog: PricedWith
    currency: str
    total: str


class PageReply(BillingReply):
    quotes: list[QuoteSummary]
    next_cursor: str | None
