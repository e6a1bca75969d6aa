"""A plan as its reader gets it. The OpenAPI document is made from these structs."""

from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta

from app.errors import Notice
from app.planning.cluster.utilization import NodeClass
from app.planning.simulation.blockers import Code, Parameter
from app.planning.simulation.forecast import Outcome

Verdict = Literal["evicted", "blocked", "not_wanted"]
NodeChange = Literal["failed", "drained", "added"]
Impact = Literal["down", "below_budget", "degraded", "unaffected"]
Finding = Literal["down", "below_budget", "degraded", "pending", "gone", "preempts", "blocked", "unknown"]


class Part(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """A part of a reply."""


class PodForecast(Part):
    outcome: Annotated[Outcome, Meta(description="unknown marks a pod that cannot be modelled")]
    node: Annotated[str | None, Meta(description="Where the replacement lands")]
    tied_nodes: Annotated[int | None, Meta(description="How many nodes tie for the best score")] = None
    reason: Annotated[str | None, Meta(description="Why it does not move, or what is assumed")] = None
    preempts: Annotated[list[str] | None, Meta(description="Pods that it pushes out, as namespace/name")] = (
        None
    )


class PodOwner(Part):
    kind: str
    name: str


class Eviction(Part):
    namespace: str
    name: str
    uid: str | None
    node: str | None
    owner: PodOwner | None
    profile: str | None
    strategy: str
    reason: str
    wave: Annotated[int, Meta(description="Finish one wave before the next")]
    downtime: Annotated[bool, Meta(description="It takes its workload's last ready replica")]
    forecast: PodForecast | None = None
    surge: Annotated[bool, Meta(description="Its replacement has to be ready before it goes")] = False
    leads: Annotated[bool, Meta(description="Pods that need it by their required affinity follow it")] = False
    hazards: Annotated[list[str], Meta(description="The codes of the warnings that concern it")] = []


class Worded(Part, kw_only=True):
    """The fields in which a reply gives a blocker."""

    code: Annotated[Code, Meta(description="Why it stays")]
    reason: str
    cause: Annotated[str, Meta(description="Which of the code's wordings the reason has")]
    parameters: Annotated[dict[str, Parameter], Meta(description="The names and figures in the reason")] = {}
    remedy: str | None = None
    option: Annotated[str | None, Meta(description="The option that would lift it")] = None


class BlockedPod(Worded):
    namespace: str
    name: str
    node: str | None
    profile: str | None
    strategy: str
    wanted_because: str


class NodeUtilization(Part):
    name: str
    before: Annotated[dict[str, float], Meta(description="Requests as a percentage of allocatable")]
    after: Annotated[dict[str, float], Meta(description="The same after the plan and its forecasts")]
    node_class: NodeClass = msgspec.field(name="class")
    reason: Annotated[str, Meta(description="The measure that decided the class")]
    instance_type: Annotated[str | None, Meta(description="From its labels; nodePrices goes by this")] = None
    zone: str | None = None
    used: Annotated[
        dict[str, float] | None,
        Meta(description="Measured cpu and memory as a percentage of allocatable, and load from nodeLoad"),
    ] = None
    used_after: Annotated[
        dict[str, float] | None, Meta(description="cpu and memory once the plan has moved each pod's usage")
    ] = None
    change: Annotated[NodeChange | None, Meta(description="What a what-if does to the node")] = None


class StrategyResult(Part):
    profile: str
    strategy: str
    evicted: Annotated[int, Meta(description="Pods that it evicts")]
    blocked: Annotated[int, Meta(description="Pods that it wanted and could not have")]
    reason: Annotated[str, Meta(description="If it evicts nothing, why not")]


class ProtectionVerdict(Part):
    code: str
    applies: bool
    reason: str


class StrategyVerdict(Part):
    profile: str
    strategy: str
    verdict: Verdict
    reason: str


class PodExplanation(Part):
    namespace: str
    name: str
    node: str | None
    verdict: Verdict
    reason: str
    protections: Annotated[list[ProtectionVerdict], Meta(description="Every protection")]
    strategies: Annotated[list[StrategyVerdict], Meta(description="Every strategy, in the order run")]


class Placement(Part):
    namespace: str
    name: str
    node: Annotated[str | None, Meta(description="null if no node takes it")]
    reason: Annotated[str, Meta(description="If no node takes it, the scheduler's reason")]
    preempts: Annotated[list[str] | None, Meta(description="The pods that it pushes out of node")] = None
    added: Annotated[bool, Meta(description="It comes from a what-if's add")] = False


class WorkloadImpact(Part):
    namespace: str
    kind: str
    name: str
    ready_before: int
    ready_at_worst: int
    ready_after: Annotated[int, Meta(description="Once every pod that finds a node has started")]
    impact: Annotated[Impact, Meta(description="At the worst moment")]
    stays_down: Annotated[bool, Meta(description="Certain to have no ready pod afterwards")] = False


class NodeCordon(Part):
    component: ClassVar[str] = "Cordon"
    node: str
    before_wave: Annotated[int, Meta(description="Cordon the node before this wave")]
    drain: Annotated[bool, Meta(description="The node is being drained")] = False
    uncordon_after_wave: Annotated[int | None, Meta(description="Lift the cordon after this wave")] = None


class NewNode(Part):
    name: Annotated[str, Meta(description="Forecasts use it; the real node will have another")]
    like: Annotated[str, Meta(description="The node whose pool, labels and taints it has")]
    type: str | None
    zone: str | None
    before_wave: int


class NodeRemoval(Part):
    node: str
    after_wave: Annotated[int, Meta(description="It has to be gone before the next wave's nodes are added")]


class PlanAssurance(Part):
    level: Annotated[
        Literal["proved", "tried"],
        Meta(description="proved: every evicted pod gets a node, whichever way the scheduler breaks ties"),
    ]
    runs: Annotated[int, Meta(description="Simulations with other ties, in all of which the plan held")]
    reason: str


class ClusterIdentity(Part):
    """The UIDs by which the plan's cluster is known, as far as the snapshot has them."""

    kube_system: str | None = None
    nodes: dict[str, str] = {}


class MonthlySaving(Part):
    amount: Annotated[str, Meta(description="For 730 hours")]
    currency: Annotated[str | None, Meta(description="null where the amount comes from nodePrices alone")]
    source: Literal["nodePrices", "catalog"]
    catalog_description: Annotated[str | None, Meta(description="Of the catalog whose rates were used")] = (
        None
    )


class Summary(Part):
    component: ClassVar[str] = "PlanSummary"
    nodes: Annotated[int, Meta(description="In the snapshot")]
    pods: Annotated[int, Meta(description="In the snapshot")]
    evictions: Annotated[int, Meta(description="In the plan")]
    blocked: Annotated[int, Meta(description="Pods that were wanted and stay")]
    waves: Annotated[int, Meta(description="0 for an empty plan")]
    downtime: Annotated[int, Meta(description="Evictions of a workload's last ready replica")]
    outcomes: Annotated[dict[str, int], Meta(description="Evictions by forecast outcome")]
    blocked_by_code: Annotated[dict[str, int], Meta(description="Blocked pods by code")]
    thresholds: Annotated[dict[str, dict[str, float]], Meta(description="underused and overused percentages")]
    nodes_freed: Annotated[list[str], Meta(description="Emptied nodes that can be given up")]
    monthly_saving: MonthlySaving | None
    cordon: Annotated[list[NodeCordon], Meta(description="Nodes to cordon, for the plan to hold")]
    profiles: Annotated[list[str], Meta(description="The profiles that ran")]
    scoring: str
    safe: bool
    assurance: Annotated[PlanAssurance | None, Meta(description="Of every safe plan")] = None
    add_nodes: Annotated[list[NewNode], Meta(description="Nodes to add; monthlySaving is net of them")] = []
    remove_nodes: Annotated[list[NodeRemoval], Meta(description="Those of nodesFreed that go midway")] = []
    added_monthly_cost: Annotated[MonthlySaving | None, Meta(description="Of a what-if's addNodes")] = None
    findings: Annotated[list[Finding], Meta(description="What goes wrong in a what-if")] = []


class Plan(Part):
    component: ClassVar[str] = "PlanReply"
    summary: Summary
    warnings: Annotated[list[Notice], Meta(description="What the snapshot lacks, and what the plan assumes")]
    evictions: Annotated[list[Eviction], Meta(description="In the order to carry them out")]
    blocked: Annotated[
        list[BlockedPod], Meta(description="Each pod that a strategy wanted and could not have")
    ]
    strategies: Annotated[list[StrategyResult], Meta(description="In the order in which they ran")]
    nodes: Annotated[list[NodeUtilization], Meta(description="By name")]
    cluster: ClusterIdentity = msgspec.field(default_factory=ClusterIdentity)
    options: Annotated[dict[str, Any], Meta(description="Those by which its evictions were judged")] = {}
    explanation: PodExplanation | None = None
    script: Annotated[str | None, Meta(description="With script=true: carries the plan out")] = None
    placements: Annotated[list[Placement], Meta(description="Each Pending or added pod")] = []
    workloads: Annotated[
        list[WorkloadImpact], Meta(description="Those that a what-if touches, worst first")
    ] = []
