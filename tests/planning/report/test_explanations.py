from tests.support.clusters import Shape, make_cluster
from tests.support.objects import EVICT, MAINTENANCE, blocked, key, node, plan, pod, spread


def test_each_node_has_its_class_and_the_measure_that_decided_it():
    items = [node("a"), node("b"), node("c"), node("d", ready=False), node("e", unschedulable=True)]
    items += [pod("x-0", "a", "1", "10Gi"), pod("y-0", "b", "4"), pod("z-0", "b", "2")]
    rows = plan(items, "LongLifecycle")["nodes"]
    assert [(row["class"], row["reason"]) for row in rows] == [
        ("balanced", "Not underused: memory is at 25%, and has to be below 20%"),
        ("overused", "Overused: CPU is at 60%, above 50%"),
        ("underused", "Underused: every measure is low; CPU is at 0%, against 20%"),
        ("excluded", "Takes no part: it is not Ready"),
        ("balanced", "Not underused: it is cordoned, so it can take no pods"),
    ]
    assert [(row["before"]["cpu"], row["after"]["cpu"]) for row in rows[1:3]] == [(60, 20), (0, 40)]


def test_a_class_says_when_it_rests_on_earlier_evictions():
    items = [node("a", taints=[MAINTENANCE]), node("b"), pod("x-0", "a", "6")]
    row = plan(items, "AffinityAndTaints", "LongLifecycle")["nodes"][0]
    assert (row["before"]["cpu"], row["class"]) == (60, "underused")
    assert row["reason"].endswith("(after the evictions of earlier strategies)")


def test_a_strategy_that_evicts_nothing_says_why():
    items = [
        node("a", taints=[MAINTENANCE]),
        node("b"),
        pod("x-0", "a", "3", kind=None),
        pod("y-0", "b", "4"),
    ]
    reasons = {
        row["strategy"]: row["reason"]
        for row in plan(items, "AffinityAndTaints", "LifecycleAndUtilization")["strategies"]
    }
    assert reasons["RemovePodsViolatingNodeTaints"] == "Every pod that it wanted is blocked: 1 no_controller"
    assert reasons["PodLifeTime"] == "No pod is older than 24h; the oldest is 1h"
    assert reasons["LowNodeUtilization"].startswith(
        "No node is underused. The nearest is a. Not underused: CPU is at 30%"
    )


def test_protected_pods_that_are_duplicates_or_skewed_are_reported():
    items = [node("a"), node("b")]
    for app, rules in (("twin", []), ("skewed", [spread("skewed", "kubernetes.io/hostname")])):
        items += [
            pod(f"{app}-{n}", "a", volumes=[{"emptyDir": {}}], topologySpreadConstraints=rules)
            for n in range(2)
        ]
    assert blocked(plan(items, "TopologyAndDuplicates")) == {
        "skewed-0": "local_storage",
        "twin-0": "local_storage",
    }


def test_explain_gives_the_verdict_of_every_protection_and_strategy():
    waived = pod("web-0", "a", volumes=[{"emptyDir": {}}], metadata={"annotations": {EVICT: "true"}})
    found = plan([node("a", taints=[MAINTENANCE]), node("b"), waived], explain="shop/web-0")["explanation"]
    assert (found["verdict"], found["reason"]) == (
        "evicted",
        "Does not tolerate the taint maintenance=soon:NoSchedule",
    )
    assert [(each["verdict"], each["reason"]) for each in found["strategies"]] == [
        ("not_wanted", "It has no required pod anti-affinity"),
        ("evicted", found["reason"]),
        ("not_wanted", "RemovePodsViolatingNodeTaints has already evicted it"),
    ]
    protections = {each["code"]: each for each in found["protections"]}
    assert not any(each["applies"] for each in protections.values())
    assert "the evict annotation lifts this" in protections["local_storage"]["reason"]
    assert protections["pdb"]["reason"] == "No budget covers it"


def test_every_pod_can_be_explained_and_asking_changes_nothing():
    items = make_cluster(3, Shape(6, 50, drift=0.3, rules=0.4, max_replicas=8, pdbs=True))
    for last, safe in (("LifecycleAndUtilization", False), ("CompactAndScale", True)):
        profiles = ("AffinityAndTaints", "SoftTopologyAndDuplicates", last)
        reply = plan(items, *profiles, safe=safe)
        verdicts = {key(e): "evicted" for e in reply["evictions"]} | {
            key(e): "blocked" for e in reply["blocked"]
        }
        for name in (key(item["metadata"]) for item in items if item["kind"] == "Pod"):
            asked = plan(items, *profiles, safe=safe, explain=name)
            found = asked.pop("explanation")
            assert asked == reply
            assert found["verdict"] == verdicts.get(name, "not_wanted")
            assert all(each["reason"] for each in found["strategies"] + found["protections"])
