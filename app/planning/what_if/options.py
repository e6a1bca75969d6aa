"""The options of /what-if, and the nodes that they name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from marshmallow import ValidationError, fields, post_load, validate, validates_schema

from app.errors import InvalidInputError, shown, suggestion
from app.intake.options import Options, Whole, about
from app.kube.selectors import is_selector, matches, parse_selector, split_names
from app.planning.options import EmptyingSchema, SafetyOptions
from app.planning.snapshot.model import Node, Snapshot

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
class WhatIfOptions(SafetyOptions):
    evict: Sequence[str] = ()
    drain: Sequence[str] = ()
    fail: Sequence[str] = ()
    add: object = None
    add_nodes: Sequence[NodeCopies] = ()
    make_room: Sequence[str] = ()
    safe: bool = False


class WhatIfOptionsSchema(EmptyingSchema):
    loads_into = WhatIfOptions
    evict = fields.List(fields.String(), **about("Pods to evict, as namespace/name, in order"))
    drain = fields.List(fields.String(), **about("Nodes to cordon and drain, by name or label selector"))
    fail = fields.List(fields.String(), **about("Nodes that are lost at once, by name or label selector"))
    add = fields.Raw(**about("A manifest whose pods are to be scheduled: objects, or YAML text"))
    add_nodes = fields.List(
        fields.Nested(AddedNodes), **about("Empty copies of nodes, with their DaemonSet pods")
    )
    make_room = fields.List(
        fields.String(),
        **about("Pending pods, as namespace/name, to find the fewest safe moves for; it implies safe"),
    )
    safe = fields.Boolean(**about("Evict in waves, and only what a safe plan would; false by default"))

    def arguments(self, data: dict[str, Any]) -> dict[str, Any]:
        for name in data.keys() & {"evict", "drain", "fail", "make_room"}:  # an entry may be a typed list
            data[name] = [each for entry in data[name] for each in split_names(entry) or [entry]]
        return data | {"safe": True} if data.get("make_room") else data

    @validates_schema
    def _consistent(self, data: dict[str, Any], **_: object) -> None:
        if not any(data.get(name) for name in ("evict", "drain", "make_room", *_HYPOTHETICAL)):
            message = "name pods here, as namespace/name, or give drain, fail, add, addNodes or makeRoom"
            raise ValidationError(message, "evict")
        for name, option in _HYPOTHETICAL.items():
            if data.get("script") and data.get(name):
                raise ValidationError(f"a script cannot carry out {option}; leave one of them out", "script")


def find_nodes(nodes: list[Node], entries: Sequence[str], option: str) -> list[int]:
    """Return the nodes in the order in which they are first named."""
    index = {node.name: place for place, node in enumerate(nodes)}
    found = (_find_nodes(nodes, index, entry, f"{option}[{number}]") for number, entry in enumerate(entries))
    return list(dict.fromkeys(node for each in found for node in each))


def _find_nodes(nodes: list[Node], index: dict[str, int], entry: str, path: str) -> list[int]:
    if entry in index:
        return [index[entry]]
    if not is_selector(entry):
        cure = suggestion(entry, list(index)[:100])
        raise InvalidInputError.at(path, f"the node {shown(entry)} is not in the snapshot; {cure}")
    try:
        selector = parse_selector(entry)
    except ValueError as error:
        raise InvalidInputError.at(path, str(error)) from None
    if found := [place for place, node in enumerate(nodes) if matches(selector, node.labels)]:
        return found
    if len(selector) > 1:
        cure = "a node has to meet every part of a selector, so give alternatives as separate entries"
    else:
        key = selector[0].key
        labels = {label for node in nodes for label in node.labels.items()}
        values = sorted(f"{key}={value}" for name, value in labels if name == key)
        cure = (
            suggestion(entry, values[:100])
            if values
            else suggestion(key, sorted({n for n, _ in labels})[:100])
        )
    raise InvalidInputError.at(path, f"no node matches {shown(entry)}; {cure}")


def originals(snapshot: Snapshot, requests: Sequence[NodeCopies]) -> list[Node]:
    """Return the node to copy for each that is added."""
    limits, nodes = snapshot.limits, snapshot.nodes
    if sum(each.number for each in requests) > limits.max_added_nodes:
        raise limits.exceeded("max_added_nodes", "The number of added nodes", "add fewer", "addNodes")
    index, copied = {node.name: place for place, node in enumerate(nodes)}, []
    for place, (like, number) in enumerate(requests):
        found = [nodes[each] for each in _find_nodes(nodes, index, like, f"addNodes[{place}].like")]
        copied += [next((node for node in found if node.ready), found[0])] * number
    return copied
