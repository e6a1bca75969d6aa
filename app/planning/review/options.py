"""The options of /review. Those that it shares with /consolidation-plan decide the saving alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from app.intake.options import Choice, about
from app.planning.consolidation.options import ConsolidationOptions
from app.planning.options import EmptyingSchema
from app.planning.review.reply import SEVERITIES, Severity


@dataclass(frozen=True, kw_only=True)
class ReviewOptions(ConsolidationOptions):
    workload: str | None = None
    known: Mapping[str, Severity] = field(default_factory=dict)


class ReviewOptionsSchema(EmptyingSchema):
    loads_into = ReviewOptions
    workload = fields.String(
        validate=validate.Regexp(r"[^/]+/[^/]+\Z", error="write namespace/name, such as shop/web"),
        **about("Review only this workload, as namespace/name, and not the saving"),
    )
    known = fields.Dict(
        fields.String(),
        Choice(SEVERITIES),
        **about("The `baseline` of an earlier review. Its findings are left out unless they have got worse"),
    )

    @validates_schema
    def _has_no_script(self, data: dict[str, Any], **_: object) -> None:
        if data.get("script"):
            raise ValidationError("a review evicts nothing; ask /consolidation-plan for a script", "script")
