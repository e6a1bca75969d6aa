"""Set an account's terms, and show them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from math import ceil
from typing import Annotated, Any, Literal

import msgspec
from marshmallow import fields
from msgspec import Meta
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.billing.accounts.rows import find_account, terms_changes
from app.billing.accounts.terms import takes_effect
from app.billing.months import bounds, moment
from app.billing.usage.options import NAME, NAME_RULE
from app.catalogs.fields import Share
from app.catalogs.model import CatalogVersion
from app.catalogs.money import plain
from app.catalogs.versions.cache import Catalogs
from app.errors import InvalidInputError, Notice, StatementConflictError, shown, suggestion
from app.intake.options import Options, Time, about, rfc3339
from app.settings import Settings
from app.store import accounts
from app.store.database import Database, clock
from app.store.models import AccountCatalogRow, AccountRow, ChargeRow, TermsRow


class TermsSchema(Options):
    """Terms replace those before them whole. What they leave out is as each pod was reported."""

    effective_at = Time(
        data_key="effectiveAt",
        allow_none=True,
        **about("From when they price the account's pods. Default: now."),
    )
    catalog = fields.String(allow_none=True, **about("Which spec table and prices."))
    plan = fields.String(allow_none=True, **about("One of the catalog's rate plans."))
    discount = Share(1, allow_none=True, **about("Taken off after the rate plan: 0.1, or 10%."))


class DatedTerms(msgspec.Struct, rename="camel"):
    effective_at: datetime
    catalog: str | None
    plan: str | None
    discount: Annotated[str | None, Meta(description="As a fraction: 0.1 takes 10% off.")]
    status: Literal["past", "current", "scheduled", "replaced"]
    changed_at: datetime
    changed_by: str


class Account(msgspec.Struct, rename="camel"):
    account: str
    currency: str
    time_zone: str
    closed_through: Annotated[str | None, Meta(description="The last closed month.")]
    terms: Annotated[list[DatedTerms], Meta(description="Every change, by effective time.")]
    warnings: list[Notice]


def require_plan(plan: str | None, versions: Iterable[CatalogVersion]) -> None:
    """Refuse a rate plan that none of these versions has."""
    names = {each.name.casefold() for version in versions for each in version.catalog.plans}
    if plan is not None and plan.casefold() not in names:
        raise InvalidInputError.at(
            "plan", f"{shown(plan)} is no rate plan; {suggestion(plan, sorted(names))}"
        )


def show_account(database: Database, name: str) -> Account:
    with database.snapshot() as session:
        return _shown(session, find_account(session, name), [])


def set_terms(
    catalogs: Catalogs, settings: Settings, name: str, given: dict[str, Any], caller: str
) -> Account:
    """`given` is what `TermsSchema` loads. An account may get its terms before its first report."""
    if not NAME.match(name):
        raise InvalidInputError.at("account", f"{shown(name)} is no account; {NAME_RULE}")
    catalog, plan, discount = (given.get(each) for each in ("catalog", "plan", "discount"))
    with catalogs.database.locked("terms", shared=True) as session:
        catalogs.catch_up(session)
        history = catalogs.known(settings.default_catalog if catalog is None else catalog)
        now = clock(session)
        accounts.add_missing(session, [name], history[0].catalog.currency, settings.billing_time_zone)
        (account,) = accounts.lock(session, [name])
        require_plan(plan, history if catalog else [*history, *_versions_used(session, catalogs, name)])
        start = ceil(given["effective_at"].timestamp()) if given.get("effective_at") else int(now.timestamp())
        changes = terms_changes(session, [name])
        new = TermsRow(effective_at=start, catalog=catalog, plan=plan and plan.casefold(), discount=discount)
        standing = {each.effective_at: _content(each) for each in changes}
        if _content(new) == standing.get(start):
            return _shown(session, account, [])
        _require_open(account, start)
        warnings = _adopt_currency(session, account, history, start) if catalog else []
        new.account, new.number, new.changed_at, new.changed_by = name, len(changes) + 1, now, caller
        session.add(new)
        accounts.mark_stale(account, start)
        return _shown(session, account, warnings)


def _content(row: TermsRow) -> tuple[str | None, str | None, Decimal]:
    return row.catalog, row.plan, row.discount or Decimal(0)


def _versions_used(session: Session, catalogs: Catalogs, account: str) -> list[CatalogVersion]:
    names = session.scalars(select(AccountCatalogRow.catalog).where(AccountCatalogRow.account == account))
    return [version for name in names for version in catalogs.cached(name)]


def _require_open(account: AccountRow, start: int) -> None:
    if account.closed_through and start < (end := bounds(account.closed_through, account.time_zone)[1]):
        message = f"{account.closed_through} is closed, so its terms cannot change"
        raise StatementConflictError.at("effectiveAt", f"{message}; name {rfc3339(moment(end))} or later")


def _adopt_currency(
    session: Session, account: AccountRow, history: Sequence[CatalogVersion], start: int
) -> list[Notice]:
    """Return warnings of time that these terms leave without a price."""
    first, warnings = history[0], []
    name, currency = first.catalog.name, first.catalog.currency
    if start < takes_effect(first):
        message = f"{name} has no prices before {rfc3339(first.effective_at)}"
        warnings.append(Notice("before_first_prices", f"{message}, so the time until then is not billed"))
    if currency == account.currency:
        return warnings
    if account.closed_through:
        message = f"{name} is in {currency}, but {account.name} has closed months in {account.currency}"
        cure = "choose another catalog, or open another account"
        raise StatementConflictError.at("catalog", f"{message}; {cure}")
    if session.scalar(select(exists().where(ChargeRow.account == account.name, ChargeRow.starts_at < start))):
        held = f"its pods that ran in {account.currency} before these terms are held"
        message = f"The account is now billed in {currency}, so {held}; date the terms earlier, or void them"
        warnings.append(Notice("unpriced_pod", message))
    account.currency = currency
    accounts.mark_stale(account, 0)
    return warnings


def _shown(session: Session, account: AccountRow, warnings: list[Notice]) -> Account:
    changes, now = terms_changes(session, [account.name]), clock(session).timestamp()
    standing = {each.effective_at: each for each in changes}
    current = max((time for time in standing if time <= now), default=None)

    def status(row: TermsRow) -> Literal["past", "current", "scheduled", "replaced"]:
        if standing[row.effective_at] is not row:
            return "replaced"
        return "scheduled" if row.effective_at > now else "current" if row.effective_at == current else "past"

    terms = [
        DatedTerms(
            moment(row.effective_at),
            row.catalog,
            row.plan,
            None if row.discount is None else plain(row.discount),
            status(row),
            row.changed_at,
            row.changed_by,
        )
        for row in sorted(changes, key=lambda row: row.effective_at)
    ]
    return Account(account.name, account.currency, account.time_zone, account.closed_through, terms, warnings)
