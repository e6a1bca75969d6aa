"""The options of /rotation-plan."""

from dataclasses import dataclass
from typing import Any

from marshmallow import ValidationError, fields, validates_schema

from app.intake.options import Whole, about
from app.kube.selectors import Selector
from app.planning.node_types import NodeType, NodeTypeSchema
from app.planning.options import COUNT, EmptyingSchema, NodeSelectorField, SafetyOptions


@dataclass(frozen=True, kw_only=True)
class RotationOptions(SafetyOptions):
    node_selector: Selector
    max_surge: int = 1
    max_unavailable_nodes: int = 0
    node_type: NodeType | None = None


class RotationOptionsSchema(EmptyingSchema):
    loads_into = RotationOptions
    node_selector = NodeSelectorField(required=True, **about("The nodes to replace, such as pool=general"))
    max_surge = Whole(validate=COUNT, **about("How many more nodes than today there may be; 1 by default"))
    max_unavailable_nodes = Whole(
        data_key="maxUnavailable",
        validate=COUNT,
        **about("How many nodes may be emptied before their replacements have come; 0 by default"),
    )
    node_type = fields.Nested(
        NodeTypeSchema, **about("The type of the new nodes; each old node's by default")
    )

    @validates_schema
    def _can_start(self, data: dict[str, Any], **_: object) -> None:
        if data.get("max_surge") == 0 and not data.get("max_unavailable_nodes"):
            raise ValidationError("no node could be replaced; raise this or maxUnavailable", "maxSurge")
