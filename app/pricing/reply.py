"""A quote as callers see it. `app.pricing.quote.reply_schemas` documents each field."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import msgspec

from app.errors import Notice

Source = Literal["annotation", "resources", "default"]
ChangedField = Literal["requests", "limits", "annotations"]
SkipCode = Literal["not_a_workload", "applied", "owned", "finished", "duplicate"]
Difference = Literal["added", "removed", "changed", "unchanged"]


class _Reply(msgspec.Struct, rename="camel", gc=False):
    pass


class CatalogName(_Reply):
    name: str
    version: int


class Size(_Reply):
    cpu: str
    memory: str
    gpu: int


class StandardSize(Size):
    gpu_type: str | None
    cpu_type: str | None


class Unrequested(Size):
    share: float
    hourly_price: str


class LineItem(_Reply):
    resource: str
    quantity: str
    unit: str
    unit_price: str
    list_unit_price: str
    amount: str
    catalog_version: int


class Change(_Reply):
    path: str
    container: str | None
    field: ChangedField
    resource: str
    before: str
    after: str


class Hint(_Reply):
    message: str
    changes: Sequence[Change]
    spec: StandardSize
    hourly_price: str
    monthly_saving: str


class ItemPart(_Reply):
    catalog_version: int
    spec: StandardSize
    hourly_price: str
    amount: str


class Autoscaling(_Reply):
    min_replicas: int
    max_replicas: int
    low_amount: str
    high_amount: str


class Scheduled(_Reply):
    cron: str
    time_zone: str
    runs: int
    run_seconds: int


class Item(_Reply):
    kind: str
    namespace: str
    name: str
    replicas: int
    source: Source
    requested: Size
    computed: Size
    spec: StandardSize
    unrequested: Unrequested
    hourly_price: str
    amount: str
    monthly_amount: str
    line_items: Sequence[LineItem]
    explanation: Sequence[str]
    hints: Sequence[Hint]
    autoscaling: Autoscaling | None = None
    schedule: Scheduled | None = None
    parts: Sequence[ItemPart] = ()


class Skipped(_Reply):
    kind: str
    namespace: str | None
    name: str
    code: SkipCode
    reason: str


class NamespaceTotal(_Reply):
    namespace: str
    amount: str
    monthly_amount: str


class Part(_Reply):
    catalog_version: int
    start: datetime | None
    end: datetime | None
    duration_seconds: int
    amount: str
    tax_rate: str | None


class Side(_Reply):
    replicas: int
    spec: StandardSize
    amount: str
    monthly_amount: str


class WorkloadChange(_Reply):
    kind: str
    namespace: str
    name: str
    change: Difference
    before: Side | None
    after: Side | None
    difference: str
    monthly_difference: str


class Totals(_Reply):
    exact_total: str
    total: str
    monthly_total: str


class Comparison(_Reply):
    before: Totals
    after: Totals
    difference: Totals
    workloads: Sequence[WorkloadChange]
    warnings: Sequence[Notice]


class Quote(_Reply):
    id: str | None
    reference: str | None
    catalog: CatalogName
    catalog_description: str
    currency: str
    plan: str | None
    start: datetime | None
    end: datetime | None
    duration_seconds: int
    items: Sequence[Item]
    skipped: Sequence[Skipped]
    warnings: Sequence[Notice]
    namespaces: Sequence[NamespaceTotal]
    parts: Sequence[Part]
    subtotal: str
    tax: str
    exact_total: str
    total: str
    monthly_total: str
    low_total: str | None = None
    high_total: str | None = None
    baseline: Comparison | None = None
