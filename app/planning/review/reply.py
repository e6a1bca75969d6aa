"""A review as its reader gets it."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from msgspec import Meta

from app.errors import Notice
from app.planning.report.reply import MonthlySaving, Part, Worded
from app.planning.simulation.blockers import Parameter

# Both are in the order of harm.
Severity = Literal["high", "medium", "low"]
FindingCode = Literal[
    "pending",
    "lost_with_node",
    "lost_with_zone",
    "blocks_drain",
    "rollout_stuck",
    "under_requested",
    "one_node",
    "one_zone",
    "autoscaler_has_no_room",
    "single_replica",
    "over_requested",
]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
Parameters = Annotated[dict[str, Parameter], Meta(description="The names and figures in the wording")]
LIVE_SNAPSHOT = "podplan snapshot | "


class DetailRequest(Part):
    """Post these options to the route, with the same snapshot."""

    route: str
    options: dict[str, Any]
    command: Annotated[str, Meta(description="The same on the command line, for the current context")]


class ObjectPatch(Part):
    kind: str
    namespace: str
    name: str
    body: Annotated[dict[str, Any], Meta(description="A strategic merge patch")]
    command: Annotated[str, Meta(description="The kubectl command that applies it")]


class ReviewFix(Part):
    action: Annotated[str, Meta(description="Which wording the advice has")]
    advice: str
    parameters: Parameters
    patch: ObjectPatch | None
    verified: Annotated[
        bool | None, Meta(description="Whether the finding goes in simulation; null if that was not tried")
    ]


class ReviewEvidence(Worded):
    """Why a pod stays where it is, or gets no node, worded as a plan's blocked pod is."""

    pod: str


class ReviewFinding(Part):
    id: Annotated[str, Meta(description="The same in every review of the cluster")]
    code: FindingCode
    severity: Severity
    kind: str
    namespace: str
    name: str
    message: str
    cause: Annotated[str, Meta(description="Which wording the message has")]
    parameters: Parameters
    evidence: ReviewEvidence | None
    fix: ReviewFix
    request: DetailRequest
    implied_by: Annotated[
        FindingCode | None, Meta(description="A worse finding of this workload that covers this one")
    ] = None


class Outage(Part):
    """Workloads are named as namespace/name. Those that keep a ready pod are not listed."""

    scope: Literal["zone", "node"]
    name: str
    nodes: int
    pods: Annotated[int, Meta(description="Those that are lost, without DaemonSet and static pods")]
    stranded: Annotated[int | None, Meta(description="Pods that do not run again; null if not simulated")]
    stays_down: Annotated[list[str], Meta(description="Without a ready pod even after recovery")]
    recovers: Annotated[list[str], Meta(description="Down until a replacement is ready")]
    unknown: Annotated[list[str], Meta(description="Down, with a replacement that cannot be forecast")]
    control_plane_lost: Annotated[bool, Meta(description="If so, nothing is replaced until it is back")]
    request: DetailRequest


class NodePool(Part):
    name: str
    selector: Annotated[str | None, Meta(description="The label that makes it a pool")]
    nodes: int
    requested: Annotated[dict[str, float], Meta(description="As a percentage of allocatable")]
    used: Annotated[dict[str, float] | None, Meta(description="The same by measured usage")]
    idle_share: Annotated[float, Meta(description="The percentage of its fullest resource that is free")]
    monthly_cost: str | None
    monthly_idle_cost: str | None


class SavingStep(Part):
    """A consolidation with the options of this step and of all before it. The first is the default one."""

    options: Annotated[dict[str, Any], Meta(description="Those that this step adds")]
    advice: str | None
    codes: Annotated[list[str], Meta(description="The blockers that it lifts")]
    monthly_saving: str | None
    gain: Annotated[str | None, Meta(description="Over the step before")]
    nodes_freed: int
    evictions: int
    downtime: int
    request: DetailRequest


class LeftOut(Part):
    code: str
    count: int
    message: str


class ReviewSummary(Part):
    nodes: int
    zones: int
    pods: int
    workloads: int
    findings: Annotated[dict[Severity, int], Meta(description="Without those that another implies")]
    by_code: Annotated[dict[str, int], Meta(description="The same by code, the most harmful first")]
    accepted: int
    known: Annotated[int, Meta(description="Findings that are not listed, since the request knew them")]
    resolved: Annotated[list[str], Meta(description="The known ids that are no longer found")]
    monthly_cost: MonthlySaving | None
    monthly_idle_cost: MonthlySaving | None
    monthly_saving: Annotated[MonthlySaving | None, Meta(description="Of a default consolidation")]
    nodes_freed: list[str]


class Review(Part):
    component: ClassVar[str] = "ReviewReply"
    summary: ReviewSummary
    warnings: Annotated[list[Notice], Meta(description="What the snapshot lacks, and what is assumed")]
    findings: Annotated[list[ReviewFinding], Meta(description="The most harmful first")]
    accepted: Annotated[list[ReviewFinding], Meta(description="By the annotation podplan/accept")]
    outages: Annotated[list[Outage], Meta(description="Each zone, then each node")]
    pools: Annotated[list[NodePool], Meta(description="By name")]
    savings: Annotated[list[SavingStep], Meta(description="Cumulative")]
    left_out: Annotated[list[LeftOut], Meta(description="What was not examined, or is not listed")]
    baseline: Annotated[
        dict[str, Severity], Meta(description="All that was found, by id: a later review's option known")
    ]
