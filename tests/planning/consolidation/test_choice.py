"""Which nodes a plan removes, under each option."""

import random
from collections import Counter
from decimal import Decimal

import msgspec
import pytest

from app.errors import InvalidInputError
from app.planning import requests as planning
from app.planning.consolidation import search
from app.planning.consolidation.reply import ConsolidationPlan
from app.planning.report.prices import UnitRates
from tests.support.clusters import ZONE
from tests.support.consolidation import consolidate, consolidate_fleet, freed, priced, stays
from tests.support.fleets import TYPE, make_fleet
from tests.support.objects import (
    answer,
    budget,
    carried_out,
    evicted,
    node,
    plan,
    pod,
    required,
    term,
    warnings,
    what_if,
)


def test_one_dear_node_is_worth_more_than_two_cheap_ones():
    nodes = [priced("dear", 5, 20), priced("cheap-a", 1), priced("cheap-b", 1)]
    pods = [
        pod("big-0", "dear", "4"),
        pod("big-1", "dear", "4"),
        pod("a", "cheap-a", "3"),
        pod("b", "cheap-b", "1"),
    ]
    reply = consolidate(nodes + pods)
    summary = reply["summary"]
    assert freed(reply) == ["dear"]
    assert summary["cordon"] == [{"node": "dear", "beforeWave": 1}]
    assert summary["monthlySaving"] == summary["monthlySavingBound"]
    assert (summary["monthlySaving"]["amount"], summary["shareOfBound"], summary["safe"]) == (
        "3650.00",
        100,
        True,
    )
    msgspec.convert(reply, ConsolidationPlan)


def test_among_equal_savings_the_fewest_pods_are_evicted():
    many = [pod(f"small{number}", "a", "200m") for number in range(4)]
    reply = consolidate([priced("a", 1), priced("b", 1), *many, pod("large", "b", "6")])
    assert (freed(reply), evicted(reply)) == (["b"], ["large"])


def test_a_node_that_is_already_empty_counts_and_is_shown():
    agents = [pod(f"agent-{name}", name, kind="DaemonSet") for name in "abc"]
    done = pod("job-0", "c", status={"phase": "Succeeded"})
    reply = consolidate(
        [*(priced(name, 1) for name in "abc"), *agents, done, pod("x", "a", kind=None), pod("y", "b")]
    )
    assert (freed(reply), reply["summary"]["nodesAlreadyEmpty"], evicted(reply)) == (["b", "c"], ["c"], ["y"])
    assert reply["summary"]["monthlySaving"]["amount"] == "1460.00"


def test_a_cheap_empty_node_stays_to_take_the_pods_of_a_dear_one():
    assert freed(consolidate([priced("cheap", 1), priced("dear", 2), pod("web", "dear", "5")])) == ["dear"]


def test_no_pod_is_evicted_from_a_node_that_costs_nothing():
    reply = consolidate([priced("a", 0), priced("b", 1), pod("web", "a"), pod("debug", "b", kind=None)])
    assert (evicted(reply), stays(reply)["a"]["code"]) == ([], "no_gain")


@pytest.mark.parametrize(("options", "count"), [({}, 0), ({"maxFill": 94}, 0), ({"maxFill": 95}, 1)])
def test_max_fill_is_inclusive_and_90_by_default(options, count):
    items = [priced("a", 1), priced("b", 1), pod("x", "a", "5"), pod("y", "b", "4500m")]
    assert len(freed(consolidate(items, **options))) == count


def test_max_fill_holds_on_the_node_that_the_scheduler_prefers():
    near_full = {"weight": 100, "preference": {"matchExpressions": [{"key": "fast", "operator": "Exists"}]}}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [near_full]}}
    nodes = [priced("a", 1), priced("b", 1, labels={"fast": "yes"}), priced("c", 1)]
    pods = [
        pod("web", "a", "1", affinity=affinity),
        pod("x", "b", "8500m", kind=None),
        pod("y", "c", kind=None),
    ]
    reply = consolidate(nodes + pods)
    assert (freed(reply), stays(reply)["a"]["code"]) == ([], "max_fill")


def test_only_selected_nodes_are_removed_but_any_takes_pods():
    nodes = [priced("a", 1, labels={"pool": "batch"}), priced("b", 9), priced("c", 9)]
    reply = consolidate([*nodes, pod("x", "a"), pod("y", "b")], nodeSelector="pool=batch")
    assert freed(reply) == ["a"]
    assert {why["code"] for why in stays(reply).values()} == {"not_selected"}
    assert "no_node_selected" in warnings(consolidate(nodes, nodeSelector="pool=btach"))


