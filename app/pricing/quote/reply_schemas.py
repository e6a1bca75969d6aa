"""The documented shape of a quote. Replies are built in `app.pricing.reply`; tests hold the two together."""

from typing import Any, get_args

from marshmallow import Schema, fields, validate

from app.intake.option_fields import NoticeReply, about
from app.intake.options import Choice
from app.pricing.reply import ChangedField, Difference, SkipCode, Source

_DECIMAL = validate.Regexp(r"^-?[0-9]+(\.[0-9]+)?$")


def _field(kind: Any, description: str, *inner: Any, null: bool = False, **more: Any) -> Any:
    return kind(*inner, required=True, allow_none=null, **about(description), **more)


def _text(description: str, null: bool = False) -> Any:
    return _field(fields.String, description, null=null)


def _decimal(description: str, null: bool = False) -> Any:
    return _field(fields.String, description, null=null, validate=_DECIMAL)


def _whole(description: str) -> Any:
    return _field(fields.Integer, description, strict=True)


def _one(schema: type[Schema], description: str, null: bool = False) -> Any:
    return _field(fields.Nested, description, schema, null=null)


def _many(schema: type[Schema], description: str) -> Any:
    return _field(fields.List, description, fields.Nested(schema))


def _choice(names: Any, description: str) -> Any:
    return _field(Choice, description, get_args(names))


class _Reply(Schema):
    def on_bind_field(self, field_name: str, field_obj: fields.Field[Any]) -> None:
        first, *rest = field_name.split("_")
        field_obj.data_key = first + "".join(map(str.title, rest))


class QuoteCatalogSchema(_Reply):
    name = _text("The catalog's name.")
    version = _whole("The version in force at the start of the period.")


class SizeSchema(_Reply):
    cpu = _text("A Kubernetes quantity.")
    memory = _text("A Kubernetes quantity.")
    gpu = _whole("Cards.")


class StandardSizeSchema(SizeSchema):
    gpu_type = _text("The family of a GPU pod.", null=True)
    cpu_type = _text("The family of a CPU pod.", null=True)


class UnrequestedSchema(SizeSchema):
    share = _field(fields.Float, "The part of the pod's price that pays for this, from 0 to 1.")
    hourly_price = _decimal("That part, for one pod.")


class LineItemSchema(_Reply):
    resource = _text("cpu, memory, gpu, or pod for a spec with a fixed price.")
    quantity = _decimal("Units used by all of the item's pods.")
    unit = _text("Such as core-hour or GiB-second.")
    unit_price = _decimal("After the rate plan.")
    list_unit_price = _decimal("Before the rate plan.")
    amount = _decimal("An item's lines add up exactly to its amount.")
    catalog_version = _whole("The version that priced this line.")


class HintChangeSchema(_Reply):
    path = _text("The field to set.")
    container = _text("Null for the pod's own resources, and for annotations.", null=True)
    field = _choice(ChangedField, "What is changed.")
    resource = _text("cpu, memory or nvidia.com/gpu.")
    before = _text("The value that applies now.")
    after = _text("The value to write.")


class HintSchema(_Reply):
    message = _text("The hint as a sentence.")
    changes = _many(HintChangeSchema, "Make all of these together.")
    spec = _one(StandardSizeSchema, "The spec that the pod would get.")
    hourly_price = _decimal("For one such pod.")
    monthly_saving = _decimal("For all of the item's pods, with tax.")


class ItemPartSchema(_Reply):
    catalog_version = _whole("The version in force in this part of the period.")
    spec = _one(StandardSizeSchema, "The pod's spec in that version.")
    hourly_price = _decimal("For one pod.")
    amount = _decimal("For all of the item's pods.")


class AutoscalingSchema(_Reply):
    min_replicas = _whole("The autoscaler's least.")
    max_replicas = _whole("The autoscaler's most.")
    low_amount = _decimal("The amount at minReplicas.")
    high_amount = _decimal("The amount at maxReplicas.")


class ScheduledSchema(_Reply):
    cron = _text("The CronJob's schedule.")
    time_zone = _text("The zone that it was read in.")
    runs = _whole("Runs that start in the period.")
    run_seconds = _whole("The length of a run that is not replaced.")


class _Named(_Reply):
    kind = _text("The object's kind; PodSpec for a bare spec.")
    namespace = _text("`default` if the object names none.")
    name = _text("Empty if the object has none.")


