"""Options and replies of the routes under /usage."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import msgspec
from marshmallow import ValidationError, fields, post_load, validates_schema
from msgspec import Meta

from app.errors import Notice
from app.intake.option_fields import about
from app.intake.options import Options, Time

# Accounts and UIDs stand in URLs.
NAME = re.compile(r"\w[\w.@:-]{0,252}\Z")
NAME_RULE = "use up to 253 letters, digits and . _ @ : -, starting with a letter or digit"


def matching(pattern: str, remedy: str) -> Callable[[str], None]:
    """A validator. Unlike marshmallow's Regexp, it keeps Python's own syntax out of the OpenAPI document."""

    def check(text: str) -> None:
        if not re.fullmatch(pattern, text):
            raise ValidationError(remedy)

    return check


check_name = matching(NAME.pattern, NAME_RULE)
check_line = matching(
    r"(?=.*\S)[^\x00-\x1f\x7f\ud800-\udfff]{1,500}", "write one line of 1 to 500 characters"
)


@dataclass(frozen=True, slots=True)
class UsageOptions:
    account: str | None = None
    account_from: str | None = None
    observed_at: datetime | None = None
    catalog: str | None = None
    plan: str | None = None

    @property
    def account_label(self) -> str:
        return (self.account_from or "").partition(":")[2]


class UsageOptionsSchema(Options):
    account = fields.String(
        validate=check_name,
        **about("Who pays. Beside `accountFrom`, who pays for the pods that lack the label."),
    )
    account_from = fields.String(
        data_key="accountFrom",
        validate=matching(r"namespace|label:[\w./-]+", "write namespace, or label:KEY"),
        **about("Take each pod's account from its `namespace`, or from a label, as in `label:team`."),
    )
    observed_at = Time(
        data_key="observedAt",
        **about("When the pods were seen. Default: now. A watch event may have an `observedAt` of its own."),
    )
    catalog = fields.String(**about("Which spec table and prices. The default is a setting."))
    plan = fields.String(**about("One of the catalog's rate plans, such as spot."))

    @validates_schema
    def _check_account(self, given: dict[str, Any], **_: object) -> None:
        if "account" not in given and "account_from" not in given:
            raise ValidationError("missing; name who pays, or set accountFrom", "account")
        if "account" in given and given.get("account_from") == "namespace":
            raise ValidationError("each pod's namespace is its account already; remove one", "account")

    @post_load
    def _complete(self, given: dict[str, Any], **_: object) -> UsageOptions:
        return UsageOptions(**given)


class VoidOptionsSchema(Options):
    reason = fields.String(
        required=True,
        error_messages={"required": "missing; say why the pod is not to be charged"},
        validate=check_line,
        **about("Why the pod is not to be charged. Adjustments show it."),
    )


class UsageReceipt(msgspec.Struct):
    """The sightings are on disk."""

    sightings: int
    pods: Annotated[int, Meta(description="How many different pods they are of.")]
    accounts: list[str]
    warnings: list[Notice]


class VoidedPod(msgspec.Struct, rename="camel"):
    uid: str
    account: str
    namespace: str
    name: str
    reason: str
    voided_at: datetime
    voided_by: str