@pytest.mark.parametrize(
    ("most", "names"), [(0, []), (1, ["b"]), (2, ["b", "c"]), (3, ["a"]), (4, ["a", "b"])]
)
def test_max_evictions_gives_the_best_plan_within_it(most, names):
    nodes = [priced("a", 6), priced("b", 3), priced("c", 2), priced("d", 1)]
    pods = [*(pod(f"web-{n}", "a") for n in range(3)), pod("x", "b"), pod("y", "c"), pod("z", "d", kind=None)]
    reply = consolidate(nodes + pods, maxEvictions=most)
    assert (freed(reply), reply["summary"]["shareOfBound"]) == (names, 100)


def six_nodes_in_three_zones(cpu):
    nodes = [priced(f"n{number}", 1, zone="abc"[number % 3]) for number in range(6)]
    return nodes + [pod(f"app{number}", f"n{number}", cpu) for number in range(6)]


@pytest.mark.parametrize(("survive", "cpu", "left"), [(None, "3", 2), ("node", "3", 3), ("zone", "1", 2)])
def test_survive_keeps_room_for_a_loss(survive, cpu, left):
    reply = consolidate(six_nodes_in_three_zones(cpu), **({"survive": survive} if survive else {}))
    assert len({row["zone"] for row in reply["nodes"] if "staysBecause" in row}) >= (
        2 if survive == "zone" else 1
    )
    assert len(stays(reply)) == left


def test_survive_asks_for_no_more_than_holds_today():
    """Losing the one node of the pool strands its pod today too."""
    pool = {"pool": "db"}
    items = [*six_nodes_in_three_zones("1"), priced("db", 1, labels=pool), pod("db", "db", nodeSelector=pool)]
    assert len(freed(consolidate(items, survive="node"))) == 5


def test_survive_counts_anti_affinity_and_not_only_room():
    apart = required("podAntiAffinity", term("web"))
    items = [
        *(priced(name, 1) for name in "abcd"),
        pod("web-0", "a", affinity=apart),
        pod("web-1", "b", affinity=apart),
    ]
    assert [len(freed(consolidate(items, **options))) for options in ({}, {"survive": "node"})] == [2, 1]


def test_no_loss_of_a_zone_strands_more_pods_in_a_what_if():
    def stranded(items, zone):
        return what_if(items, fail=[f"{ZONE}={zone}"])["summary"]["outcomes"].get("pending", 0)

    fleet = make_fleet("web", 2, 9, 0.3)
    reply = consolidate_fleet(fleet, survive="zone")
    after = [
        item
        for item in carried_out(fleet["snapshot"], reply)
        if item["spec"].get("nodeName", item["metadata"]["name"]) not in freed(reply)
    ]
    zones = {row["zone"] for row in reply["nodes"] if "staysBecause" in row}
    assert reply["evictions"]
    assert all(stranded(after, zone) <= stranded(fleet["snapshot"], zone) for zone in zones)


def test_a_pod_that_follows_another_today_is_not_counted_as_stranded_already():
    """Without b, a's two pods fit only as far as the one that leads."""
    follower = pod("app-0", "a", "4", affinity=required("podAffinity", term("cache")))
    items = [priced("a", 0), priced("b", 2), priced("c", 0, 5), follower, pod("cache-0", "a", "4")]
    assert what_if(items, fail=["a"])["summary"]["outcomes"] == {"moves": 2}
    assert "b" not in freed(consolidate(items, survive="node", nodeSelector=f"{TYPE}=2"))


def test_survive_zone_warns_when_there_is_one_zone():
    assert "one_zone" in warnings(consolidate([priced("a", 1), priced("b", 1)], survive="zone"))


def test_system_pods_move_with_replicas_and_a_budget_or_when_asked():
    system = {"namespace": "openshift-ingress"}
    routers = [
        pod(f"router-{name}", name, metadata=system, priorityClassName="system-cluster-critical")
        for name in "ab"
    ]
    items = [priced("a", 2), priced("b", 1), priced("c", 3), *routers, pod("operator", "c", metadata=system)]
    assert freed(consolidate(items)) == []
    assert freed(consolidate(items, moveSystemPods=True, allowDowntime=False)) == ["a", "b"]
    assert freed(consolidate(items, moveSystemPods=True)) == ["a", "c"]
    for least, nodes in ((1, ["a", "b"]), (2, [])):
        held = budget("router", minAvailable=least)
        held["metadata"] |= system
        assert freed(consolidate([*items, held])) == nodes


