"""What holds for every what-if, on seeded synthetic clusters."""

import random

import pytest

from tests.support.clusters import Shape, make_cluster
from tests.support.commands import deployment
from tests.support.objects import key, what_if
from tests.support.planning import pending


@pytest.fixture(params=range(4))
def items(request):
    return [*make_cluster(request.param, Shape(9, 200, rules=0.3, pdbs=True)), pending("train-1", 7)]


def node_names(items):
    return [item["metadata"]["name"] for item in items if item["kind"] == "Node"]


@pytest.mark.parametrize("safe", [False, True])
def test_the_options_combine_whatever_the_order_of_the_input(items, safe):
    lost, drained, copied = node_names(items)[:3]
    options = {
        "fail": [lost],
        "drain": [drained],
        "addNodes": [{"like": copied}],
        "add": deployment(replicas=9),
    }
    options |= {"safe": True, "makeRoom": ["shop/train-1"]} if safe else {}
    reply = what_if(items, **options)
    assert what_if(random.Random(1).sample(items, len(items)), **options) == reply
    assert lost not in {row["node"] for row in reply["placements"]}
    assert lost not in {each["forecast"]["node"] for each in reply["evictions"]}
    assert len({key(each) for each in reply["evictions"]}) == len(reply["evictions"]) > 0
    assert all(
        0 <= row["readyAtWorst"] <= min(row["readyBefore"], row["readyAfter"]) for row in reply["workloads"]
    )


def test_a_safe_drain_accounts_for_every_pod_and_harms_no_workload(items):
    drained = node_names(items)[:3]
    reply = what_if(items, drain=drained, safe=True)
    running = {
        key(item["metadata"])
        for item in items
        if item["kind"] == "Pod"
        and item["spec"].get("nodeName") in drained
        and item["status"]["phase"] not in ("Succeeded", "Failed")
        and "deletionTimestamp" not in item["metadata"]
    }
    assert set(map(key, reply["evictions"] + reply["blocked"])) == running
    assert reply["summary"]["outcomes"].keys() == {"moves"}
    assert all(row["readyAfter"] >= row["readyBefore"] for row in reply["workloads"])
    assert "below_budget" not in reply["summary"]["findings"]
