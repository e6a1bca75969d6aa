"""The options of /what-if."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from marshmallow import ValidationError, fields, post_load, validate, validates_schema

from app.intake.option_fields import about
from app.intake.options import Options, Time, Whole
from app.planning.options import EmptyingOptions, EmptyingSchema

_HYPOTHETICAL = {"fail": "fail", "add": "add", "add_nodes": "addNodes"}


class NodeCopies(NamedTuple):
    like: str
    number: int


class AddedNodes(Options):
    like = fields.String(
        required=True, **about("The node to copy; of a label selector's, the first Ready one")
    )
    count = Whole(validate=validate.Range(0), **about("How many copies; 1 by default"))

    @post_load
    def _typed(self, data: dict[str, Any], **_: object) -> NodeCopies:
        return NodeCopies(data["like"], data.get("count", 1))


@dataclass(frozen=True, kw_only=True)
class WhatIfOptions(EmptyingOptions):
    evict: Sequence[str] = ()
    drain: Sequence[str] = ()
    fail: Sequence[str] = ()
    add: object = None
    add_nodes: Sequence[NodeCopies] = ()
    make_room: Sequence[str] = ()
    safe: bool = False
    now: datetime | None = None


class WhatIfOptionsSchema(EmptyingSchema):
    loads_into = WhatIfOptions
    evict = fields.List(fields.String(), **about("Pods to evict, as namespace/name, in order"))
    drain = fields.List(fields.String(), **about("Nodes to cordon and drain, by name or label selector"))
    fail = fields.List(fields.String(), **about("Nodes that are lost at once, by name or label selector"))
    add = fields.Raw(**about("A manifest whose pods are to be scheduled: objects, or YAML text"))
    add_nodes = fields.List(
        fields.Nested(AddedNodes),
        data_key="addNodes",
        **about("Empty copies of nodes, with their DaemonSet pods"),
    )
    make_room = fields.List(
        fields.String(),
        data_key="makeRoom",
        **about("Pending pods, as namespace/name, to find the fewest safe moves for; it implies safe"),
    )
    safe = fields.Boolean(**about("Evict in waves, and only what a safe plan would; false by default"))
    now = Time(**about("Accepted as in a plan; no answer here depends on the time"))

    @validates_schema
    def _consistent(self, data: dict[str, Any], **_: object) -> None:
        if not any(data.get(name) for name in ("evict", "drain", "make_room", *_HYPOTHETICAL)):
            message = "name pods here, as namespace/name, or give drain, fail, add, addNodes or makeRoom"
            raise ValidationError(message, "evict")
        for name, option in _HYPOTHETICAL.items():
            if data.get("script") and data.get(name):
                raise ValidationError(f"a script cannot carry out {option}; leave one of them out", "script")