def test_a_wave_takes_no_more_than_a_budget_allows():
    web = [pod(f"web-{number}", "a") for number in range(8)]
    items = [priced("a", 1), priced("b", 1), *web, pod("debug", "b", kind=None)]
    assert consolidate(items)["summary"]["waves"] == 4
    waves = Counter(
        each["wave"] for each in consolidate([*items, budget("web", maxUnavailable=1)])["evictions"]
    )
    assert waves == dict.fromkeys(range(1, 9), 1)


def test_without_prices_the_most_nodes_are_freed():
    reply = consolidate([node("a"), node("b"), node("c"), pod("x", "a"), pod("y", "b")])
    assert (len(freed(reply)), reply["summary"]["monthlySavingBound"]) == (2, None)
    assert "unpriced_nodes" in warnings(reply)


def test_the_bound_is_exact_money_at_the_catalogs_rates():
    rates = UnitRates("JPY", 0, Decimal("3.3333333333333333333"), Decimal("0.7"), Decimal(0))
    reply = answer(planning.consolidation_plan, [node("a"), node("b"), pod("x", "a")], rates=rates)
    expected = {"amount": "44773", "currency": "JPY", "source": "catalog"}
    assert reply["summary"]["monthlySaving"] == reply["summary"]["monthlySavingBound"] == expected


def test_the_same_cluster_gives_the_same_reply_in_any_order():
    fleet = make_fleet("gpu", 1, 15, 0.5)
    first = consolidate_fleet(fleet)
    random.Random(1).shuffle(fleet["snapshot"])
    assert first["evictions"] and consolidate_fleet(fleet) == first


@pytest.mark.parametrize(
    ("option", "value"),
    [("maxFill", 0), ("maxFill", 101), ("maxFill", 0.9), ("survive", "rack"), ("maxEvictions", -1),
     ("nodeSelector", "pool in"), ("nodeSelector", {"pool": "a"}), ("minNodes", {"pool in": 1}),
     ("minNodes", {"a=b": -1}), ("nodeTypes", [{"name": "m", "price": "1"}]),
     ("nodeTypes", [{"name": "m", "allocatable": {"cpu": 2, "memory": "8Gi"}}]),
     ("nodeTypes", [{"name": "m", "allocatable": {"cpu": 2, "memory": "8Gi"}, "price": "0"}]),
     ("nodeTypes", [{"name": "m", "allocatable": {"cpu": 2, "memory": 8}, "price": "1"}])],
)  # fmt: skip
def test_a_bad_option_is_named(option, value):
    with pytest.raises(InvalidInputError, match=option):
        consolidate([priced("a", 1)], **{option: value})


def test_a_compaction_that_frees_nothing_points_here():
    def compact(cpu):
        return plan(
            [node("a"), node("b"), pod("x", "a", cpu), pod("y", "b", "4")], "CompactAndScale", safe=True
        )

    assert "consolidation-plan" in warnings(compact("4"))["try_consolidation"]
    assert "try_consolidation" not in warnings(compact("1"))


def test_min_nodes_keeps_so_many_that_match():
    web = [priced(f"w{n}", n + 1, labels={"pool": "web"}) for n in range(4)]
    items = [priced("base", 1), pod("debug", "base", kind=None), *web]
    reply = consolidate(items, minNodes={"pool=web": 3})
    assert (freed(reply), stays(reply)["w0"]["code"]) == (["w3"], "min_nodes")
    assert [each["options"] for each in reply["remedies"]] == [{"minNodes": None}]
    assert freed(consolidate(items, minNodes={"pool=web": 9})) == []
    assert "no_node_selected" in warnings(consolidate(items, minNodes={"pool=wbe": 3}))


def test_the_bound_knows_that_a_workload_keeps_two_zones():
    nodes = [priced("a1", 1, zone="a"), priced("a2", 2, zone="a"), priced("b1", 9, zone="b")]
    reply = consolidate([*nodes, pod("web-0", "a2"), pod("web-1", "b1")], keepSpread=True)
    assert (freed(reply), reply["summary"]["shareOfBound"]) == (["a2"], 100)
    assert [each["options"] for each in reply["remedies"]] == [{"keepSpread": False}]


def test_some_nodes_take_no_pods_so_that_the_large_pods_of_a_lost_node_find_room(monkeypatch):
    monkeypatch.setattr(search, "_PROVABLE_NODES", 0)
    monkeypatch.setattr(search, "_MOST_PLACEMENTS", 500)
    reply = consolidate_fleet(make_fleet("web", 1, 20, 0.5), survive="node")
    standby = {each["node"] for each in reply["summary"]["cordon"] if each.get("uncordonAfterWave")}
    assert standby and freed(reply) and not standby & set(freed(reply))
    assert not standby & {each["forecast"]["node"] for each in reply["evictions"]}
