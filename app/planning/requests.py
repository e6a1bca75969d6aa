"""From a request's bytes to a plan. The routes and the command line both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from app.errors import Notice
from app.intake.documents import Document
from app.intake.envelope import open_envelope
from app.intake.objects import flatten
from app.intake.options import Options, load_options
from app.planning.consolidation.options import ConsolidationOptionsSchema
from app.planning.consolidation.planner import consolidate
from app.planning.descheduler import cycle
from app.planning.options import SafetyOptions, SafetySchema
from app.planning.policy.choice import PlanOptionsSchema, choose_policy, excluded_by_operator
from app.planning.policy.operator_spec import ProfileCustomizations
from app.planning.policy.requirements import unknown_namespaces
from app.planning.report.gaps import stale_metrics
from app.planning.report.prices import NodePrices, UnitRates
from app.planning.report.reply import Plan
from app.planning.review.inventory import Inventory, take_inventory
from app.planning.review.options import ReviewOptionsSchema
from app.planning.review.reply import Review
from app.planning.review.reviewer import Reviewer
from app.planning.rotation.options import RotationOptionsSchema
from app.planning.rotation.planner import rotate
from app.planning.script import write_script
from app.planning.snapshot.model import Snapshot
from app.planning.snapshot.reader import read_snapshot
from app.planning.what_if.options import WhatIfOptionsSchema
from app.planning.what_if.scenario import Scenario
from app.settings import Limits

P = TypeVar("P", bound=Plan)

_CUSTOMIZATIONS = ProfileCustomizations().names()


@dataclass(frozen=True, slots=True)
class PlanContext:
    """All that a plan depends on besides the body."""

    query: Sequence[tuple[str, str]]
    now: datetime
    limits: Limits
    rates: UnitRates | None = None
    kind_rules: str = ""  # the file that says how operators' kinds run pods, for a what-if's add


def plan(documents: Sequence[Document], context: PlanContext) -> Plan:
    # In a query, podLifetime=48h is short for profileCustomizations.podLifetime=48h.
    query = [
        (f"profileCustomizations.{name}" if name.partition(".")[0] in _CUSTOMIZATIONS else name, value)
        for name, value in context.query
    ]
    snapshot, options = _read(documents, PlanOptionsSchema(), replace(context, query=query))
    policy = choose_policy(options.policy, snapshot, options.now)
    prices = NodePrices(options.node_prices, context.rates)
    return _with_script(cycle.make_plan(snapshot, policy, options, options.now, prices), options)


def what_if(documents: Sequence[Document], context: PlanContext) -> Plan:
    snapshot, options = _read(documents, WhatIfOptionsSchema(), context)
    scenario = Scenario(snapshot, options, options.now, context.kind_rules)
    return _with_script(scenario.run(NodePrices(options.node_prices, context.rates)), options)


def consolidation_plan(documents: Sequence[Document], context: PlanContext) -> Plan:
    snapshot, options = _read(documents, ConsolidationOptionsSchema(), context)
    prices = NodePrices(options.node_prices, context.rates, options.node_types)
    return _with_script(consolidate(snapshot, options, options.now, prices), options)


def rotation_plan(documents: Sequence[Document], context: PlanContext) -> Plan:
    snapshot, options = _read(documents, RotationOptionsSchema(), context)
    prices = NodePrices(options.node_prices, context.rates, filter(None, [options.node_type]))
    return _with_script(rotate(snapshot, options, options.now, prices), options)


def review(documents: Sequence[Document], context: PlanContext) -> Review:
    snapshot, options = _read(documents, ReviewOptionsSchema(), context)
    return Reviewer(snapshot, options, options.now, NodePrices(options.node_prices, context.rates)).review()


def inventory(documents: Sequence[Document], context: PlanContext) -> Inventory:
    load_options(Options(), context.query, {})
    documents, beside = open_envelope(documents, "snapshot", context.limits)
    return take_inventory(_snapshot(documents, context.limits), beside, context.now)


def _with_script(made: P, options: SafetyOptions) -> P:
    if options.script:
        made.script = write_script(made)
    return made


def _read(documents: Sequence[Document], schema: SafetySchema, context: PlanContext) -> tuple[Snapshot, Any]:
    """Return the snapshot, and the options with the defaults that depend on it and on the context."""
    documents, beside = open_envelope(documents, "snapshot", context.limits)
    options = load_options(schema, context.query, beside)
    snapshot = _snapshot(documents, context.limits)
    snapshot.notices += stale_metrics(snapshot, options.now or context.now)
    snapshot.node_load, excluded = options.node_load, options.excluded_namespaces
    snapshot.notices += unknown_namespaces(snapshot, set(filter(None, excluded or ())))
    if excluded is None and options.safe:
        excluded = excluded_by_operator(snapshot)
    return snapshot, replace(options, now=options.now or context.now, excluded_namespaces=excluded)


def _snapshot(documents: Sequence[Document], limits: Limits) -> Snapshot:
    """A saved request may stand for its snapshot inside another, whose options then replace its own."""
    documents, _ = open_envelope(documents, "snapshot", limits)
    notices: list[Notice] = []
    objects = flatten(documents, limits, "max_snapshot_objects", notices, keeps_empty_lists=True)
    snapshot = read_snapshot(objects, limits)
    snapshot.notices += notices
    return snapshot
