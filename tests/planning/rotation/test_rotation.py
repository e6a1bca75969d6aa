import random

import pytest

from app.errors import InvalidInputError
from app.planning.requests import what_if
from tests.support.clusters import HOST, ZONE
from tests.support.fleets import TYPE, make_fleet
from tests.support.objects import answer, blocked, budget, node, pod, required, spread, term, warnings
from tests.support.rotation import old, rotate, skipped, strands_no_pod, surpluses
from tests.support.workloads import owner, resource

IN_PLACE = {"maxSurge": 0, "maxUnavailable": 1}
SMALL = {"name": "small", "allocatable": {"cpu": "5", "memory": "20Gi"}, "price": "1"}


def pool(cpu="8", each=1, **spec):
    """Return a node in each of three zones, with replicas of web on each."""
    pods = [pod(f"web-{name}{number}", name, cpu, **spec) for name in "abc" for number in range(each)]
    return [*(old(name, zone=name) for name in "abc"), *pods]


def moves(reply):
    return [(each["wave"], each["node"], each["forecast"]["node"]) for each in reply["evictions"]]


def on_disk(name, on, key, value):
    affinity = {
        "nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]
    }
    return [
        pod(name, on, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}]),
        resource("PersistentVolumeClaim", name, spec={"volumeName": name}, status={"phase": "Bound"}),
        resource("PersistentVolume", name, "", spec={"nodeAffinity": {"required": affinity}}),
    ]


def test_each_new_node_comes_before_the_pods_of_a_full_node_go():
    reply = rotate(pool())
    summary = reply["summary"]
    assert moves(reply) == [(1, "a", "a-new-1"), (2, "b", "b-new-2"), (3, "c", "c-new-3")]
    assert [(each["like"], each["zone"], each["beforeWave"]) for each in summary["addNodes"]] == [
        ("a", "a", 1),
        ("b", "b", 2),
        ("c", "c", 3),
    ]
    assert [(each["node"], each["afterWave"]) for each in summary["removeNodes"]] == [
        ("a", 1),
        ("b", 2),
        ("c", 3),
    ]
    assert (summary["leastSurge"], summary["assurance"]["level"]) == (1, "proved")


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"affinity": required("podAntiAffinity", term("web"))},
        {"affinity": required("podAntiAffinity", term("web", ZONE))},
        {"topologySpreadConstraints": [spread("web", ZONE)]},
        {"topologySpreadConstraints": [spread("web", HOST)]},
    ],
)
@pytest.mark.parametrize("surge", [1, 2, 50])
def test_each_pod_moves_once(spec, surge):
    summary = rotate([*pool("1", **spec), budget("web", maxUnavailable=1)], maxSurge=surge)["summary"]
    assert (summary["evictions"], summary["waves"], summary["nodesFreed"]) == (3, 3, ["a", "b", "c"])


def test_a_node_waits_until_the_zone_that_its_pod_needs_has_a_new_one():
    rule = {"topologySpreadConstraints": [spread("web", ZONE)]}
    others = [pod(f"api-{number}", "b") for number in range(3)]
    items = [old("a", zone="a"), old("b", zone="b"), pod("web-0", "a", **rule), pod("web-1", "a", **rule)]
    summary = rotate([*items, *others])["summary"]
    assert ([each["node"] for each in summary["removeNodes"]], summary["movedTwice"]) == (["b", "a"], 0)


def test_empty_nodes_take_a_wave_each():
    reply = rotate(pool(kind="DaemonSet"))
    assert (reply["evictions"], list(surpluses(reply))) == ([], [1, 0] * 3)


def test_without_surge_only_the_first_nodes_pods_move_twice():
    reply = rotate(pool("3"), **IN_PLACE)
    summary = reply["summary"]
    assert (summary["evictions"], summary["movedTwice"], len(summary["addNodes"])) == (4, 1, 3)
    assert set(surpluses(reply)) == {-1, 0}
    assert all(strands_no_pod(pool("3"), reply, random.Random(seed)) for seed in range(8))


def test_without_surge_room_outside_the_pool_spares_second_moves():
    summary = rotate([*pool(), node("other")], **IN_PLACE)["summary"]
    assert (summary["evictions"], summary["nodesSkipped"], summary["leastSurge"]) == (3, [], 0)


def test_a_replacement_whose_opt_out_starts_afresh_is_not_moved_again():
    items = pool("3", hours=5, metadata={"annotations": {"karpenter.sh/do-not-disrupt": "1h"}})
    assert rotate(items)["summary"]["nodesSkipped"] == []
    assert rotate(items, **IN_PLACE)["summary"]["movedTwice"] == 0


