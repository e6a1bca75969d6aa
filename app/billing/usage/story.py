"""One pod: what is known of it, what it was charged and why, and how that is taken back."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta
from sqlalchemy.orm import Session

from app.billing.accounts.rows import find_account, terms_by_account
from app.billing.accounts.terms import TermsHistory
from app.billing.ledger.charges import CAUSES, PodCharge, RunningSum, price_of
from app.billing.ledger.ledger import Ledger
from app.billing.ledger.rating import Pricing, Rating
from app.billing.ledger.refreshing import bring_up_to_date
from app.billing.ledger.rows import Prices, labels_of, read_charges
from app.billing.months import moment
from app.billing.statements.reply import StatementCharge, Status, shown_charge
from app.billing.usage.facts import EndCause, PodFacts
from app.billing.usage.options import NAME, VoidedPod
from app.billing.usage.rows import last_listed, pods_by_uid
from app.catalogs.money import PLACES, rounded
from app.catalogs.versions.cache import Catalogs
from app.errors import NotFoundError, Notice, shown
from app.pricing.reply import StandardSize
from app.settings import Limits
from app.store import accounts
from app.store.database import Database, clock
from app.store.models import AccountRow, PodRow

_ENDS: dict[EndCause | None, str] = {
    "containers_finished": "the last of its containers has this finishedAt",
    "status": "it has stopped, but not every container says when; this is the latest time in its status",
    "last_seen_running": "it has stopped, but not every container says when; it was last seen running then",
    "deleted": "its deletion was seen then, and its containers did not say when they finished",
    "deletion_timestamp": "it was being deleted, and no pod is billed past its deletionTimestamp",
    "missing_from_list": "it was last seen then, and a later list of all pods lacked it",
    None: "it has not been seen to end, so it is billed up to its latest sighting",
}


class StorySize(msgspec.Struct):
    start: datetime
    spec: StandardSize


class StoryCharge(StatementCharge):
    statement: Annotated[str, Meta(description="The month of the statement that has it.")]
    status: Status
    amount: str
    reason: str


class PodStory(msgspec.Struct, rename="camel"):
    uid: str
    account: str
    namespace: str
    name: str
    workload: Annotated[str | None, Meta(description="As Kind/name. Null if only 0.1.0 saw the pod.")]
    labels: dict[str, str]
    last_seen_at: datetime
    start: Annotated[datetime | None, Meta(description="Null if it never ran.")]
    end: Annotated[datetime | None, Meta(description="Null if it never ran, or has not been seen to end.")]
    end_cause: EndCause | None
    end_evidence: Annotated[str, Meta(description="Why it is billed until when it is.")]
    sizes: list[StorySize]
    held: Annotated[str | None, Meta(description="Why it has no price.")]
    voided: VoidedPod | None
    charges: Annotated[list[StoryCharge], Meta(description="Those with `corrects` are adjustments.")]
    currency: str
    amount: Annotated[str, Meta(description="Of all the charges, before tax.")]
    warnings: list[Notice]


def unknown_pod(uid: str) -> NotFoundError:
    return NotFoundError(f"No pod with the UID {shown(uid)} was reported; a statement's pods list theirs")


def account_of(database: Database, uid: str) -> str:
    with database.session() as session:
        if not (row := session.get(PodRow, uid) if NAME.match(uid) else None):
            raise unknown_pod(uid)
        return row.account


def tell(catalogs: Catalogs, limits: Limits, uid: str) -> PodStory:
    name = account_of(catalogs.database, uid)
    bring_up_to_date(catalogs, limits, [name])
    with catalogs.database.snapshot() as session:
        account, pod = find_account(session, name), pods_by_uid(session, [uid])[uid]
        charges = read_charges(session, Prices(session, [name]), [uid]).get(uid, [])
        terms = terms_by_account(session, [name]).get(name) or TermsHistory()
        listed_at, voided = last_listed(session, [pod]).get(pod.source), _voided(session, uid)
        catalogs.catch_up(session)
    pricing = Pricing(account.currency, account.time_zone, terms, catalogs.cached, limits)
    unvoided = msgspec.structs.replace(pod, void_reason=None)  # a void pod had sizes too
    rating = Rating(unvoided, listed_at, pricing)
    run, total = rating.run, RunningSum()
    shown_charges = [_charge(each, pod, account, total) for each in charges]
    never_ran = "it never started" if pod.evidence.started_at is None else "the kubelet rejected it"
    return PodStory(
        uid=uid,
        account=name,
        namespace=pod.namespace,
        name=pod.name,
        workload=pod.workload,
        labels=labels_of(pod.labels),
        last_seen_at=moment(pod.last_seen_at),
        start=moment(run.start) if run else None,
        end=moment(run.end) if run and run.end_cause else None,
        end_cause=run.end_cause if run else None,
        end_evidence=_ENDS[run.end_cause] if run else never_ran,
        sizes=list(_sizes(rating)),
        held=pod.held_reason,
        voided=voided,
        charges=shown_charges,
        currency=account.currency,
        amount=rounded(total.exact, PLACES),
        warnings=list(rating.notices.values()),
    )


def _sizes(rating: Rating) -> Iterator[StorySize]:
    last = None
    for each in rating.stretches:
        if (spec := price_of(each.billed.spec, each.tariff, None).spec) != last:
            yield StorySize(moment(each.start), last := spec)


def _charge(charge: PodCharge, pod: PodFacts, account: AccountRow, total: RunningSum) -> StoryCharge:
    if charge.cause == "voided":
        reason = f"{CAUSES['voided']}: {pod.void_reason}"
    elif charge.corrects:
        reason = CAUSES[charge.cause]
    elif extra := charge.seconds - charge.used_seconds:
        reason = f"the pod ran, and the catalog's minimum or increment adds {extra:,} s"
    else:
        reason = "the pod ran"
    return StoryCharge(
        **msgspec.structs.asdict(shown_charge(charge, account.currency)),
        statement=charge.month,
        status="closed" if charge.month <= (account.closed_through or "") else "draft",
        amount=rounded(total.add(charge.amount), PLACES),
        reason=reason,
    )


def void(catalogs: Catalogs, limits: Limits, uid: str, reason: str, caller: str) -> VoidedPod | None:
    """Voiding again changes nothing, and later sightings do not bring the pod back."""
    name = account_of(catalogs.database, uid)
    with catalogs.database.locked("rating", shared=True) as session:
        ledger = Ledger(session, catalogs, limits, accounts.lock(session, [name]))
        if not (pod := pods_by_uid(session, [uid])[uid]).void_reason:
            ledger.store([(pod, msgspec.structs.replace(pod, void_reason=reason))])
            row = session.get_one(PodRow, uid)
            row.voided_at, row.voided_by = clock(session), caller
        return _voided(session, uid)


def _voided(session: Session, uid: str) -> VoidedPod | None:
    row = session.get_one(PodRow, uid)
    if not (row.void_reason and row.voided_at and row.voided_by):
        return None
    return VoidedPod(uid, row.account, row.namespace, row.name, row.void_reason, row.voided_at, row.voided_by)
