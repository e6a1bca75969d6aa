"""What a rotation plan adds to the reply of a safe plan."""

from typing import Annotated, ClassVar

from msgspec import Meta

from app.planning.report.reply import Plan, Summary, Worded


class SkippedNode(Worded):
    node: str
    pod: Annotated[str | None, Meta(description="The pod that keeps the node, as namespace/name")]


class RotationSummary(Summary, kw_only=True):
    nodes_skipped: Annotated[list[str], Meta(description="Selected nodes that stay, and get no replacement")]
    moved_twice: Annotated[int, Meta(description="Evictions of a pod that the plan has moved before")]
    least_surge: Annotated[
        int, Meta(description="The least maxSurge found that replaces as many nodes as any does")
    ]
    replaced_with_least_surge: Annotated[int, Meta(description="How many nodes that is")]


class RotationPlan(Plan, kw_only=True):
    component: ClassVar[str] = "RotationReply"
    summary: RotationSummary
    skipped: Annotated[list[SkippedNode], Meta(description="Each thing that keeps a node, by node")]