def test_a_full_pool_needs_a_surge():
    reply = rotate(pool(), **IN_PLACE)
    assert skipped(reply) == [(name, "would_pend") for name in "abc"]
    assert (reply["summary"]["cordon"], reply["summary"]["leastSurge"]) == ([], 1)
    assert "2 Insufficient cpu" in reply["skipped"][0]["reason"]
    assert {each["remedy"] for each in reply["skipped"]} == {"Set maxSurge to 1"}
    assert "3 more nodes" in warnings(reply)["needs_surge"]


def test_a_zonal_disk_needs_the_new_node_of_its_zone_first():
    items = [*pool("1"), *(each for name in "abc" for each in on_disk(f"db-{name}", name, ZONE, name))]
    reply = rotate(items, maxUnavailable=1)
    landings = {each["name"]: each["forecast"]["node"][0] for each in reply["evictions"]}
    assert [landings[f"db-{name}"] for name in "abc"] == ["a", "b", "c"]
    assert rotate(items, **IN_PLACE)["summary"]["nodesFreed"] == []


def test_a_pod_without_a_controller_is_no_last_replica_since_downtime_would_not_free_it():
    assert skipped(rotate([*pool("1"), pod("debug", "a", kind=None)])) == [("a", "no_controller")]


def test_all_that_keeps_a_node_is_listed_and_it_is_left_alone():
    items = [
        *pool("1"),
        old("control", labels={"node-role.kubernetes.io/control-plane": ""}),
        pod("debug", "a", kind=None),
        pod("solo-0", "a"),
        *(pod(f"pinned-{name}", name, nodeSelector={HOST: name}) for name in ("a", "control")),
        *on_disk("db-0", "b", HOST, "b")[1:],
    ]
    reply = rotate(items)
    assert set(skipped(reply)) == {
        ("a", "no_controller"),
        ("a", "last_replica"),
        ("a", "would_pend"),
        ("b", "local_volume"),
        ("control", "control_plane"),
    }
    assert blocked(reply) == {"debug": "no_controller", "solo-0": "last_replica", "pinned-a": "would_pend"}
    summary = reply["summary"]
    assert (
        [each["like"] for each in summary["addNodes"]]
        == [each["node"] for each in summary["cordon"]]
        == ["c"]
    )


def test_a_single_replica_moves_by_a_surge():
    solo = pod("solo-0", "a", "8")
    parent = {"ownerReferences": [{"kind": "Deployment", "name": "solo", "controller": True}]}
    items = [
        old("a"),
        solo,
        owner(solo, metadata=parent),
        resource("Deployment", "solo", spec={"replicas": 1}),
    ]
    assert [each["option"] for each in rotate(items)["skipped"]] == ["surge"]
    [eviction] = rotate(items, surge=True)["evictions"]
    assert (eviction["surge"], eviction["downtime"]) == (True, False)


def test_a_pending_pod_does_not_keep_a_node_that_is_replaced():
    waiting = [pod(f"job-{number}", "", "9", status={"phase": "Pending"}) for number in range(3)]
    items = [old("a"), node("other", 4), pod("web-0", "a", "2"), pod("web-1", "other"), *waiting]
    assert rotate(items)["summary"]["nodesFreed"] == ["a"]


def test_a_smaller_type_skips_the_node_whose_pod_it_cannot_hold():
    items = [old(name, labels={TYPE: "large"}) for name in "abc"]
    items += [pod("web-0", "a", "2"), pod("web-1", "b", "2"), pod("web-2", "c", "6")]
    reply = rotate(items, nodeType=SMALL, nodePrices={"large": "2"})
    assert skipped(reply) == [("c", "would_pend")]
    assert [each["type"] for each in reply["summary"]["addNodes"]] == ["small"] * 2
    assert reply["summary"]["monthlySaving"]["amount"] == "1460.00"


def test_the_pool_grows_onto_a_smaller_type_as_far_as_the_surge_allows():
    assert rotate(pool("4", 2), nodeType=SMALL)["summary"]["leastSurge"] == 4
    reply = rotate(pool("4", 2), nodeType=SMALL, maxSurge=4)
    assert (len(reply["summary"]["addNodes"]), reply["skipped"], max(surpluses(reply))) == (6, [], 4)


