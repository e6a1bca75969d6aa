"""Statements as FOCUS rows."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from app.billing import focus
from app.billing.accounts.rows import account_names, find_account, period_of
from app.billing.focus import Row
from app.billing.ledger.charges import PodCharge, Price, RunningSum, ten_places
from app.billing.ledger.rows import ListedPod, charged_pods
from app.billing.months import BillingPeriod, moment
from app.billing.statements.reading import require_none_held, summarize
from app.billing.statements.totals import tax_on
from app.catalogs.money import HOUR, ONE, exact, minor_digits, rounded, unrounded
from app.catalogs.versions.cache import Catalogs
from app.settings import Settings
from app.store.database import Database

_COLUMNS = (
    "x_StatementStatus",
    "x_CorrectedMonth",
    "x_Catalog",
    "x_CatalogVersion",
    "x_RatePlan",
    "x_Seconds",
)


def statements_csv(catalogs: Catalogs, settings: Settings, month: str, account: str | None) -> Iterator[str]:
    """A held pod is refused before the first row, since the file could not show that it is incomplete."""
    periods = []
    for names in account_names(catalogs.database, account):
        summaries = summarize(catalogs, settings.limits, names, month)
        with catalogs.database.session() as session:
            for summary in summaries:
                periods.append(period_of(find_account(session, summary.account), month))
                if not summary.complete:
                    require_none_held(session, periods[-1])
    rows = (row for period in periods for row in _rows(catalogs.database, period))
    return focus.focus_csv(rows, _COLUMNS, settings.provider_name)


def _rows(database: Database, period: BillingPeriod) -> Iterator[Row]:
    """A row for each charge, then tax and rounding."""
    start, end = map(moment, period.bounds)
    whole = {
        **focus.account_columns(period.account, period.currency),
        **focus.period_columns("BillingPeriod", start, end),
        **focus.period_columns("ChargePeriod", start, end),
        "x_StatementStatus": "closed" if period.is_closed else "draft",
    }
    subtotal, seconds = RunningSum(), Counter[Price]()
    for pod, charges in charged_pods(database, period):
        for charge in charges:
            seconds[charge.price] += charge.seconds
            row = whole | _usage(pod, charge, subtotal.add(charge.amount))
            if charge.corrects:
                row |= {"ChargeClass": "Correction", "x_CorrectedMonth": charge.corrects}
            yield row
    tax = tax_on(seconds)
    list_tax = sum(price.tax(price.list_amount(count)) for price, count in seconds.items())
    total = exact(Decimal(rounded(subtotal.exact + tax, minor_digits(period.currency))))
    rounding = total - ten_places(subtotal.exact) - ten_places(tax)
    for extra in focus.tax_and_rounding(_number(tax), _number(list_tax), _number(rounding)):
        yield whole | extra


def _usage(pod: ListedPod, charge: PodCharge, amount: int) -> Row:
    price, seconds = charge.price, charge.seconds
    sku = f"{price.catalog}/{price.sku}"
    cards = f"{price.gpu} GPU, " if price.gpu else ""
    listed = amount if price.list_hourly == price.hourly else price.list_amount(seconds)
    end = max(charge.end, charge.start + 1)  # a pod that ends within a second is still billed its minimum
    return {
        **focus.usage_columns(pod.namespace, sku, f"{sku}@{price.version}", _hours(seconds), "Hours"),
        **focus.period_columns("ChargePeriod", moment(charge.start), moment(end)),
        **dict.fromkeys(focus.COSTS, _number(amount)),
        "ChargeDescription": f"{cards}{price.cpu} CPU, {price.memory} ({price.family})",
        "ConsumedQuantity": _hours(charge.used_seconds),
        "ResourceId": pod.uid,
        "ResourceName": pod.name,
        "ResourceType": "Pod",
        "ListUnitPrice": _number(price.list_amount(HOUR)),
        "ContractedUnitPrice": _number(price.amount(HOUR)),
        "ListCost": _number(listed),
        "Tags": "" if pod.labels == "{}" else pod.labels,
        "x_Catalog": price.catalog,
        "x_CatalogVersion": str(price.version),
        "x_RatePlan": price.plan or "",
        "x_Discount": Decimal(price.discount) if price.discount else "",
        "x_Seconds": Decimal(seconds),
    }


def _hours(seconds: int) -> Decimal:
    return _number(ONE * seconds // HOUR)


def _number(amount: int) -> Decimal:
    return Decimal(unrounded(amount, 1))
