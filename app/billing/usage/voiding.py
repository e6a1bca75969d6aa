"""Take back all charges for a pod."""

from collections.abc import Iterable
from typing import Any

import msgspec

from app.billing.usage.options import NAME, VoidedPod, VoidOptionsSchema
from app.errors import NotFoundError, shown
from app.intake.envelope import read_body
from app.intake.objects import decode
from app.intake.options import load_options
from app.settings import Limits
from app.store import accounts
from app.store.database import Database, clock
from app.store.models import PodRow

_OPTIONS = msgspec.json.Decoder(dict[str, Any])


def read_reason(body: bytes, query: Iterable[tuple[str, str]], limits: Limits) -> str:
    given = {}
    if body:
        given = decode(_OPTIONS, msgspec.json.encode(read_body(body, limits, "max_usage_bytes")[0]), "")
    reason: str = load_options(VoidOptionsSchema(), query, given)["reason"]
    return reason


def void(database: Database, uid: str, reason: str, caller: str) -> VoidedPod:
    """Voiding again changes nothing, and later sightings do not bring the pod back."""
    with database.locked("voiding", shared=True) as session:
        if not (pod := session.get(PodRow, uid) if NAME.match(uid) else None):
            raise NotFoundError(
                f"No pod with the UID {shown(uid)} was reported; a statement's pods list theirs"
            )
        accounts.lock(session, [pod.account])
        session.refresh(pod)
        if not (pod.void_reason and pod.voided_at and pod.voided_by):
            pod.void_reason, pod.voided_at, pod.voided_by = reason, clock(session), caller
            pod.settled, pod.running = pod.started_at is None, False
        return VoidedPod(
            uid, pod.account, pod.namespace, pod.name, pod.void_reason, pod.voided_at, pod.voided_by
        )
