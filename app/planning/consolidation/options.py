"""The options of /consolidation-plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from marshmallow import ValidationError, fields, validate

from app.errors import shown
from app.intake.options import Choice, Percent, Whole, about
from app.kube.selectors import EVERYTHING, Selector
from app.planning.node_types import NodeType, NodeTypeSchema
from app.planning.options import COUNT, EmptyingSchema, NodeSelectorField, SafetyOptions, read_selector

Survive = Literal["node", "zone"]


@dataclass(frozen=True, kw_only=True)
class ConsolidationOptions(SafetyOptions):
    node_selector: Selector = EVERYTHING
    max_fill: int = 90
    survive: Survive | None = None
    max_evictions: int | None = None
    min_nodes: Mapping[str, int] = field(default_factory=dict)
    node_types: Sequence[NodeType] = ()


def _has_price(kind: NodeType) -> None:
    if not kind.price:  # a price list has 0 for a type that is not on sale
        raise ValidationError(f'give {shown(kind.name)} a price above 0 for an hour, such as "0.192"')


class ConsolidationOptionsSchema(EmptyingSchema):
    loads_into = ConsolidationOptions
    node_selector = NodeSelectorField(
        **about("Which nodes may be removed, such as pool=general; all by default")
    )
    max_fill = Percent(
        validate=validate.Range(1, 100),
        **about("Send no pod to a node that it would take past this percent of CPU or memory; 90 by default"),
    )
    survive = Choice(
        get_args(Survive), **about("Losing any one of these must strand no more pods than it would today")
    )
    max_evictions = Whole(validate=COUNT, **about("Find the best plan with at most so many evictions"))
    min_nodes = fields.Dict(
        fields.String(validate=read_selector),
        Whole(validate=COUNT),
        **about("Keep at least so many nodes that match each label selector, such as 3 for pool=web"),
    )
    node_types = fields.List(
        fields.Nested(NodeTypeSchema, validate=_has_price),
        **about("The types that may be bought to replace dearer nodes; none by default"),
    )
