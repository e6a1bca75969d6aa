"""What a consolidation plan adds to the reply of a safe plan."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from app.planning.report.reply import NodeRow, Part, Plan, Saving, Summary


class StaysBecause(Part):
    code: Annotated[str, Meta(description="A blocked pod's code, or one such as no_room or not_selected")]
    reason: str
    pod: Annotated[str | None, Meta(description="The pod that keeps the node, as namespace/name")] = None
    remedy: str | None = None
    worth_up_to: Annotated[
        str | None, Meta(description="The most that the remedy, for this node alone, adds to the bound")
    ] = None


class ConsolidationObstacle(Part):
    code: str
    nodes: Annotated[int, Meta(description="How many nodes it alone keeps; 0 for a limit on the whole plan")]
    remedy: str | None
    worth_up_to: Annotated[str | None, Meta(description="How much higher the bound would be without it")]


class Assurance(Part):
    component: ClassVar[str] = "ConsolidationAssurance"
    level: Annotated[
        Literal["proved", "tried"],
        Meta(description="proved: every evicted pod gets a node, whichever way the scheduler breaks ties"),
    ]
    runs: Annotated[int, Meta(description="Simulations with random ties, in all of which the plan held")]
    reason: str


class ConsolidationNode(NodeRow, kw_only=True):
    component: ClassVar[str] = "ConsolidationNode"
    monthly_cost: str | None = None
    stays_because: Annotated[StaysBecause | None, Meta(description="Absent for a node that is freed")] = None


class ConsolidationSummary(Summary, kw_only=True):
    component: ClassVar[str] = "ConsolidationSummary"
    nodes_already_empty: Annotated[list[str], Meta(description="Those of nodesFreed that need no eviction")]
    monthly_saving_bound: Annotated[
        Saving | None, Meta(description="No plan of this form saves more; null if nodes have no price")
    ]
    share_of_bound: Annotated[float, Meta(description="A percentage, rounded down; 100 is the best possible")]
    assurance: Assurance


class ConsolidationPlan(Plan, kw_only=True):
    component: ClassVar[str] = "ConsolidationReply"
    summary: ConsolidationSummary
    nodes: Annotated[list[ConsolidationNode], Meta(description="By name")]  # type: ignore[assignment]
    obstacles: Annotated[list[ConsolidationObstacle], Meta(description="What limits the saving, most first")]
