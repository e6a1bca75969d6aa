"""The nodes that a what-if names, and the copies that it adds."""

from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from app.errors import InvalidInputError, shown, suggestion
from app.kube.selectors import is_selector, matches, parse_selector
from app.planning.snapshot.model import HOSTNAME, Node, Snapshot
from app.planning.what_if.options import NodeCopies

# Taints that describe a node's present state, which a new node does not share.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "karpenter.sh/disrupt",
)


def find_nodes(nodes: list[Node], entries: Sequence[str], option: str) -> list[int]:
    """Return the nodes in the order in which they are first named."""
    index = {node.name: place for place, node in enumerate(nodes)}
    found = (_find(nodes, index, entry, f"{option}[{number}]") for number, entry in enumerate(entries))
    return list(dict.fromkeys(node for each in found for node in each))


def _find(nodes: list[Node], index: dict[str, int], entry: str, path: str) -> list[int]:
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


def append_copies(snapshot: Snapshot, requests: Sequence[NodeCopies]) -> dict[int, int]:
    """Append the new nodes to the snapshot's, and return the original of each."""
    limits, nodes = snapshot.limits, list(snapshot.nodes)
    if sum(each.number for each in requests) > limits.max_added_nodes:
        raise limits.exceeded("max_added_nodes", "The number of added nodes", "add fewer", "addNodes")
    index = {node.name: place for place, node in enumerate(nodes)}
    numbers, originals = count(1), {}
    for place, (like, number) in enumerate(requests):
        found = _find(nodes, index, like, f"addNodes[{place}].like")
        original = next((each for each in found if nodes[each].ready), found[0])
        names = (name for n in numbers if (name := f"{nodes[original].name}-new-{n}") not in index)
        for _ in range(number):
            originals[len(snapshot.nodes)] = original
            _append_copy(snapshot, nodes[original], next(names))
    return originals


def _append_copy(snapshot: Snapshot, node: Node, name: str) -> None:
    own_names = {node.name, node.labels.get(HOSTNAME)}
    copy = replace(
        node,
        name=name,
        labels={key: name if value in own_names else value for key, value in node.labels.items()},
        taints=tuple(taint for taint in node.taints if not taint.key.startswith(_PASSING_TAINTS)),
        cordoned=False,
        ready=True,
        terminating=False,
        images=(),
    )
    snapshot.nodes.append(copy)
    if csi_node := snapshot.objects.get("CSINode", "", node.name):
        renamed = replace(csi_node, metadata=replace(csi_node.metadata, name=name))
        snapshot.objects.add("CSINode", renamed, snapshot.objects.source("CSINode", "", node.name))
