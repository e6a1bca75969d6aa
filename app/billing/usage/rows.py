"""Pods and their sightings in the database."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import msgspec
from sqlalchemy import Select, func, select, true
from sqlalchemy.orm import Session

from app.billing.usage.facts import Measurement, PodFacts, Sizes
from app.store.bulk import write_rows
from app.store.models import PodRow, SightingRow

PodQuery = Select[*tuple[Any, ...]]

PODS: PodQuery = select(*(PodRow.__table__.c[name] for name in PodFacts.__struct_fields__))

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
    write_rows(session, PodRow, [_columns(pod) for pod in sorted(pods, key=lambda pod: pod.uid)])


def update_pods(session: Session, pods: Iterable[PodFacts]) -> None:
    write_rows(session, PodRow, [_columns(pod) for pod in pods], existing="update")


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
    write_rows(session, SightingRow, rows, existing="keep")


def sightings_of(session: Session, pod: PodFacts) -> list[tuple[int, Measurement]]:
    query = select(SightingRow.seen_at, SightingRow.measurement).where(SightingRow.uid == pod.uid)
    return [(time, pod.measurements[index]) for time, index in session.connection().execute(query)]


def count_running(session: Session, catalog: str) -> list[tuple[Sizes, int]]:
    query = select(PodRow.sizes, func.count()).where(PodRow.catalog == catalog, PodRow.running == true())
    return [(_sizes(sizes), count) for sizes, count in session.execute(query.group_by(PodRow.sizes))]
