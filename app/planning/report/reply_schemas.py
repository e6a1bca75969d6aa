"""The replies of the planning routes."""

from typing import Any, get_args

from marshmallow import Schema, fields

from app.intake.option_fields import NoticeReply, about
from app.intake.options import Choice
from app.planning.report.reply import NodeClass, Outcome, Verdict


def _text(description: str = "", **options: Any) -> fields.String:
    return fields.String(required=True, **(about(description) if description else {}), **options)


def _count(description: str, **options: Any) -> fields.Integer:
    return fields.Integer(required=True, **about(description), **options)


def _list(item: type[Schema], description: str) -> fields.List[Any]:
    return fields.List(fields.Nested(item), required=True, **about(description))


def _names(description: str, **options: Any) -> fields.List[str]:
    return fields.List(fields.String(), required=True, **about(description), **options)


def _map(values: fields.Field[Any], description: str, **options: Any) -> fields.Dict:
    return fields.Dict(fields.String(), values, required=True, **about(description), **options)


class PodForecast(Schema):
    outcome = Choice(get_args(Outcome), required=True, **about("unknown marks a pod that cannot be modelled"))
    node = _text("Where the replacement lands", allow_none=True)
    tied_nodes = fields.Integer(
        data_key="tiedNodes", **about("How many nodes share the best score, if several")
    )
    reason = fields.String(
        **about("Why it stays pending, is gone or is unknown, or what the forecast assumes")
    )


class PodOwner(Schema):
    kind = _text()
    name = _text()


class _PodEntry(Schema):
    namespace = _text()
    name = _text()
    node = _text(allow_none=True)


class Eviction(_PodEntry):
    uid = _text(allow_none=True)
    owner = fields.Nested(PodOwner, required=True, allow_none=True)
    profile = _text(allow_none=True)
    strategy = _text()
    reason = _text()
    wave = _count("Finish one wave before the next")
    downtime = fields.Boolean(required=True, **about("It is its workload's only replica"))
    forecast = fields.Nested(PodForecast)


class BlockedPod(_PodEntry):
    profile = _text(allow_none=True)
    strategy = _text()
    wanted_because = _text(data_key="wantedBecause")
    code = _text("Why it stays, such as pdb, local_storage or would_pend")
    reason = _text()


class NodeUtilization(Schema):
    name = _text()
    before = _map(fields.Float(), "Requests as a percentage of allocatable: cpu, memory and pods")
    after = _map(fields.Float(), "The same after the plan, with replacements if they are forecast")
    node_class = Choice(get_args(NodeClass), data_key="class", required=True)
    reason = _text("The measure that decided the class")


class StrategyResult(Schema):
    profile = _text()
    strategy = _text()
    evicted = _count("Pods that it evicts")
    blocked = _count("Pods that it wanted and could not have")
    reason = _text("If it evicts nothing, why not")


class ProtectionVerdict(Schema):
    code = _text()
    applies = fields.Boolean(required=True)
    reason = _text()


class StrategyVerdict(Schema):
    profile = _text()
    strategy = _text()
    verdict = Choice(get_args(Verdict), required=True)
    reason = _text()


class PodExplanation(_PodEntry):
    verdict = Choice(get_args(Verdict), required=True)
    reason = _text()
    protections = _list(ProtectionVerdict, "Every protection")
    strategies = _list(StrategyVerdict, "Every strategy, in the order in which they ran")


class Cordon(Schema):
    node = _text()
    before_wave = _count("Cordon the node before this wave", data_key="beforeWave")


class MonthlySaving(Schema):
    amount = _text("For 730 hours")
    currency = _text("null where the amount comes from nodePrices alone", allow_none=True)
    source = Choice(["nodePrices", "catalog", "mixed"], required=True)


class PlanSummary(Schema):
    nodes = _count("In the snapshot")
    pods = _count("In the snapshot")
    evictions = _count("In the plan")
    blocked = _count("Pods that were wanted and stay")
    waves = _count("0 for an empty plan")
    downtime = _count("Evictions of a workload's only replica")
    outcomes = _map(fields.Integer(), "Evictions by forecast outcome")
    blocked_by_code = _map(fields.Integer(), "Blocked pods by code", data_key="blockedByCode")
    thresholds = _map(fields.Dict(fields.String(), fields.Float()), "underused and overused, by resource")
    nodes_freed = _names("Nodes left with only DaemonSet and static pods", data_key="nodesFreed")
    monthly_saving = fields.Nested(MonthlySaving, data_key="monthlySaving", required=True, allow_none=True)
    cordon = _list(Cordon, "Nodes that have to be cordoned for the plan to hold")
    profiles = _names("The profiles that ran")
    scoring = _text()
    safe = fields.Boolean(required=True)


class PlanReply(Schema):
    summary = fields.Nested(PlanSummary, required=True)
    warnings = _list(NoticeReply, "What the snapshot lacks, and what the plan assumes")
    evictions = _list(Eviction, "In the order to carry them out")
    blocked = _list(BlockedPod, "Each pod that a strategy wanted and could not have")
    strategies = _list(StrategyResult, "In the order in which they ran")
    nodes = _list(NodeUtilization, "By name")
    explanation = fields.Nested(PodExplanation)


class ProfileStrategy(Schema):
    name = _text()
    description = _text()


class ProfileDescription(Schema):
    name = _text()
    description = _text()
    default = fields.Boolean(required=True)
    strategies = _list(ProfileStrategy, "In the order in which they run")
    thresholds = _map(fields.Raw(), "The figures that it goes by, unless customized")
    conflicts = _names("Profiles that cannot be used with it")


class ProfilesReply(Schema):
    profiles = _list(ProfileDescription, "OpenShift's profiles")
    threshold_presets = _map(fields.Raw(), "The choices of each customization", data_key="thresholdPresets")
