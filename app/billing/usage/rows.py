"""Pods and their sightings in the database."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import msgspec
from sqlalchemy import Select, bindparam, func, insert, select, true, update
from sqlalchemy.orm import Session

from app.billing.usage.facts import Measurement, PodFacts, Sizes
from app.store.accounts import insert_missing
from app.store.models import PodRow, SightingRow

PodQuery = Select[*tuple[Any, ...]]

PODS: PodQuery = select(*(PodRow.__table__.c[name] for name in PodFacts.__struct_fields__))

_UPDATE = update(PodRow).where(PodRow.uid == bindparam("pod"))
_FIXED = ("uid", "account", "catalog", "plan")
# Most pods have the sizes of many others.
_measurements = lru_cache(maxsize=4096)(msgspec.json.Decoder(tuple[Measurement, ...]).decode)
_sizes = lru_cache(maxsize=4096)(msgspec.json.Decoder(Sizes).decode)


def read_pods(session: Session, query: PodQuery) -> list[PodFacts]:
    """`query` narrows `PODS`."""
    pods = [PodFacts(*row) for row in session.connection().execute(query).all()]
    for pod in pods:
        pod.measurements, pod.sizes = _measurements(pod.measurements), _sizes(pod.sizes)
    return pods


def pods_by_uid(session: Session, uids: Collection[str]) -> dict[str, PodFacts]:
    return {pod.uid: pod for pod in read_pods(session, PODS.where(PodRow.uid.in_(uids)))}


def accounts_by_uid(session: Session, uids: Collection[str]) -> dict[str, str]:
    query = select(PodRow.uid, PodRow.account).where(PodRow.uid.in_(uids))
    return {row.uid: row.account for row in session.execute(query)}


def add_pods(session: Session, pods: Iterable[PodFacts]) -> None:
    """In order, so that two reports of the same new pods cannot wait for each other."""
    if rows := [_columns(pod) for pod in sorted(pods, key=lambda pod: pod.uid)]:
        session.connection().execute(insert(PodRow), rows)


def update_pods(session: Session, pods: Iterable[PodFacts]) -> None:
    changes = [
        {name: value for name, value in _columns(pod).items() if name not in _FIXED} | {"pod": pod.uid}
        for pod in pods
    ]
    if changes:
        session.connection().execute(_UPDATE, changes)


def _columns(pod: PodFacts) -> dict[str, Any]:
    return msgspec.structs.asdict(pod) | {
        "measurements": msgspec.json.encode(pod.measurements).decode(),
        "sizes": msgspec.json.encode(pod.sizes).decode(),
        "settled": pod.started_at is None,
        "running": pod.run is not None and pod.ended_at is None,
    }


def add_sightings(session: Session, sightings: Iterable[tuple[PodFacts, int, Measurement]]) -> None:
    rows = [
        {"uid": pod.uid, "seen_at": time, "measurement": pod.measurements.index(measurement)}
        for pod, time, measurement in sightings
    ]
    if rows:
        session.connection().execute(insert_missing(session, SightingRow), rows)


def sightings_of(session: Session, pod: PodFacts) -> list[tuple[int, Measurement]]:
    query = select(SightingRow.seen_at, SightingRow.measurement).where(SightingRow.uid == pod.uid)
    return [(time, pod.measurements[index]) for time, index in session.connection().execute(query)]


def count_running(session: Session, catalog: str) -> list[tuple[Sizes, int]]:
    query = select(PodRow.sizes, func.count()).where(PodRow.catalog == catalog, PodRow.running == true())
    return [(_sizes(sizes), count) for sizes, count in session.execute(query.group_by(PodRow.sizes))]
