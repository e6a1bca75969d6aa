"""Pods, the times of their sightings and their sources, in the database."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Select, func, select, true
from sqlalchemy.orm import Session

from app.billing.usage.facts import Changes, Evidence, PodFacts
from app.billing.usage.times import SPAN_SECONDS, PackedTimes
from app.store.bulk import write_rows
from app.store.database import Database
from app.store.models import PodRow, SightingTimesRow, SourceRow
from app.store.refresher import Refresher

PodQuery = Select[*tuple[Any, ...]]

PODS: PodQuery = select(*(PodRow.__table__.c[name] for name in PodFacts.__struct_fields__))
# Written as in the indexes of these pods, which the database would otherwise not use.
IS_RUNNING: ColumnElement[bool] = PodRow.running == true()
IS_HELD: ColumnElement[bool] = PodRow.held_reason.is_not(None)

_HELD_WAIT_SECONDS, _HELD_REFRESH_SECONDS = 0.25, 60  # a scrape hardly waits, and an idle worker hardly asks
_EVIDENCE, _CHANGES = msgspec.json.Decoder(Evidence), msgspec.json.Decoder(Changes)


def read_pods(session: Session, query: PodQuery) -> list[PodFacts]:
    """`query` narrows `PODS`."""
    pods: list[Any] = [PodFacts(*row) for row in session.connection().execute(query).all()]
    for pod in pods:
        pod.evidence, pod.changes = _EVIDENCE.decode(pod.evidence), _CHANGES.decode(pod.changes)
    return pods


def pods_by_uid(session: Session, uids: Collection[str]) -> dict[str, PodFacts]:
    return {pod.uid: pod for pod in read_pods(session, PODS.where(PodRow.uid.in_(uids)))}


def accounts_by_uid(session: Session, uids: Collection[str]) -> dict[str, str]:
    query = select(PodRow.uid, PodRow.account).where(PodRow.uid.in_(uids))
    return {row.uid: row.account for row in session.execute(query)}


def add_pods(session: Session, pods: Iterable[PodFacts]) -> None:
    """In order, so that two reports of the same new pods cannot wait for each other."""
    write_rows(session, PodRow, [_columns(pod) for pod in sorted(pods, key=lambda pod: pod.uid)])


def update_pods(session: Session, pods: Iterable[PodFacts]) -> None:
    write_rows(session, PodRow, [_columns(pod) for pod in pods], existing="update")


def _columns(pod: PodFacts) -> dict[str, Any]:
    return msgspec.structs.asdict(pod) | {
        "evidence": msgspec.json.encode(pod.evidence).decode(),
        "changes": msgspec.json.encode(pod.changes).decode(),
    }


def sighting_times(session: Session, uids: Collection[str], since: int) -> Mapping[str, PackedTimes]:
    """By pod: its times from `since` on, and perhaps some before."""
    row = SightingTimesRow
    query = select(row.uid, row.span, row.times).where(row.uid.in_(uids), row.span >= since // SPAN_SECONDS)
    found: defaultdict[str, dict[int, bytes]] = defaultdict(dict)
    for uid, span, times in session.connection().execute(query):
        found[uid][span] = times
    return found


def write_sighting_times(session: Session, by_uid: Mapping[str, PackedTimes]) -> None:
    rows = [
        {"uid": uid, "span": span, "times": times}
        for uid, spans in by_uid.items()
        for span, times in spans.items()
    ]
    write_rows(session, SightingTimesRow, rows, existing="update")


def last_listed(session: Session, pods: Iterable[PodFacts]) -> dict[str | None, int]:
    """By the source of any of these pods: when it last listed all that it has."""
    if not (names := {pod.source for pod in pods if pod.source}):
        return {}
    query = select(SourceRow.name, SourceRow.listed_at).where(SourceRow.name.in_(names))
    return {row.name: row.listed_at for row in session.execute(query)}


def note_list(session: Session, source: str, listed_at: int) -> None:
    row = session.get(SourceRow, source) or SourceRow(name=source, listed_at=listed_at)
    row.listed_at = max(row.listed_at, listed_at)
    session.add(row)


class HeldCount:
    """How many pods are held, for metrics, which have to be served while the database hangs."""

    def __init__(self, database: Database) -> None:
        self.refresher = Refresher(database, self._load, _HELD_REFRESH_SECONDS)
        self._count: int | None = None

    def latest(self) -> int | None:
        self.refresher.refresh(0, _HELD_WAIT_SECONDS)
        return self._count

    def _load(self, session: Session) -> None:
        self._count = session.scalar(select(func.count()).select_from(PodRow).where(IS_HELD))
