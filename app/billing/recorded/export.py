"""Recorded quotes as CSV, under the column names of the FinOps FOCUS specification."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from typing import Any

import msgspec

from app.catalogs.formats.cells import Cell, csv_text
from app.catalogs.money import PLACES
from app.store.models import QuoteRow

_COSTS = ("BilledCost", "EffectiveCost", "ContractedCost", "ListCost")
COLUMNS = (
    *("BillingAccountId", "BillingAccountName", "BillingCurrency", "BillingPeriodStart", "BillingPeriodEnd"),
    *("ChargePeriodStart", "ChargePeriodEnd", "ChargeCategory", "ChargeFrequency", "ChargeDescription"),
    *("ServiceCategory", "ServiceName", "SubAccountId", "SubAccountName"),
    *("ResourceId", "ResourceName", "ResourceType", "SkuId", "SkuPriceId"),
    *("PricingQuantity", "PricingUnit", "ListUnitPrice", "ContractedUnitPrice", *_COSTS),
    *("x_QuoteId", "x_Reference", "x_RecordedAt", "x_Catalog", "x_CatalogVersion", "x_RatePlan"),
)
_EXACT = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP)

Charge = dict[str, Cell]
# A stored body keeps the shape of the release that wrote it, so it is not decoded into today's classes.
Stored = dict[str, Any]


def focus_csv(batches: Iterable[Iterable[tuple[QuoteRow, bytes]]]) -> Iterator[str]:
    header = csv_text([COLUMNS])
    for batch in batches:
        charges = (charge for row, body in batch for charge in _charges(row, msgspec.json.decode(body)))
        yield header + csv_text([charge.get(column, "") for column in COLUMNS] for charge in charges)
        header = ""


def _charges(row: QuoteRow, quote: Stored) -> Iterator[Charge]:
    """A row for each line item, then tax and rounding, so that BilledCost adds up to the quote's total."""
    start = datetime.fromisoformat(quote["start"]) if quote["start"] else row.priced_from
    whole = _common(row, quote) | _period(start, quote["durationSeconds"])
    parts = {}
    for part in quote["parts"]:
        parts[part["catalogVersion"]] = whole | _period(start, part["durationSeconds"])
        start += timedelta(seconds=part["durationSeconds"])
    for item in quote["items"]:
        for line in item["lineItems"]:
            yield parts[line["catalogVersion"]] | _usage(row.catalog, item, line)
    rounding = _EXACT.subtract(Decimal(quote["total"]), Decimal(quote["exactTotal"]))
    extras = [("Tax", "Tax", Decimal(quote["tax"])), ("Adjustment", "Rounding of the total", rounding)]
    for category, description, amount in extras:
        if amount:
            kind = {
                "ChargeCategory": category,
                "ChargeFrequency": "One-Time",
                "ChargeDescription": description,
            }
            yield whole | kind | dict.fromkeys(_COSTS, amount)


def _common(row: QuoteRow, quote: Stored) -> Charge:
    return {
        "BillingAccountId": row.caller,
        "BillingAccountName": row.caller,
        "BillingCurrency": row.currency,
        "ServiceCategory": "Compute",
        "ServiceName": "Kubernetes pods",
        "x_QuoteId": row.id,
        "x_Reference": row.reference or "",
        "x_RecordedAt": _time(row.recorded_at),
        "x_Catalog": row.catalog,
        "x_RatePlan": quote["plan"] or "",
    }


def _period(start: datetime, seconds: int) -> Charge:
    month = start.replace(day=1, hour=0, minute=0, second=0)
    return {
        "BillingPeriodStart": _time(month),
        "BillingPeriodEnd": _time((month + timedelta(days=31)).replace(day=1)),
        "ChargePeriodStart": _time(start),
        "ChargePeriodEnd": _time(start + timedelta(seconds=seconds)),
    }


def _usage(catalog: str, item: Stored, line: Stored) -> Charge:
    version = line["catalogVersion"]
    spec = next((part for part in item.get("parts", ()) if part["catalogVersion"] == version), item)["spec"]
    sku = f"{catalog}/{spec['gpuType'] or spec['cpuType']}/{line['resource']}"
    if line["resource"] == "pod":  # each spec has a fixed price of its own
        sku += f"/{spec['gpu']}-{spec['cpu']}-{spec['memory']}"
    cards = f"{spec['gpu']} {spec['gpuType']} GPU, " if spec["gpu"] else ""
    pods = f"{item['replicas']} x {cards}{spec['cpu']} CPU, {spec['memory']}"
    what, _, time = line["unit"].partition("-")
    quantity, amount = Decimal(line["quantity"]), Decimal(line["amount"])
    listed, contracted = Decimal(line["listUnitPrice"]), Decimal(line["unitPrice"])
    list_cost = _EXACT.quantize(_EXACT.multiply(quantity, listed), Decimal(10) ** -PLACES).normalize(_EXACT)
    return dict.fromkeys(_COSTS, amount) | {
        "ChargeCategory": "Usage",
        "ChargeFrequency": "Usage-Based",
        "ChargeDescription": f"{pods}: {line['resource']}",
        "SubAccountId": item["namespace"],
        "SubAccountName": item["namespace"],
        "ResourceId": f"{item['namespace']}/{item['kind']}/{item['name']}",
        "ResourceName": item["name"],
        "ResourceType": item["kind"],
        "SkuId": sku,
        "SkuPriceId": f"{sku}@{version}",
        "PricingQuantity": quantity,
        "PricingUnit": f"{what[0].upper()}{what[1:]}-{time.title()}s",
        "ListUnitPrice": listed,
        "ContractedUnitPrice": contracted,
        "ListCost": amount if listed == contracted else list_cost,
        "x_CatalogVersion": str(version),
    }


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
