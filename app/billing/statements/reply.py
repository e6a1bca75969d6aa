"""Replies of the routes under /statements. Amounts are decimal text, with ten places but for `total`."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from app.errors import Notice
from app.pricing.reply import StandardSize

Status = Literal["draft", "closed"]


class _Reply(msgspec.Struct, rename="camel"):
    pass


class StatementLine(_Reply):
    """The pods of one namespace and spec or, with `label`, those with one value of it."""

    namespace: str | None
    spec: StandardSize | None
    label_value: Annotated[str | None, Meta(description="With `label`: null for the pods that lack it.")]
    pods: int
    seconds: Annotated[int, Meta(description="As billed, for all the pods together.")]
    hourly_price: Annotated[str | None, Meta(description="For one pod; null if the line has several prices.")]
    amount: str
    pods_query: Annotated[str, Meta(description="The query that lists these pods under `/pods`.")]


class StatementAdjustment(_Reply):
    uid: str
    namespace: str
    name: str
    month: Annotated[str, Meta(description="The closed month that it corrects.")]
    amount: Annotated[str, Meta(description="Before tax; below zero for a refund.")]
    reason: Annotated[str | None, Meta(description="Why the pod was voided; null for a late sighting.")]


class Statement(_Reply):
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


class StatementSummary(_Reply):
    account: str
    month: str
    status: Status
    currency: str
    subtotal: str
    tax: str
    total: str
    warnings: list[Notice]


class StatementPage(_Reply):
    month: str
    statements: list[StatementSummary]
    next_cursor: str | None


class StatementCharge(_Reply):
    spec: StandardSize
    catalog: str
    catalog_version: int
    plan: str | None
    hourly_price: str
    start: datetime
    end: datetime
    seconds: Annotated[int, Meta(description="As billed; below zero where a correction takes some back.")]
    corrects: Annotated[str | None, Meta(description="The closed month, which `start` and `end` then span.")]


class StatementPod(_Reply):
    uid: str
    namespace: str
    name: str
    amount: str
    charges: list[StatementCharge]


class StatementPodPage(_Reply):
    pods: list[StatementPod]
    next_cursor: str | None
