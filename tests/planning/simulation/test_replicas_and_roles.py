"""What a safe plan may count on: which replicas serve, and what a node's labels and taints say of it."""

import pytest

from app.planning.requests import review
from tests.support.consolidation import consolidate, freed, priced
from tests.support.objects import ZONE, answer, blocked, node, pod, required, term, what_if
from tests.support.planning import pending, snapshot_of


def drain(items, name, **options):
    return what_if(items, drain=[name], safe=True, allowDowntime=False, **options)


def test_a_replica_that_a_failure_strands_is_not_counted_on():
    nodes = [node("a", zone="x"), node("b", zone="y"), node("c", zone="y")]
    apart = {"affinity": required("podAntiAffinity", term("web", ZONE))}
    reply = drain([*nodes, pod("web-0", "a", **apart), pod("web-1", "b", **apart)], "b", fail=["a"])
    assert blocked(reply) == {"web-1": "last_replica"}
    assert blocked(drain([*nodes, pod("web-0", "a"), pod("web-1", "b")], "b", fail=["a"])) == {}


def test_a_replica_that_is_preempted_for_good_is_not_counted_on():
    items = [node("a"), node("b"), node("c", 2), pod("web-0", "a", "4"), pod("web-1", "b", "1")]
    assert blocked(drain([*items, pending("urgent-1", "9", priority=9)], "b")) == {"web-1": "last_replica"}


def test_a_replica_on_a_node_that_is_not_ready_is_not_counted_on():
    items = [node("a"), node("b", ready=False), node("c"), pod("web-0", "a"), pod("web-1", "b")]
    assert blocked(drain(items, "a")) == {"web-0": "last_replica"}
    reply = drain([*items, pod("web-2", "a")], "a", maxUnavailablePerWorkload="100%")
    assert [each["wave"] for each in reply["evictions"]] == [1, 2]


def test_no_route_counts_on_a_replica_whose_node_is_not_ready():
    items = [node("a"), node("b", ready=False), node("c"), pod("web-0", "a"), pod("web-1", "b")]
    reply = what_if(items, drain=["a"])
    assert [each["downtime"] for each in reply["evictions"]] == [True]
    assert [(each["readyBefore"], each["impact"]) for each in reply["workloads"]] == [(1, "down")]
    findings = answer(review, {"snapshot": items})["findings"]
    assert [each["cause"] for each in findings if each["code"] == "single_replica"] == ["one_ready"]


def member(group, index, on, annotations=None, **spec):
    labels = {"name": "llm", "group-index": group, "worker-index": index}
    labels = {f"leaderworkerset.sigs.k8s.io/{key}": value for key, value in labels.items()}
    return pod(f"llm{group}-{index}", on, metadata={"labels": labels, "annotations": annotations}, **spec)


def test_a_what_if_counts_the_pods_that_restart_with_an_evicted_one():
    reply = what_if([node("a"), node("b"), member("0", "0", "a"), member("0", "1", "b")], drain=["b"])
    assert [(each["readyAtWorst"], each["impact"]) for each in reply["workloads"]] == [(0, "down")]


@pytest.mark.parametrize(
    ("annotations", "volumes", "expected"),
    [
        ({}, [], {}),
        ({"karpenter.sh/do-not-disrupt": "true"}, [], {"llm0-0": "opted_out"}),
        ({}, [{"name": "cache", "emptyDir": {}}], {"llm0-0": "local_storage"}),
    ],
)
def test_a_pod_stays_for_the_group_that_it_would_restart(annotations, volumes, expected):
    first = [member("0", "0", "a"), member("0", "1", "b", annotations, volumes=volumes)]
    items = [node("a"), node("b"), *first, member("1", "0", "b"), member("1", "1", "b")]
    assert blocked(drain(items, "a")) == expected


def test_the_older_role_label_marks_a_control_plane_node():
    nodes = [
        priced("a", 1, labels={"kubernetes.io/role": "master"}),
        priced("b", 1, labels={"kubernetes.io/role": "node"}),
    ]
    assert freed(consolidate([*nodes, pod("agent-0", "a", kind="DaemonSet")])) == ["b"]


@pytest.mark.parametrize(
    ("taint", "labels", "is_kept"),
    [
        ("node.kubernetes.io/network-unavailable", {}, True),
        ("readiness.k8s.io/gpu", {}, True),
        ("startup-taint.cluster-autoscaler.kubernetes.io/gpu", {}, True),
        ("example.com/warming", {"karpenter.sh/registered": "true"}, True),
        (
            "example.com/warming",
            {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"},
            False,
        ),
    ],
)
def test_a_starting_node_is_kept_for_a_pending_pod(taint, labels, is_kept):
    starting = priced("a", 1, labels=labels, taints=[{"key": taint, "effect": "NoSchedule"}])
    assert freed(consolidate([starting, pending("web-0")])) == ([] if is_kept else ["a"])


@pytest.mark.parametrize(
    ("labels", "is_spot"),
    [
        ({"eks.amazonaws.com/capacityType": "SPOT"}, True),
        ({"cloud.google.com/gke-spot": "true"}, True),
        ({"cloud.google.com/gke-preemptible": "true"}, True),
        ({"cloud.google.com/gke-provisioning": "preemptible"}, True),
        ({"kubernetes.azure.com/scalesetpriority": "spot"}, True),
        ({"karpenter.sh/capacity-type": "spot"}, True),
        ({"machine.openshift.io/interruptible-instance": ""}, True),
        ({"karpenter.sh/capacity-type": "on-demand", "karpenter.sh/nodepool": "spot"}, False),
        ({"example.com/hotspot": "true"}, False),
        ({"spot": "no"}, False),
    ],
)
def test_spot_nodes_are_known_by_their_providers_labels(labels, is_spot):
    assert snapshot_of([node("a", labels=labels)]).nodes[0].is_spot == is_spot
