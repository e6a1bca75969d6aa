"""What a review lists, in which order, and that it agrees with the routes that it points to."""

import pytest

from app.errors import InvalidInputError
from app.planning import requests as planning
from app.planning.review import outages, upgrades
from tests.support.clusters import Shape, make_cluster
from tests.support.objects import answer, budget, node, pod, warnings
from tests.support.reviews import NODES, found, review, running
from tests.support.workloads import resource

TYPE = "node.kubernetes.io/instance-type"
FAULTY = (*running("lone", "a1"), *running("web", "a1 a1"), budget("web", maxUnavailable=0))


def codes(findings):
    return [each["code"] for each in findings]


def test_the_worst_comes_first():
    assert codes(review(*FAULTY)["findings"]) == ["blocks_drain", "one_node", "single_replica"]


def test_known_findings_are_left_out_unless_they_have_got_worse():
    known = review(*FAULTY)["baseline"] | {"blocks_drain/shop/Deployment/web": "low", "gone": "high"}
    reply = review(*FAULTY, known=known)
    assert codes(reply["findings"]) == ["blocks_drain"]
    assert (reply["summary"]["known"], reply["summary"]["resolved"]) == (2, ["gone"])
    assert review(*FAULTY, known=reply["baseline"])["findings"] == []


def test_a_workload_accepts_a_finding_and_those_that_it_implies():
    annotated = {"annotations": {"podplan/accept": "lost_with_node"}}
    reply = review(
        *running("web", "a1", accept="single_replica, one_zon"),
        pod("debug", "a1", kind=None, metadata=annotated),
    )
    assert (reply["findings"], reply["summary"]["accepted"]) == ([], 2)
    assert "one_zone" in warnings(reply)["unknown_finding"]


def test_one_workload_gets_the_findings_that_it_has_in_the_whole_review():
    assert review(*FAULTY, workload="shop/web")["findings"] == list(found(review(*FAULTY), "web").values())
    with pytest.raises(InvalidInputError, match="shop/web"):
        review(*FAULTY, workload="shop/wep")


def test_what_openshift_does_by_design_is_only_counted():
    own = {"metadata": {"namespace": "openshift-etcd"}}
    reply = review(pod("operator-1", "a1", **own), pod("guard", "a1", kind=None, **own))
    assert (reply["findings"], reply["leftOut"][0]["code"]) == ([], "platform")


def test_a_pool_is_idle_by_its_fullest_resource():
    nodes = [node(name, labels={TYPE: "m", "karpenter.sh/nodepool": name[0]}) for name in ("x1", "x2", "y1")]
    reply = review(*running("web", "x1 x2", "1", "10Gi"), nodes=nodes, nodePrices={"m": "1"})
    pools = [
        (each["name"], each["monthlyCost"], each["idleShare"], each["monthlyIdleCost"])
        for each in reply["pools"]
    ]
    assert pools == [("x", "1460.00", 75.0, "1095.00"), ("y", "730.00", 100.0, "730.00")]
    assert [reply["summary"][f"monthly{each}"]["amount"] for each in ("Cost", "IdleCost", "Saving")] == [
        "2190.00",
        "1825.00",
        "730.00",
    ]


def test_each_step_of_the_saving_is_what_its_request_saves():
    items = [*(node(name, labels={TYPE: "m"}) for name in "xyz"), *running("a", "x"), *running("b", "y")]
    steps = review(nodes=items, nodePrices={"m": "1"})["savings"]
    assert [(each["options"], each["gain"]) for each in steps] == [
        ({}, "730.00"),
        ({"surge": True}, "730.00"),
    ]
    for each in steps:
        plan = answer(planning.consolidation_plan, {"snapshot": items, **each["request"]["options"]})
        assert plan["summary"]["monthlySaving"]["amount"] == each["monthlySaving"]


def test_a_savings_request_lifts_the_operators_exclusions_as_the_review_did():
    spec = {"profileCustomizations": {"namespaces": {"excluded": ["shop"]}}}
    operator = resource("KubeDescheduler", "cluster", spec=spec)
    (step, *_) = review(*running("web", "a1 a2 b1 b2"), operator, excludedNamespaces=[])["savings"]
    assert step["request"]["options"] == {"excludedNamespaces": []}


def test_a_node_without_a_price_leaves_the_amounts_out():
    reply = review(*FAULTY, nodes=[*NODES, node("c1", labels={TYPE: "m"})], nodePrices={"m": "1"})
    assert (reply["summary"]["monthlyCost"], reply["summary"]["monthlySaving"]) == (None, None)
    assert "unpriced_nodes" in warnings(reply)


def test_bounded_work_is_reported_and_loses_no_finding_about_a_whole_workload(monkeypatch):
    whole = review(*FAULTY)
    monkeypatch.setattr(outages, "MOST_LOST_PODS", 0)
    monkeypatch.setattr(upgrades, "MOST_DRAINED_PODS", 0)
    bounded = review(*FAULTY)
    assert bounded["findings"] == whole["findings"]
    assert {each["code"]: each["count"] for each in bounded["leftOut"]} == {
        "zone_losses": 1,
        "unknown_recovery": 2,
        "node_losses": 3,
        "drains": 1,
        "usage": 2,
    }


@pytest.mark.parametrize("seed", range(3))
def test_each_request_shows_what_its_finding_says(seed):
    items = make_cluster(seed, Shape(6, 90, pdbs=True))
    reply, details = review(nodes=items), {}
    for each in reply["findings"]:
        if each["code"] not in ("lost_with_node", "lost_with_zone", "one_node", "one_zone", "blocks_drain"):
            continue
        if (command := each["request"]["command"]) not in details:
            details[command] = answer(planning.what_if, {"snapshot": items, **each["request"]["options"]})
        detail = details[command]
        if each["code"] == "blocks_drain":
            assert each["evidence"]["pod"] in {
                f"{row['namespace']}/{row['name']}" for row in detail["blocked"]
            }
        else:
            (row,) = (row for row in detail["workloads"] if row["name"] == each["name"])
            assert row["impact"] == "down"
            assert row.get("staysDown") or not each["code"].startswith("lost")
    assert details
