import json
from collections import Counter

import pytest

from app.errors import InvalidInputError, TooLargeError
from tests.support.clusters import HOST
from tests.support.objects import node, pod, required, term, warnings, what_if
from tests.support.planning import claim, csi_node, mounts, pending, volume

TYPE = {"node.kubernetes.io/instance-type": "large"}
CLUSTER = [
    node("a", 8, labels=TYPE),
    node("b", 8),
    *(pod(f"agent-{on}", on, kind="DaemonSet") for on in "ab"),
]


def workload(replicas, cpu="4", kind="Deployment", **spec):
    containers = [{"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}} if cpu else {}}]
    template = {"metadata": {"labels": {"app": "new"}}, "spec": {"containers": containers, **spec}}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": "new", "namespace": "shop"},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": "new"}}, "template": template},
    }


def in_shop(kind, **spec):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "team", "namespace": "shop"}, "spec": spec}


def places(reply):
    return Counter(row["node"] for row in reply["placements"])


def test_added_pods_are_placed_until_the_room_runs_out():
    reply = what_if(CLUSTER, add=json.dumps(workload(3)))
    assert places(reply) == {"a": 1, "b": 1, None: 1}
    assert reply["placements"][2]["reason"] == "0/2 nodes are available: 2 Insufficient cpu."
    assert (reply["workloads"][0]["readyAfter"], reply["summary"]["findings"]) == (2, ["pending"])


def test_added_nodes_have_their_daemon_set_pods_and_a_price():
    reply = what_if(
        CLUSTER, add=workload(9), addNodes=[{"like": "a", "count": 2}], nodePrices={"large": "0.1"}
    )
    assert places(reply) == {"a": 1, "b": 1, "a-new-1": 1, "a-new-2": 1, None: 5}
    assert reply["summary"]["addedMonthlyCost"]["amount"] == "146.00"
    assert reply["summary"]["nodes"] == 2
    assert [row.get("change") for row in reply["nodes"]] == [None, "added", "added", None]


def test_a_copy_is_a_new_host_without_its_originals_cordon_but_with_its_attach_limit():
    taints = [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]
    old, copies = node("a", unschedulable=True, taints=taints), [{"like": "a", "count": 2}]
    apart = workload(3, "1", affinity=required("podAntiAffinity", term("new", HOST)))
    assert places(what_if([old], add=apart, addNodes=copies)) == {"a-new-1": 1, "a-new-2": 1, None: 1}
    disk = [csi_node("a", 0), claim("data"), volume("data"), pending("db-1", volumes=mounts("data"))]
    assert "2 node(s) exceed max volume" in what_if([old, *disk], addNodes=copies)["placements"][0]["reason"]


def test_pending_pods_come_before_added_ones():
    reply = what_if(
        [node("a", 4), pod("x-1", "a", 4), pending("old-1", 4)], add=workload(1), addNodes=[{"like": "a"}]
    )
    assert [(row["name"], row["node"]) for row in reply["placements"]] == [
        ("old-1", "a-new-1"),
        ("new-0", None),
    ]


def test_a_drain_can_move_pods_to_added_nodes():
    reply = what_if([node("a", 4), pod("x-1", "a", 4)], drain=["a"], addNodes=[{"like": "a"}], safe=True)
    assert reply["evictions"][0]["forecast"]["node"] == "a-new-1"


def test_a_daemon_set_gets_a_pod_on_each_node_that_it_selects():
    full = [node("c", 1, unschedulable=True), node("d", taints=[{"key": "gpu", "effect": "NoSchedule"}])]
    reply = what_if([*CLUSTER, *full], add=workload(None, "2", "DaemonSet"))
    assert {row["name"]: row["node"] for row in reply["placements"]} == {
        "new-a": "a",
        "new-b": "b",
        "new-c": None,
    }
    assert "1 Insufficient cpu, 3 node(s) didn't satisfy plugin(s)" in reply["placements"][2]["reason"]


