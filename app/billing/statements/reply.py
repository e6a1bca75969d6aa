"""Replies of the routes under /statements. Amounts are decimal text, with ten places but for `total`."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from app.billing.ledger.charges import Cause, PodCharge, Price
from app.billing.months import moment
from app.billing.usage.options import HeldPod
from app.catalogs.money import HOUR, minor_digits, unrounded
from app.errors import Notice
from app.pricing.reply import StandardSize

Status = Literal["draft", "closed"]


class BillingReply(msgspec.Struct, rename="camel"):
    """Unlike a plan, it always has every field."""


class StatementLine(BillingReply):
    """The pods of one namespace and spec or, with `label`, those with one value of it."""

    namespace: str | None
    spec: StandardSize | None
    label_value: Annotated[str | None, Meta(description="With `label`: null for the pods that lack it.")]
    pods: int
    seconds: Annotated[int, Meta(description="As billed, for all the pods together.")]
    hourly_price: Annotated[str | None, Meta(description="For one pod; null if the line has several prices.")]
    amount: str
    pods_query: Annotated[str, Meta(description="The query that lists these pods under `/pods`.")]


class StatementAdjustment(BillingReply):
    uid: str
    namespace: str
    name: str
    month: Annotated[str, Meta(description="The closed month that it corrects.")]
    amount: Annotated[str, Meta(description="Before tax; below zero for a refund.")]
    reason: Annotated[str | None, Meta(description="Why the pod was voided, if it was.")]
    cause: Annotated[Cause | None, Meta(description="Missing where 0.1.0 closed the month.")] | UnsetType = (
        UNSET
    )


class Statement(BillingReply):
    account: str
    month: str
    status: Status
    currency: str
    time_zone: str
    start: datetime
    end: datetime
    closed_at: Annotated[datetime | None, Meta(description="Null too if it was closed with a later month.")]
    closed_by: str | None
    label: str | None
    lines: list[StatementLine]
    adjustments: Annotated[
        list[StatementAdjustment], Meta(description="The first 1,000. `/pods?adjustments=true` has all.")
    ]
    adjustment_count: int
    adjustment_total: str
    subtotal: Annotated[str, Meta(description="The lines and the adjustments, before tax.")]
    tax: str
    total: Annotated[str, Meta(description="Rounded once, to the currency's minor unit.")]
    warnings: list[Notice]
    # Statements that 0.1.0 closed lack these.
    complete: Annotated[bool, Meta(description="False while a pod is held.")] | UnsetType = UNSET
    held: Annotated[list[HeldPod], Meta(description="The first 1,000.")] | UnsetType = UNSET


class StatementSummary(BillingReply):
    account: str
    month: str
    status: Status
    currency: str
    subtotal: str
    tax: str
    total: str
    warnings: list[Notice]
    complete: bool = True


class StatementPage(BillingReply):
    month: str
    statements: list[StatementSummary]
    next_cursor: str | None


class StatementCharge(BillingReply):
    spec: StandardSize
    catalog: str
    catalog_version: int
    plan: str | None
    discount: str | None
    hourly_price: Annotated[str, Meta(description="After the rate plan and the discount.")]
    start: datetime
    end: datetime
    seconds: Annotated[int, Meta(description="As billed; below zero where a correction takes some back.")]
    corrects: Annotated[str | None, Meta(description="The closed month, which `start` and `end` then span.")]
    cause: Annotated[Cause | None, Meta(description="Of a correction, unless 0.1.0 made it.")]


class StatementPod(BillingReply):
    uid: str
    namespace: str
    name: str
    amount: str
    charges: list[StatementCharge]


class StatementPodPage(BillingReply):
    pods: list[StatementPod]
    next_cursor: str | None


def hourly_price(price: Price, currency: str) -> str:
    return unrounded(price.amount(HOUR), minor_digits(currency))


def shown_charge(charge: PodCharge, currency: str) -> StatementCharge:
    price = charge.price
    return StatementCharge(
        spec=price.spec,
        catalog=price.catalog,
        catalog_version=price.version,
        plan=price.plan,
        discount=price.discount,
        hourly_price=hourly_price(price, currency),
        start=moment(charge.start),
        end=moment(charge.end),
        seconds=charge.seconds,
        corrects=charge.corrects,
        cause=charge.cause,
    )
