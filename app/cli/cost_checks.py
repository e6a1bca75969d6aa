"""The limits that make `podplan quote` fail a pull request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

import click

from app.errors import counted
from app.pricing.reply import Quote

_AMOUNT = re.compile(r"[0-9]+(\.[0-9]+)?")


def amount(_: click.Context, __: click.Parameter, text: str | None) -> Decimal | None:
    if text is not None and not _AMOUNT.fullmatch(text):
        raise click.BadParameter("write an amount in the catalog's currency, such as 1500 or 99.50")
    return None if text is None else Decimal(text)


def amount_or_share(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is not None and not _AMOUNT.fullmatch(text.removesuffix("%")):
        raise click.BadParameter(
            "write an amount in the catalog's currency or a percentage, such as 200 or 10%"
        )
    return text


@dataclass(frozen=True, slots=True)
class CostChecks:
    max_monthly: Decimal | None
    max_high_monthly: Decimal | None
    max_increase: str | None

    def failures(self, quote: Quote) -> Iterator[str]:
        if not quote.complete and (self.max_monthly, self.max_high_monthly, self.max_increase) != (None,) * 3:
            left_out = counted(len(quote.unpriced), "object")
            yield f"The total leaves out the pods of {left_out}, so no limit on it can be checked"
        if self.max_monthly is not None and Decimal(quote.monthly_total) > self.max_monthly:
            total = f"{quote.monthly_total} {quote.currency}"
            yield f"The monthly total, {total}, is above --max-monthly {self.max_monthly:f}"
        if self.max_high_monthly is not None:
            yield from _high_total_failures(quote, self.max_high_monthly)
        if self.max_increase is not None:
            yield from _increase_failures(quote, self.max_increase)


def _high_total_failures(quote: Quote, limit: Decimal) -> Iterator[str]:
    if any(each.code == "autoscaler_unbounded" for each in quote.warnings):
        yield "An autoscaler has no upper limit, so --max-high-monthly cannot be met; give it one"
    if Decimal(high := quote.high_monthly_total or quote.monthly_total) > limit:
        total = f"With every autoscaler at its most, the monthly total is {high} {quote.currency}"
        yield f"{total}, which is above --max-high-monthly {limit:f}"


def _increase_failures(quote: Quote, limit: str) -> Iterator[str]:
    if not (comparison := quote.baseline):
        raise click.UsageError("--max-increase needs something to compare with; give --baseline")
    before, increase = comparison.before.monthly_total, comparison.difference.monthly_total
    allowed = Decimal(limit[:-1]) * Decimal(before) / 100 if limit.endswith("%") else Decimal(limit)
    if Decimal(increase) > allowed:
        rise = f"The monthly total rises by {increase} {quote.currency} from {before}"
        yield f"{rise}, which is above --max-increase {limit}"
