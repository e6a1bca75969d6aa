"""A quote as callers see it. The OpenAPI document is made from these structs."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from app.errors import Notice

Source = Literal["annotation", "resources", "default"]
ChangedField = Literal["requests", "limits", "annotations"]
SkipCode = Literal[
    "not_a_workload", "applied", "owned", "finished", "duplicate", "hook", "unpriced", "priced_by_its_pods"
]
UnpricedCode = Literal[
    "unknown_kind",
    "not_rendered",
    "missing_object",
    "not_modelled",
    "no_matching_spec",
    "list_cut_short",
    "not_in_catalog",
    "nodes_unknown",
]
UsageSource = Literal["PodMetrics", "VerticalPodAutoscaler"]
Difference = Literal["added", "removed", "changed", "unchanged"]
Number = Annotated[str, Meta(pattern=r"^-?[0-9]+(\.[0-9]+)?$")]  # a decimal, as text


def _doc(description: str) -> Meta:
    return Meta(description=description)


class _Reply(msgspec.Struct, rename="camel", gc=False):
    pass


class _Object(_Reply):
    kind: Annotated[str, _doc("The object's kind; PodSpec for a bare spec.")]
    namespace: Annotated[str, _doc("`default` if the object names none.")]
    name: Annotated[str, _doc("Empty if the object has none.")]


class CatalogName(_Reply):
    component = "QuoteCatalog"
    name: str
    version: Annotated[int, _doc("The version in force at the start of the period.")]


class Size(_Reply):
    cpu: Annotated[str, _doc("A Kubernetes quantity.")]
    memory: Annotated[str, _doc("A Kubernetes quantity.")]
    gpu: Annotated[int, _doc("Cards.")]


class StandardSize(Size, omit_defaults=True):
    gpu_type: Annotated[str | None, _doc("The family of a GPU pod.")]
    cpu_type: Annotated[str | None, _doc("The family of a CPU pod.")]
    extra_storage: Annotated[str | None, _doc("Ephemeral storage that is charged for, if any.")] = None


class Unrequested(Size):
    share: Annotated[float, _doc("The part of the pod's price that pays for this, from 0 to 1.")]
    hourly_price: Annotated[Number, _doc("That part, for one pod.")]


class LineItem(_Reply):
    resource: Annotated[str, _doc("cpu, memory, gpu, ephemeral-storage, or pod for a fixed price.")]
    quantity: Annotated[Number, _doc("Units used by all of the item's pods.")]
    unit: Annotated[str, _doc("Such as core-hour or GiB-second.")]
    unit_price: Annotated[Number, _doc("After the rate plan.")]
    list_unit_price: Annotated[Number, _doc("Before the rate plan.")]
    amount: Annotated[Number, _doc("An item's lines add up exactly to its amount.")]
    catalog_version: Annotated[int, _doc("The version that priced this line.")]


class HintChange(_Reply):
    path: Annotated[str, _doc("The field to set.")]
    container: Annotated[str | None, _doc("Null for the pod's own resources, and for annotations.")]
    field: ChangedField
    resource: Annotated[str, _doc("cpu, memory, or an accelerator such as nvidia.com/gpu.")]
    before: Annotated[str, _doc("The value that applies now.")]
    after: Annotated[str, _doc("The value to write.")]


class MeasuredUsage(_Reply):
    source: UsageSource
    samples: Annotated[int | None, _doc("How many PodMetrics were read. The highest figures count.")]
    cpu: Annotated[str, _doc("For one pod's measured containers together.")]
    memory: str


class Hint(_Reply):
    message: Annotated[str, _doc("The hint as a sentence.")]
    changes: Annotated[Sequence[HintChange], _doc("Make all of these together.")]
    spec: Annotated[StandardSize, _doc("The spec that the pod would get.")]
    hourly_price: Annotated[Number, _doc("For one such pod.")]
    monthly_saving: Annotated[Number, _doc("For all of the item's pods, with tax.")]
    usage: Annotated[MeasuredUsage | None, _doc("Set if the hint fits the pod to what it uses.")] = None


class ItemPart(_Reply):
    catalog_version: Annotated[int, _doc("The version in force in this part of the period.")]
    spec: Annotated[StandardSize, _doc("The pod's spec in that version.")]
    hourly_price: Annotated[Number, _doc("For one pod.")]
    amount: Annotated[Number, _doc("For all of the item's pods.")]


class Autoscaling(_Reply):
    min_replicas: int
    max_replicas: int
    low_amount: Annotated[Number, _doc("The amount at minReplicas.")]
    high_amount: Annotated[Number, _doc("The amount at maxReplicas.")]


class Scheduled(_Reply):
    cron: Annotated[str, _doc("The CronJob's schedule.")]
    time_zone: Annotated[str, _doc("The zone that it was read in.")]
    runs: Annotated[int, _doc("Runs that start in the period.")]
    run_seconds: Annotated[int, _doc("The length of a Job that is not replaced.")]


class PatchOperation(_Reply):
    op: Literal["add"]
    path: Annotated[str, _doc("A JSON Pointer into the item's object.")]
    value: str | dict[str, Any]


class Item(_Object):
    component = "QuoteItem"
    replicas: Annotated[int, _doc("The number of pods billed.")]
    source: Annotated[Source, _doc("Where the computed values come from.")]
    requested: Annotated[Size, _doc("The pod's effective request.")]
    computed: Annotated[Size, _doc("What the spec has to cover.")]
    spec: Annotated[StandardSize, _doc("The standard spec that is billed.")]
    unrequested: Annotated[Unrequested, _doc("What is paid for but not requested.")]
    hourly_price: Annotated[Number, _doc("For one pod.")]
    amount: Annotated[Number, _doc("For all pods over the period, before tax, to 10 places.")]
    monthly_amount: Annotated[Number, _doc("For all pods over 730 hours, before tax, rounded.")]
    line_items: Annotated[Sequence[LineItem], _doc("The amount by resource and catalog version.")]
    explanation: Annotated[Sequence[str], _doc("The steps of the calculation.")]
    hints: Annotated[Sequence[Hint], _doc("Changes that reach a cheaper spec.")]
    autoscaling: Annotated[Autoscaling | None, _doc("Set if an autoscaler targets the workload.")] = None
    schedule: Annotated[Scheduled | None, _doc("Set if a CronJob is priced from its schedule.")] = None
    parts: Annotated[Sequence[ItemPart], _doc("Empty unless the period spans a price change.")] = ()
    role: Annotated[str | None, _doc("Which of an operator's pods these are, such as head.")] = None
    added_containers: Annotated[str | None, _doc("What else its pods may run, which is not priced.")] = None
    plan: Annotated[str | None, _doc("The rate plan of these pods. A selector may choose it.")] = None
    patch: Annotated[
        Sequence[PatchOperation] | UnsetType | None,
        _doc("With `patches`: writes the spec into the annotations. Null if that cannot be done."),
    ] = UNSET
    path: Annotated[str | UnsetType, _doc("With `patches`: where the object stands in the manifest.")] = UNSET


class Unpriced(_Object):
    code: UnpricedCode
    reason: Annotated[str, _doc("Why its pods, or some of them, are not in the total.")]


class Skipped(_Reply):
    kind: str
    namespace: Annotated[str | None, _doc("Null if an object that runs no pods names none.")]
    name: str
    code: Annotated[SkipCode, _doc("Why it is not billed.")]
    reason: Annotated[str, _doc("The same, in words.")]


class NamespaceTotal(_Reply):
    namespace: str
    amount: Annotated[Number, _doc("The sum of its items, before tax.")]
    monthly_amount: Annotated[Number, _doc("Over 730 hours, before tax, rounded.")]


class PeriodPart(_Reply):
    catalog_version: int
    start: Annotated[datetime | None, _doc("Null unless the quote has a start.")]
    end: Annotated[datetime | None, _doc("Exclusive.")]
    duration_seconds: int
    amount: Annotated[Number, _doc("Before tax.")]
    tax_rate: Annotated[Number | None, _doc("Such as 0.06.")]


class Side(_Reply):
    component = "ComparedSide"
    replicas: int
    spec: StandardSize
    amount: Annotated[Number, _doc("Before tax.")]
    monthly_amount: Annotated[Number, _doc("Before tax.")]


class WorkloadChange(_Object):
    change: Annotated[Difference, _doc("How the manifest differs from the baseline.")]
    before: Annotated[Side | None, _doc("In the baseline.")]
    after: Annotated[Side | None, _doc("In the manifest.")]
    difference: Annotated[Number, _doc("After minus before, before tax.")]
    monthly_difference: Annotated[Number, _doc("The same over 730 hours, rounded.")]
    role: str | None = None


ExactTotal = Annotated[Number, _doc("With tax, to 10 places.")]
Total = Annotated[Number, _doc("Rounded once, half up, to the currency's minor unit.")]
MonthlyTotal = Annotated[Number, _doc("Over 730 hours, with tax, rounded.")]


class Totals(_Reply):
    exact_total: ExactTotal
    total: Total
    monthly_total: MonthlyTotal


class Comparison(_Reply):
    before: Annotated[Totals, _doc("The baseline's totals.")]
    after: Annotated[Totals, _doc("The manifest's totals.")]
    difference: Annotated[Totals, _doc("After minus before.")]
    workloads: Annotated[Sequence[WorkloadChange], _doc("Matched by namespace, kind, name and role.")]
    warnings: Annotated[Sequence[Notice], _doc("The baseline's own warnings.")]
    complete: Annotated[bool, _doc("False if `before` leaves out something that runs pods.")] = True
    unpriced: Annotated[Sequence[Unpriced], _doc("What it leaves out.")] = ()


class Quote(_Reply):
    id: Annotated[str | None, _doc("Null for a preview.")]
    reference: Annotated[str | None, _doc("As the caller gave it.")]
    catalog: Annotated[CatalogName, _doc("The prices used.")]
    catalog_description: Annotated[str, _doc("It may say, for one, that the prices are placeholders.")]
    currency: Annotated[str, _doc("An ISO 4217 code.")]
    plan: Annotated[str | None, _doc("The rate plan applied.")]
    start: Annotated[datetime | None, _doc("Null unless the request gave one.")]
    end: Annotated[datetime | None, _doc("Exclusive.")]
    duration_seconds: int
    items: Annotated[Sequence[Item], _doc("One for each workload and role, in the manifest's order.")]
    skipped: Annotated[Sequence[Skipped], _doc("Every other object.")]
    warnings: Annotated[Sequence[Notice], _doc("The quote stands, but its reader should know these.")]
    namespaces: Annotated[Sequence[NamespaceTotal], _doc("The subtotal by namespace.")]
    parts: Annotated[Sequence[PeriodPart], _doc("The subtotal by catalog version.")]
    subtotal: Annotated[Number, _doc("The sum of the items, to 10 places.")]
    tax: Annotated[Number, _doc("exactTotal is subtotal plus tax.")]
    exact_total: ExactTotal
    total: Total
    monthly_total: MonthlyTotal
    low_total: Annotated[Number | None, _doc("The total with every autoscaler at its least.")] = None
    high_total: Annotated[Number | None, _doc("The total with every autoscaler at its most.")] = None
    baseline: Annotated[Comparison | None, _doc("Set if the request had a baseline.")] = None
    complete: Annotated[bool, _doc("False if something that runs pods is left out of the total.")] = True
    discount: Annotated[Number | None, _doc("That of the caller's account, which every price includes.")] = (
        None
    )
    unpriced: Annotated[Sequence[Unpriced], _doc("Each such object.")] = ()
    high_monthly_total: Annotated[Number | None, _doc("The monthly total at highTotal's replicas.")] = None


class BatchResult(_Reply):
    status: Annotated[int, _doc("The HTTP status that the request would get alone.")]
    quote: Annotated[Quote | None, _doc("Set if the status is 200.")]
    problem: Annotated[dict[str, Any] | None, _doc("Otherwise, the problem document.")]


class BatchReply(_Reply):
    results: Annotated[Sequence[BatchResult], _doc("One for each request, in order.")]
    quoted: Annotated[int, _doc("How many have a quote.")]
    refused: Annotated[int, _doc("How many have a problem.")]


class Normalized(_Reply):
    manifest: Annotated[str, _doc("Every object, as YAML without comments.")]
    warnings: Annotated[Sequence[Notice], _doc("The quote's. `not_patched` names what is left as it was.")]
