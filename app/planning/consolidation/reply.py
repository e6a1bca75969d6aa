"""What a consolidation plan adds to the reply of a safe plan."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta

from app.planning.report.reply import MonthlySaving, NodeUtilization, Part, Plan, Summary, Worded


class StaysBecause(Worded):
    pod: Annotated[str | None, Meta(description="The pod that keeps the node, as namespace/name")] = None
    worth_up_to: Annotated[
        str | None, Meta(description="The most that the remedy, for this node alone, adds to the bound")
    ] = None


class ConsolidationObstacle(Part):
    code: str
    nodes: Annotated[int, Meta(description="How many nodes it alone keeps; 0 for a limit on the whole plan")]
    remedy: str | None
    worth_up_to: Annotated[
        str | None, Meta(description="How much it raises the bound, after the gentler remedies")
    ]


class RemedyStep(Part):
    """A plan that was made with these options and those of all earlier steps."""

    options: Annotated[dict[str, Any], Meta(description="What to set; null means to leave the option out")]
    advice: str
    codes: Annotated[list[str], Meta(description="The obstacles that it lifts")]
    monthly_saving: str | None
    gain: Annotated[str | None, Meta(description="Over the step before, or else over this plan")]
    nodes_freed: int
    evictions: int
    downtime: int


class TradeOff(Part):
    """A complete plan with fewer evictions."""

    max_evictions: Annotated[int, Meta(description="Ask with this to get the plan")]
    evictions: int
    nodes_freed: int
    nodes_added: int
    monthly_saving: str | None
    share_of_saving: Annotated[float, Meta(description="A percentage of this plan's, rounded down")]


class ConsolidationNode(NodeUtilization, kw_only=True):
    monthly_cost: str | None = None
    stays_because: Annotated[StaysBecause | None, Meta(description="Absent for a node that is freed")] = None


class ConsolidationSummary(Summary, kw_only=True):
    nodes_already_empty: Annotated[list[str], Meta(description="Those of nodesFreed that need no eviction")]
    monthly_saving_bound: Annotated[
        MonthlySaving | None, Meta(description="No plan of this form saves more; null if nodes have no price")
    ]
    share_of_bound: Annotated[
        float,
        Meta(description="A percentage, rounded down; 100 is the best possible, even if that is nothing"),
    ]


class ConsolidationPlan(Plan, kw_only=True):
    component: ClassVar[str] = "ConsolidationReply"
    summary: ConsolidationSummary
    nodes: Annotated[list[ConsolidationNode], Meta(description="By name")]  # type: ignore[assignment]
    obstacles: Annotated[list[ConsolidationObstacle], Meta(description="What limits the saving, most first")]
    remedies: Annotated[list[RemedyStep], Meta(description="Cumulative steps, the gentlest first")]
    trade_offs: Annotated[list[TradeOff], Meta(description="The fewest evictions first")]
