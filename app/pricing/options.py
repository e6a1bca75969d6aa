"""What a caller may choose about a quote."""

from datetime import datetime

import msgspec

from app.catalogs.money import HOUR


class QuoteOptions(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    catalog: str | None = None
    plan: str | None = None
    duration_seconds: int = HOUR
    start: datetime | None = None
    end: datetime | None = None  # given exactly when `start` is
    at: datetime | None = None
    replicas: int | None = None
    nodes: int | None = None
    run_seconds: int | None = None
    reference: str | None = None