def test_the_namespaces_defaults_and_quota_apply():
    defaults = in_shop("LimitRange", limits=[{"type": "Container", "defaultRequest": {"cpu": "5"}}])
    assert places(what_if([*CLUSTER, defaults], add=workload(3, None)))[None] == 1
    reply = what_if([*CLUSTER, in_shop("ResourceQuota", hard={"pods": "4"})], add=workload(3, "1"))
    assert places(reply)[None] == 1
    assert reply["placements"][2]["reason"] == "The ResourceQuota team would refuse it: pods would exceed 4"


def test_the_manifests_own_priority_class_lets_it_preempt():
    urgent = {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": "urgent"},
        "value": 9,
    }
    reply = what_if(
        [node("a", 4), pod("low-1", "a", 4)], add=[urgent, workload(1, priorityClassName="urgent")]
    )
    assert reply["placements"][0]["preempts"] == ["shop/low-1"]
    assert "shop/low-1" in warnings(reply)["preemption"]


def test_replicas_cannot_share_the_manifests_read_write_once_claim():
    reply = what_if(
        [*CLUSTER, claim("other")], add=[claim("data", volumeName=""), workload(2, volumes=mounts("data"))]
    )
    assert [row["reason"].split(":")[0] for row in reply["placements"]] == ["It fits", "Multi-Attach error"]
    assert "new_volumes" in warnings(reply)


def test_a_workload_that_already_runs_is_placed_again_with_a_warning():
    reply = what_if([*CLUSTER, pod("new-1", "a", kind="StatefulSet")], add=workload(1, kind="StatefulSet"))
    assert "already runs shop/new" in warnings(reply)["already_running"]


def test_what_cannot_be_read_is_said_to_be_left_out():
    custom = in_shop("HelmRelease", chart={}) | {"apiVersion": "helm.toolkit.fluxcd.io/v2"}
    reply = what_if(CLUSTER, add=[custom, workload(1)])
    assert "HelmRelease team" in warnings(reply)["not_added"]
    assert reply["summary"]["findings"] == ["unknown"]


@pytest.mark.parametrize(
    ("options", "error", "path"),
    [
        (
            {"add": workload(1, "lots")},
            InvalidInputError,
            "add.spec.template.spec.containers[0].resources.requests.cpu",
        ),
        ({"add": workload(1, tolerations="all")}, InvalidInputError, "add.spec.template.spec.tolerations"),
        ({"add": in_shop("Service")}, InvalidInputError, "add"),
        ({"add": workload(900_000)}, TooLargeError, "add"),
        ({"add": workload(1), "script": True}, InvalidInputError, "script"),
        ({"addNodes": [{"like": "z"}]}, InvalidInputError, "addNodes[0].like"),
        ({"addNodes": [{"like": "a", "count": 1.5}]}, InvalidInputError, "addNodes[0].count"),
        ({"addNodes": [{"like": "a", "count": 10**9}]}, TooLargeError, "addNodes"),
    ],
)
def test_a_fault_is_named(options, error, path):
    with pytest.raises(error) as raised:
        what_if(CLUSTER, **options)
    assert raised.value.faults[0].path == path


def test_the_manifests_own_limit_range_and_quota_apply():
    def placed(*manifest):
        return sum(bool(row["node"]) for row in what_if(CLUSTER, add=manifest)["placements"])

    defaults = in_shop("LimitRange", limits=[{"type": "Container", "defaultRequest": {"cpu": "4"}}])
    assert placed(workload(5, cpu=None)) == 5
    assert placed(workload(5, cpu=None), defaults) == 2
    assert placed(workload(5, cpu="1"), in_shop("ResourceQuota", hard={"pods": "3"})) == 1


def test_a_priority_class_is_taken_from_a_running_pod_or_else_reported():
    full = [node("a", 4), pod("batch-1", "a", "3")]
    added = [workload(1, cpu="3", priorityClassName="urgent")]
    assert "'urgent' is not in the snapshot" in warnings(what_if(full, add=added))["unknown_priority"]
    reply = what_if([*full, pod("api-1", "a", priorityClassName="urgent", priority=100)], add=added)
    assert reply["placements"][0]["preempts"] == ["shop/batch-1"]
