"""Statements as FOCUS rows."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from app.billing import focus
from app.billing.focus import Row
from app.billing.months import moment
from app.billing.statements.charges import PodCharge, Price
from app.billing.statements.ledger import Ledger
from app.billing.statements.reading import all_periods, find_period
from app.billing.statements.totals import RunningSum, tax_on, ten_places
from app.billing.usage.facts import PodFacts
from app.catalogs.money import HOUR, ONE, exact, minor_digits, rounded, unrounded
from app.catalogs.versions.cache import Catalogs

_COLUMNS = (
    "x_StatementStatus",
    "x_CorrectedMonth",
    "x_Catalog",
    "x_CatalogVersion",
    "x_RatePlan",
    "x_Seconds",
)


def statements_csv(catalogs: Catalogs, provider: str, month: str, account: str | None) -> Iterator[str]:
    database = catalogs.database
    periods = [find_period(database, account, month)] if account else all_periods(database, month)
    rows = (row for period in periods for row in _rows(Ledger(catalogs, period)))
    return focus.focus_csv(rows, _COLUMNS, provider)


def _rows(ledger: Ledger) -> Iterator[Row]:
    """A row for each charge, then tax and rounding."""
    period, subtotal = ledger.period, RunningSum()
    start, end = map(moment, period.bounds)
    whole = {
        **focus.account_columns(period.account, period.currency),
        **focus.period_columns("BillingPeriod", start, end),
        **focus.period_columns("ChargePeriod", start, end),
        "x_StatementStatus": "closed" if period.is_closed else "draft",
    }
    seconds: Counter[Price] = Counter()
    for pod, charges in ledger.pods():
        for charge in charges:
            seconds[charge.price] += charge.seconds
            row = whole | _usage(pod, charge, subtotal.add(charge.price.amount(charge.seconds)))
            if charge.month != period.month:
                row |= {"ChargeClass": "Correction", "x_CorrectedMonth": charge.month}
            yield row
    ledger.require_all_priced()
    tax = tax_on(seconds)
    total = exact(Decimal(rounded(subtotal.exact + tax, minor_digits(period.currency))))
    rounding = total - ten_places(subtotal.exact) - ten_places(tax)
    for extra in focus.tax_and_rounding(_number(tax), _number(rounding)):
        yield whole | extra


def _usage(pod: PodFacts, charge: PodCharge, amount: int) -> Row:
    price, seconds = charge.price, charge.seconds
    sku = f"{price.catalog}/{price.sku}"
    cards = f"{price.gpu} GPU, " if price.gpu else ""
    listed = amount if price.list_hourly == price.hourly else price.list_amount(seconds)
    return {
        **focus.usage_columns(
            pod.namespace, sku, f"{sku}@{price.version}", _number(ONE * seconds // HOUR), "Hours"
        ),
        # A pod that ends within a second of its start is still billed its minimum.
        **focus.period_columns(
            "ChargePeriod", moment(charge.start), moment(max(charge.end, charge.start + 1))
        ),
        **dict.fromkeys(focus.COSTS, _number(amount)),
        "ChargeDescription": f"{cards}{price.cpu} CPU, {price.memory} ({price.family})",
        "ResourceId": pod.uid,
        "ResourceName": pod.name,
        "ResourceType": "Pod",
        "ListUnitPrice": _number(price.list_amount(HOUR)),
        "ContractedUnitPrice": _number(price.amount(HOUR)),
        "ListCost": _number(listed),
        "x_Catalog": price.catalog,
        "x_CatalogVersion": str(price.version),
        "x_RatePlan": price.plan or "",
        "x_Seconds": Decimal(seconds),
    }


def _number(amount: int) -> Decimal:
    return Decimal(unrounded(amount, 1))