def test_a_type_has_to_hold_the_nodes_own_pods():
    assert skipped(rotate([old("a"), pod("agent-0", "a", "6", kind="DaemonSet")], nodeType=SMALL)) == [
        ("a", "no_room")
    ]


def test_a_type_without_a_price_is_named():
    items = [old("a", labels={TYPE: "large"}), pod("agent-0", "a", kind="DaemonSet")]
    kind = {"name": "small", "allocatable": SMALL["allocatable"]}
    assert "small" in warnings(rotate(items, nodeType=kind, nodePrices={"large": "2"}))["unpriced_nodes"]


def test_a_workload_that_ends_on_one_node_is_named():
    items = [old("a"), old("b"), pod("web-0", "a"), pod("web-1", "b")]
    assert "shop/web" in warnings(rotate(items, **IN_PLACE))["spread_narrowed"]
    assert "spread_narrowed" not in warnings(rotate(items))


def test_a_rotation_moves_what_a_safe_drain_moves_even_if_that_narrows_a_spread():
    """keepSpread keeps a node only where podplan chooses the nodes. Here the caller has."""
    in_b = {
        "weight": 100,
        "preference": {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["b"]}]},
    }
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [in_b]}}
    items = [
        old("a", zone="a"),
        node("b", zone="b"),
        *(pod(f"web-{on}", on, affinity=affinity) for on in "ab"),
    ]
    rotated, drained = rotate(items), answer(what_if, {"snapshot": items, "drain": ["a"], "safe": True})
    assert moves(rotated) == moves(drained) == [(1, "a", "b")]
    assert "shop/web" in warnings(rotated)["spread_narrowed"]


def test_a_pod_that_tolerates_the_cordon_keeps_its_node():
    reply = rotate(pool("1", tolerations=[{"operator": "Exists"}]))
    assert {each["cause"] for each in reply["skipped"]} == {"ignores_cordon"}


@pytest.mark.parametrize("taint", ["node.cilium.io/agent-not-ready", "NodeWithImpairedVolumes"])
def test_a_new_node_lacks_the_old_ones_passing_taints(taint):
    items = [old("a", taints=[{"key": taint, "effect": "NoSchedule"}]), pod("web-0", "a"), pod("web-1", "a")]
    assert rotate(items)["summary"]["nodesFreed"] == ["a"]


def test_a_few_nodes_at_risk_from_ties_do_not_undo_the_surge():
    fleet = make_fleet("web", 1, 50, 0.85)
    summary = rotate(fleet["snapshot"], nodeSelector=HOST, maxSurge=5, allowDowntime=True)["summary"]
    assert 2 * len({each["afterWave"] for each in summary["removeNodes"]}) < len(summary["nodesFreed"]) == 46


def test_a_type_is_used_only_where_it_is_offered():
    assert skipped(rotate(pool("1"), nodeType=SMALL | {"zones": ["a", "b"]})) == [("c", "not_selected")]


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"maxSurge": 0}, "maxSurge"),
        ({"maxUnavailable": -1}, "maxUnavailable"),
        ({"nodeSelector": "pool=odl"}, "nodeSelector"),
        ({"nodeType": {"name": "small"}}, "nodeType.allocatable"),
    ],
)
def test_a_bad_option_is_named(options, field):
    with pytest.raises(InvalidInputError) as raised:
        rotate(pool(), **options)
    assert [fault.path for fault in raised.value.faults] == [field]


@pytest.mark.parametrize("seed", range(12))
def test_any_rotation_keeps_its_limits_and_strands_no_pod(seed):
    rng = random.Random(seed)
    surge, unavailable = [(1, 0), (0, 1), (3, 0), (1, 1), (0, 2), (2, 1)][seed % 6]
    items = make_fleet("web", seed, rng.randint(4, 7), rng.choice([0.6, 0.8]) if surge else 0.45)["snapshot"]
    reply = rotate(items, nodeSelector=HOST, maxSurge=surge, maxUnavailable=unavailable, allowDowntime=True)
    summary = reply["summary"]
    replaced = summary["nodesFreed"]
    assert replaced or summary["leastSurge"] > surge
    assert len(replaced) + len(summary["nodesSkipped"]) == summary["nodes"]
    assert all(-unavailable <= each <= surge for each in surpluses(reply))
    assert sorted(each["like"] for each in summary.get("addNodes", [])) == replaced
    assert sorted(each["node"] for each in summary["cordon"]) == replaced
    assert {each["node"] for each in reply["evictions"]} <= set(replaced)
    assert all(strands_no_pod(items, reply, rng) for _ in range(5))
