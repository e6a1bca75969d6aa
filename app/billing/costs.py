"""Where the money went: the charges of any window, by day or month and by group."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import msgspec
from marshmallow import ValidationError, fields, post_load
from marshmallow.validate import Length
from msgspec import Meta
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.billing.accounts.rows import account_names, period_of
from app.billing.ledger.charges import Price, RunningSum
from app.billing.ledger.ledger import CORRECTIONS_DAY
from app.billing.ledger.refreshing import bring_up_to_date
from app.billing.ledger.rows import ListedPod, Prices, charged_pods, labels_of
from app.billing.months import BillingPeriod, bounds, day_starts, midnight, month_of, months_between
from app.billing.usage.options import LABEL_KEY, check_name, matching
from app.billing.usage.rows import IS_HELD
from app.catalogs.formats.cells import Cell, csv_text
from app.catalogs.money import PLACES, rounded
from app.catalogs.versions.cache import Catalogs
from app.errors import InvalidInputError, Notice, StatementConflictError, shown
from app.intake.options import Choice, Options, Time, about
from app.settings import Limits
from app.store.database import Database
from app.store.models import AccountRow, ChargeRow, DailyUsageRow, PodRow

_SUMMED = {"account", "namespace", "spec"}  # the groups that stored sums can answer for
_MOST_GROUPS = 10

_Group = tuple[str | None, ...]
# The day of the month, what was charged, and for how many seconds.
_Charged = tuple[int, ListedPod, Price, int]


class _DayOrTime(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        try:
            if not re.fullmatch(r"\d{4}-\d\d(-\d\d)?", str(value)):
                return Time().deserialize(value)
            if 1970 < (day := date.fromisoformat(f"{value}-01"[:10])).year <= 9000:
                return day
        except (ValueError, ValidationError):
            pass
        raise ValidationError(f"{shown(value)} is no day or time; write 2030-01-31, or 2030-01-31T08:00:00Z")


@dataclass(frozen=True, slots=True)
class CostQuery:
    account: str | None = None
    start: date | None = None
    end: date | None = None
    step: Literal["day", "month"] = "day"
    group_by: Sequence[str] = ()
    format: str | None = None

    def window(self, zone: str, now: int) -> tuple[int, int]:
        def seconds(time: date) -> int:
            return int(time.timestamp()) if isinstance(time, datetime) else midnight(time, zone)

        last = max(seconds(self.end) - 1, 0) if self.end else now
        start = seconds(self.start) if self.start else bounds(month_of(last, zone), zone)[0]
        end = seconds(self.end) if self.end else bounds(month_of(max(now, start), zone), zone)[1]
        if end <= start:
            raise InvalidInputError.at("to", "it is exclusive, and has to be later than from")
        return start, end


class CostOptionsSchema(Options):
    account = fields.String(validate=check_name, **about("Default: every account."))
    start = _DayOrTime(
        data_key="from",
        **about(
            "A month or a day in the account's zone, or an RFC 3339 time. Default: the start of the month."
        ),
    )
    end = _DayOrTime(data_key="to", **about("Like `from`, and exclusive. Default: the end of this month."))
    step = Choice(("day", "month"), **about("The time that one row covers. Default: day."))
    group_by = fields.List(
        fields.String(
            validate=matching(
                f"account|namespace|workload|spec|label:{LABEL_KEY}",
                "write account, namespace, workload, spec or label:KEY",
            )
        ),
        data_key="groupBy",
        validate=Length(max=_MOST_GROUPS),
        **about("Any of `account`, `namespace`, `workload`, `spec` and `label:KEY`."),
    )
    format = Choice(("json", "csv"), **about("Default: json, unless the header Accept asks for text/csv."))

    @post_load
    def _complete(self, given: dict[str, Any], **_: object) -> CostQuery:
        given["group_by"] = tuple(dict.fromkeys(given.get("group_by", ())))
        return CostQuery(**given)


class CostRow(msgspec.Struct):
    start: Annotated[datetime, Meta(description="Of the day or the month, in the account's zone.")]
    group: Annotated[dict[str, str | None], Meta(description="By each name in `groupBy`; null for no label.")]
    amount: Annotated[str, Meta(description="Before tax and adjustments.")]
    currency: str


class Costs(msgspec.Struct):
    rows: list[CostRow]
    complete: Annotated[bool, Meta(description="False if a held pod ran in the window.")]
    warnings: list[Notice]


def query_costs(catalogs: Catalogs, limits: Limits, query: CostQuery, now: int) -> Costs:
    database, held = catalogs.database, 0
    amounts: Counter[tuple[datetime, str, _Group, str]] = Counter()
    for names in account_names(database, query.account):
        bring_up_to_date(catalogs, limits, names)
        with database.session() as session:
            periods = _charged_periods(session, names, query, now)
            held += _count_held(session, names, query, now)
        for period in periods:
            zone, starts = ZoneInfo(period.zone), day_starts(period.month, period.zone)
            for day, group, amount in _amounts(database, period, query, now, limits):
                start = datetime.fromtimestamp(starts[day - 1], zone)
                amounts[start, start.isoformat(), group, period.currency] += amount
            _require_few(len(amounts), limits)
    rows = [
        CostRow(start, dict(zip(query.group_by, group, strict=True)), rounded(amount, PLACES), currency)
        for (start, _, group, currency), amount in sorted(amounts.items(), key=lambda each: _order(each[0]))
    ]
    message = f"{held:,} pod(s) have no price, and are left out; the statements name them"
    return Costs(rows, not held, [Notice("pods_held", message)] if held else [])


def costs_csv(costs: Costs, query: CostQuery) -> str:
    if not costs.complete:  # the file could not show it
        raise StatementConflictError(f"{costs.warnings[0].message}. Price or void them, or ask for JSON")
    table: list[Sequence[Cell]] = [("start", *query.group_by, "amount", "currency")]
    for row in costs.rows:
        group = (each or "" for each in row.group.values())
        table.append((row.start.isoformat(), *group, Decimal(row.amount), row.currency))
    return csv_text(table)


def _charged_periods(
    session: Session, names: Sequence[str], query: CostQuery, now: int
) -> list[BillingPeriod]:
    """The months of the window, as far as each account has charges."""
    own = ChargeRow.account == AccountRow.name
    first, last = (select(end(ChargeRow.month)).where(own).scalar_subquery() for end in (func.min, func.max))
    periods: list[BillingPeriod] = []
    spans = select(AccountRow, first, last).where(AccountRow.name.in_(names))
    for account, *months in session.execute(spans):
        zone = account.time_zone
        start, end = query.window(zone, now)
        if months[0]:
            start, end = max(start, bounds(months[0], zone)[0]), min(end, bounds(months[1], zone)[1])
        if months[0] and start < end:
            periods += (period_of(account, month) for _, month in months_between(start, end, zone))
    return periods


def _count_held(session: Session, names: Sequence[str], query: CostQuery, now: int) -> int:
    held: Any = select(AccountRow.time_zone, PodRow.held_from, PodRow.held_until).join(PodRow)
    window = cache(query.window)
    return sum(
        since < window(zone, now)[1] and max(until, since + 1) > window(zone, now)[0]
        for zone, since, until in session.connection().execute(held.where(PodRow.account.in_(names), IS_HELD))
    )


def _amounts(
    database: Database, period: BillingPeriod, query: CostQuery, now: int, limits: Limits
) -> Iterator[tuple[int, _Group, int]]:
    """Yield each row's first day, group and amount. They are rounded as the statement's lines are."""
    starts, window = day_starts(period.month, period.zone), query.window(period.zone, now)
    since, until = max(window[0], starts[0]), min(window[1], starts[-1])
    charged: Iterable[_Charged] | None = None
    if _SUMMED.issuperset(query.group_by) and since in starts and until in starts:
        charged = _from_sums(database, period, range(starts.index(since) + 1, starts.index(until) + 1))
    if charged is None:
        charged = _from_pods(database, period, since, until)
    exact: Counter[tuple[int, _Group]] = Counter()
    adjusted, readers = 0, [_reader(name, period.account) for name in query.group_by]
    for day, pod, price, seconds in charged:
        if day == CORRECTIONS_DAY:
            adjusted += price.amount(seconds)
        else:
            group = tuple(read(pod, price) for read in readers)
            exact[day if query.step == "day" else 1, group] += price.amount(seconds)
            _require_few(len(exact), limits)
    total = RunningSum(adjusted)
    return ((*key, total.add(exact[key])) for key in sorted(exact, key=_order))


def _from_sums(database: Database, period: BillingPeriod, days: range) -> list[_Charged] | None:
    """Return None for a month that 0.1.0 closed, which has no sums."""
    row = DailyUsageRow
    query = select(row.day, row.namespace, row.price, row.seconds).where(row.account == period.account)
    with database.snapshot() as session:
        found = session.connection().execute(query.where(row.month == period.month)).all()
        prices = Prices(session, [period.account])
    if period.is_closed and not found:
        return None
    return [
        (day, ListedPod("", namespace, "", "{}", None, None), prices.get(period.account, price), seconds)
        for day, namespace, price, seconds in found
        if seconds and (day in days or day == CORRECTIONS_DAY)
    ]


def _from_pods(database: Database, period: BillingPeriod, since: int, until: int) -> Iterator[_Charged]:
    for pod, charges in charged_pods(database, period):
        for each in charges:
            if each.corrects:
                yield CORRECTIONS_DAY, pod, each.price, each.seconds
            else:
                days = each.by_day(period.zone, since, until)
                yield from ((day, pod, each.price, seconds) for day, seconds in days)


def _reader(name: str, account: str) -> Callable[[ListedPod, Price], str | None]:
    readers: dict[str, Callable[[ListedPod, Price], str | None]] = {
        "account": lambda _pod, _price: account,
        "namespace": lambda pod, _: pod.namespace,
        "workload": lambda pod, _: pod.workload,
        "spec": lambda _, price: price.sku,
    }
    return readers.get(name, lambda pod, _: labels_of(pod.labels).get(name.removeprefix("label:")))


def _order(key: Iterable[Any]) -> list[Any]:
    """A group may hold None, which comes first."""
    return [[(each is not None, each) for each in part] if isinstance(part, tuple) else part for part in key]


def _require_few(rows: int, limits: Limits) -> None:
    if rows > limits.max_cost_rows:
        cure = "choose a shorter window, a longer step or fewer groups"
        raise limits.exceeded("max_cost_rows", "The number of rows", cure, "groupBy")
