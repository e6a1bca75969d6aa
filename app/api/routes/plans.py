"""The planning routes."""

import fcntl
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import IO

from flask import Blueprint, Response, request

from app.api.bodies import json_reply, spool
from app.api.context import catalogs, settings
from app.api.operations import operation
from app.api.plan_process import Launcher, Planner
from app.api.shared_directory import shared_directory
from app.catalogs.model import in_force_at
from app.errors import BusyError, ProblemError, ProfileConflictError
from app.intake.options import Options
from app.planning import requests as planning
from app.planning.consolidation.options import ConsolidationOptionsSchema
from app.planning.consolidation.reply import ConsolidationPlan
from app.planning.policy.choice import PlanOptionsSchema
from app.planning.policy.descriptions import ProfilesReply, describe_profiles
from app.planning.report.prices import UnitRates, unit_rates
from app.planning.report.reply import Plan
from app.planning.review.inventory import Inventory
from app.planning.review.options import ReviewOptionsSchema
from app.planning.review.reply import Review
from app.planning.rotation.options import RotationOptionsSchema
from app.planning.rotation.reply import RotationPlan
from app.planning.what_if.options import WhatIfOptionsSchema

blueprint = Blueprint("plans", __name__)
_on_snapshot = partial(operation, scope="plan", envelope="snapshot", problems=[BusyError])

_launcher = Launcher()
# A short wait lets a burst of small plans through.
_SLOT_TRIES, _SLOT_PAUSE_SECONDS = 25, 0.01


def _node(name: str, taints: list[dict[str, str]]) -> dict[str, object]:
    return {
        "kind": "Node",
        "metadata": {"name": name},
        "spec": {"taints": taints},
        "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}},
    }


_SNAPSHOT = [
    _node("worker-1", [{"key": "maintenance", "value": "soon", "effect": "NoSchedule"}]),
    _node("worker-2", []),
    {
        "kind": "Pod",
        "metadata": {
            "namespace": "shop",
            "name": "web-5ms8k",
            "ownerReferences": [{"kind": "ReplicaSet", "name": "web", "controller": True}],
        },
        "spec": {
            "nodeName": "worker-1",
            "containers": [{"resources": {"requests": {"cpu": "1", "memory": "2Gi"}}}],
        },
        "status": {"phase": "Running"},
    },
]


@blueprint.post("/deschedule-plan")
@_on_snapshot(
    summary="Recommend evictions",
    options=PlanOptionsSchema,
    reply=Plan,
    problems=[ProfileConflictError, BusyError],
    example={"snapshot": _SNAPSHOT, "profiles": ["AffinityAndTaints"], "safe": True},
)
def deschedule_plan() -> Response:
    """Plans one descheduler cycle over a snapshot, with a forecast for each eviction."""
    return _run(planning.plan)


@blueprint.post("/what-if")
@_on_snapshot(
    summary="Forecast a drain, an outage, or new pods and nodes",
    options=WhatIfOptionsSchema,
    reply=Plan,
    example={"snapshot": _SNAPSHOT, "drain": ["worker-1"]},
)
def what_if() -> Response:
    """The options combine. Without `safe`, evictions are one wave, and only budgets can block them."""
    return _run(planning.what_if)


@blueprint.post("/consolidation-plan")
@_on_snapshot(
    summary="Choose the nodes to remove",
    options=ConsolidationOptionsSchema,
    reply=ConsolidationPlan,
    example={"snapshot": _SNAPSHOT, "maxFill": 80},
)
def consolidation_plan() -> Response:
    """Plans the safe evictions that save the most, and bounds what any such plan could save."""
    return _run(planning.consolidation_plan)


@blueprint.post("/rotation-plan")
@_on_snapshot(
    summary="Replace the nodes of a pool",
    options=RotationOptionsSchema,
    reply=RotationPlan,
    example={"snapshot": _SNAPSHOT, "nodeSelector": "!spot", "surge": True},
)
def rotation_plan() -> Response:
    """Plans which nodes to add, empty and remove in which wave, and lists all that keeps the others."""
    return _run(planning.rotation_plan)


@blueprint.post("/review")
@_on_snapshot(
    summary="Find what is wrong with a cluster, and what it wastes",
    options=ReviewOptionsSchema,
    reply=Review,
    example={"snapshot": _SNAPSHOT},
)
def review() -> Response:
    """Simulates each outage, drain, rollout and scale-up. A safe plan's options decide the saving alone."""
    return _run(planning.review)


@blueprint.post("/inventory")
@_on_snapshot(
    summary="List what a snapshot holds",
    options=Options,
    reply=Inventory,
    example={"snapshot": _SNAPSHOT},
)
def inventory() -> Response:
    """Its nodes, pools, namespaces and Pending pods, and the options of its envelope. It plans nothing."""
    return _run(planning.inventory)


@blueprint.get("/profiles")
@operation(summary="Describe the profiles", scope="plan", ignores_query=True, reply=ProfilesReply)
def profiles() -> Response:
    """Lists each profile with its strategies, its thresholds and the profiles that it conflicts with."""
    return json_reply(describe_profiles())


def _run(planner: Planner) -> Response:
    _take_slot().close()  # a busy server says so before the upload, but a slow upload must not hold a slot
    _launcher.start()  # it loads while the body arrives
    with spool("max_snapshot_bytes") as body, _take_slot() as slot:
        now = datetime.now(UTC)
        query = list(request.args.items(multi=True))
        context = planning.PlanContext(query, now, settings().limits, _rates(now), settings().kind_rules)
        return json_reply(_launcher.run(planner, context, body, slot, request.environ.get("gunicorn.socket")))


def _rates(now: datetime) -> UnitRates | None:
    """Plans work without the database; only the saving needs a catalog."""
    with suppress(ProblemError):
        if version := in_force_at(catalogs().history(settings().default_catalog), now):
            return unit_rates(version.catalog)
    return None


def _take_slot() -> IO[bytes]:
    """Return one of the server's plan slots: a locked file, held until every process has closed it."""
    count = settings().max_concurrent_plans
    for _ in range(_SLOT_TRIES):
        for number in range(count):
            file = (shared_directory() / f"plan-{number}.lock").open("wb")
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return file
            except BlockingIOError:
                file.close()
        time.sleep(_SLOT_PAUSE_SECONDS)
    raise BusyError(
        f"The limit of {count} plans at once (PODPLAN_MAX_CONCURRENT_PLANS) is reached; try again soon"
    )