class QuoteItemSchema(_Named):
    replicas = _whole("The number of pods billed.")
    source = _choice(Source, "Where the computed values come from.")
    requested = _one(SizeSchema, "The pod's effective request.")
    computed = _one(SizeSchema, "What the spec has to cover.")
    spec = _one(StandardSizeSchema, "The standard spec that is billed.")
    unrequested = _one(UnrequestedSchema, "What is paid for but not requested.")
    hourly_price = _decimal("For one pod.")
    amount = _decimal("For all pods over the period, before tax, to 10 places.")
    monthly_amount = _decimal("For all pods over 730 hours, before tax, rounded.")
    line_items = _many(LineItemSchema, "The amount by resource and catalog version.")
    explanation = _field(fields.List, "The steps of the calculation.", fields.String())
    hints = _many(HintSchema, "Changes that reach a cheaper spec, the smallest first.")
    autoscaling = _one(AutoscalingSchema, "Set if an autoscaler targets the workload.", null=True)
    schedule = _one(ScheduledSchema, "Set if a CronJob is priced from its schedule.", null=True)
    parts = _many(ItemPartSchema, "Empty unless the period spans a price change.")


class SkippedSchema(_Named):
    namespace = _text("Null if an object that runs no pods names none.", null=True)
    code = _choice(SkipCode, "Why it is not billed.")
    reason = _text("The same, in words.")


class NamespaceTotalSchema(_Reply):
    namespace = _text("The namespace.")
    amount = _decimal("The sum of its items, before tax.")
    monthly_amount = _decimal("Over 730 hours, before tax, rounded.")


class PeriodPartSchema(_Reply):
    catalog_version = _whole("The version in force.")
    start = _field(fields.AwareDateTime, "Null unless the quote has a start.", null=True)
    end = _field(fields.AwareDateTime, "Exclusive.", null=True)
    duration_seconds = _whole("The length of the part.")
    amount = _decimal("Before tax.")
    tax_rate = _decimal("Such as 0.06.", null=True)


class ComparedSideSchema(_Reply):
    replicas = _whole("The number of pods billed.")
    spec = _one(StandardSizeSchema, "Their spec.")
    amount = _decimal("Before tax.")
    monthly_amount = _decimal("Before tax.")


class WorkloadChangeSchema(_Named):
    change = _choice(Difference, "How the manifest differs from the baseline.")
    before = _one(ComparedSideSchema, "In the baseline.", null=True)
    after = _one(ComparedSideSchema, "In the manifest.", null=True)
    difference = _decimal("After minus before, before tax.")
    monthly_difference = _decimal("The same over 730 hours, rounded.")


class TotalsSchema(_Reply):
    exact_total = _decimal("With tax, to 10 places.")
    total = _decimal("Rounded once, half up, to the currency's minor unit.")
    monthly_total = _decimal("Over 730 hours, with tax, rounded.")


class ComparisonSchema(_Reply):
    before = _one(TotalsSchema, "The baseline's totals.")
    after = _one(TotalsSchema, "The manifest's totals.")
    difference = _one(TotalsSchema, "After minus before.")
    workloads = _many(WorkloadChangeSchema, "Matched by namespace, kind and name.")
    warnings = _many(NoticeReply, "The baseline's own warnings.")


class QuoteSchema(TotalsSchema):
    id = _text("Null for a preview.", null=True)
    reference = _text("As the caller gave it.", null=True)
    catalog = _one(QuoteCatalogSchema, "The prices used.")
    catalog_description = _text("What the catalog says of itself, such as that its prices are placeholders.")
    currency = _text("An ISO 4217 code.")
    plan = _text("The rate plan applied.", null=True)
    start = _field(fields.AwareDateTime, "Null unless the request gave one.", null=True)
    end = _field(fields.AwareDateTime, "Exclusive.", null=True)
    duration_seconds = _whole("The length of the period.")
    items = _many(QuoteItemSchema, "One for each workload, in the manifest's order.")
    skipped = _many(SkippedSchema, "Every other object.")
    warnings = _many(NoticeReply, "The quote stands, but its reader should know these.")
    namespaces = _many(NamespaceTotalSchema, "The subtotal by namespace.")
    parts = _many(PeriodPartSchema, "The subtotal by catalog version.")
    subtotal = _decimal("The sum of the items, to 10 places.")
    tax = _decimal("exactTotal is subtotal plus tax.")
    low_total = _decimal("The total with every autoscaler at its least.", null=True)
    high_total = _decimal("The total with every autoscaler at its most.", null=True)
    baseline = _one(ComparisonSchema, "Set if the request had a baseline.", null=True)


class BatchResultSchema(_Reply):
    status = _whole("The HTTP status that the request would get alone.")
    quote = _one(QuoteSchema, "Set if the status is 200.", null=True)
    problem = _field(fields.Dict, "Otherwise, the problem document.", null=True)


class BatchReplySchema(_Reply):
    results = _many(BatchResultSchema, "One for each request, in order.")
    quoted = _whole("How many have a quote.")
    refused = _whole("How many have a problem.")
