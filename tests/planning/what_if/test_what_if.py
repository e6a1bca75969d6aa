import pytest

from app.errors import InvalidInputError
from tests.support.objects import blocked, budget, evicted, node, pod, warnings, what_if


def forecasts(reply):
    return [(each["forecast"]["outcome"], each["forecast"]["node"]) for each in reply["evictions"]]


def test_a_drain_cordons_its_nodes_and_replacements_use_up_room():
    pods = [pod("web-0", "a", "4"), pod("web-1", "a", "4"), pod("agent-0", "a", kind="DaemonSet")]
    reply = what_if([node("a"), node("b", 6), *pods], drain=["a"])
    assert forecasts(reply) == [("moves", "b"), ("pending", None)]
    assert reply["evictions"][1]["forecast"]["reason"] == (
        "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) were unschedulable."
    )
    assert blocked(reply) == {"agent-0": "daemonset"}
    assert reply["summary"]["nodesFreed"] == []


def test_a_drain_says_what_kubectl_would_ask_for():
    reply = what_if([node("a"), pod("debug", "a", kind=None, volumes=[{"emptyDir": {}}])], drain=["a"])
    assert "--force" in warnings(reply)["drain_needs_force"]
    assert "--delete-emptydir-data" in warnings(reply)["drain_loses_data"]


def test_only_budgets_block_a_chosen_pod():
    pods = [pod("dns-0", "a", metadata={"namespace": "kube-system"}), pod("web-0", "a"), pod("web-1", "a")]
    chosen = ["shop/web-1", "kube-system/dns-0", "shop/web-0"]
    reply = what_if([node("a"), *pods, budget("web", minAvailable=1)], evict=chosen)
    assert (evicted(reply), blocked(reply)) == (["web-1", "dns-0"], {"web-0": "pdb"})


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"kind": None}, ("gone", None)),
        ({"kind": "Job", "status": {"phase": "Succeeded"}}, ("gone", None)),
        ({"kind": "DaemonSet"}, ("returns", "a")),
        ({"kind": "DaemonSet", "nodeSelector": {"disk": "ssd"}}, ("gone", None)),
        ({"schedulerName": "volcano"}, ("unknown", None)),
        ({"resourceClaims": [{"name": "gpu"}]}, ("unknown", None)),
    ],
)
def test_a_pod_that_the_scheduler_does_not_place_is_told_apart(fields, expected):
    reply = what_if([node("a"), node("b"), pod("x-0", "a", **fields)], evict=["shop/x-0"])
    assert forecasts(reply) == [expected]
    assert reply["evictions"][0]["forecast"]["reason"]


def test_the_scoring_decides_between_the_empty_and_the_full_node():
    items = [node("a"), node("b"), pod("x-0", "a"), pod("busy-0", "b", "5", "20Gi")]
    assert forecasts(what_if(items, evict=["shop/x-0"])) == [("returns", "a")]
    assert forecasts(what_if(items, evict=["shop/x-0"], scoring="MostAllocated")) == [("moves", "b")]


def test_a_node_that_is_not_ready_takes_no_pod_even_before_it_is_tainted():
    assert forecasts(what_if([node("a"), node("b", ready=False), pod("x-0", "a")], drain=["a"])) == [
        ("pending", None)
    ]


def test_default_spreading_follows_a_service_or_an_owner_that_is_inferred():
    service = {
        "kind": "Service",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"selector": {"app": "web"}},
    }
    for kind, extra, expected in (("Job", [], "a"), ("Job", [service], "b"), ("ReplicaSet", [], "b")):
        pods = [pod("busy-0", "b", "1", "4Gi"), *(pod(f"web-{n}", "a", kind=kind) for n in range(2))]
        assert (
            forecasts(what_if([node("a"), node("b"), *pods, *extra], evict=["shop/web-0"]))[0][1] == expected
        )


def test_a_volume_that_is_not_in_the_snapshot_is_an_open_assumption():
    items = [
        node("a"),
        node("b"),
        pod("db-0", "a", volumes=[{"persistentVolumeClaim": {"claimName": "data"}}]),
    ]
    assert "kubectl get pvc,pv -A" in warnings(what_if(items, drain=["a"]))["no_volumes"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "evict: name pods"),
        ({"evict": ["shop/web-9"]}, r"evict\[0\]: .*did you mean shop/web-0"),
        ({"drain": ["worker-2"]}, r"drain\[0\]: .*did you mean worker-1"),
    ],
)
def test_an_unknown_name_is_refused(options, message):
    with pytest.raises(InvalidInputError, match=message):
        what_if([node("worker-1"), pod("web-0", "worker-1")], **options)
