import itertools

import pytest

from app.errors import InvalidInputError, ProfileConflictError
from app.planning import requests as planning
from app.planning.policy.profiles import DESCRIPTIONS
from tests.support.objects import (
    EVICT,
    MAINTENANCE,
    ago,
    answer,
    blocked,
    budget,
    evicted,
    node,
    node_load,
    plan,
    pod,
    warnings,
)

TAINTED = [node("a", taints=[MAINTENANCE]), node("b")]
CLAIM = [{"persistentVolumeClaim": {"claimName": "data"}}]
PROTECTED = {
    "system_namespace": {"metadata": {"namespace": "openshift-dns"}},
    "critical": {"priorityClassName": "system-node-critical"},
    "static": {"kind": "Node"},
    "no_controller": {"kind": None},
    "daemonset": {"kind": "DaemonSet"},
    "local_storage": {"volumes": [{"emptyDir": {}}]},
    "pvc": {"volumes": CLAIM},
    "terminating": {"metadata": {"deletionTimestamp": ago(0)}},
}


def operator(**spec):
    return {"apiVersion": "operator.openshift.io/v1", "kind": "KubeDescheduler", "spec": spec}


@pytest.mark.parametrize("code", PROTECTED)
def test_a_protected_pod_is_blocked_and_only_a_system_namespace_outranks_the_annotation(code):
    protected = pod("web-0", "a", **PROTECTED[code])
    assert blocked(plan([*TAINTED, protected])) == {"web-0": code}
    protected["metadata"]["annotations"] = {EVICT: ""}
    assert evicted(plan([*TAINTED, protected])) == ([] if code == "system_namespace" else ["web-0"])


@pytest.mark.parametrize(
    ("profile", "code"), [("EvictPodsWithPVC", "pvc"), ("EvictPodsWithLocalStorage", "local_storage")]
)
def test_a_storage_profile_lifts_its_own_protection(profile, code):
    pods = [pod(f"{each}-0", "a", **PROTECTED[each]) for each in ("pvc", "local_storage")]
    assert evicted(plan([*TAINTED, *pods], "AffinityAndTaints", profile)) == [f"{code}-0"]


def test_included_namespaces_bind_every_strategy_but_never_open_a_system_one():
    pods = [pod(f"{ns}-0", "a", "3", metadata={"namespace": ns}) for ns in ("data", "kube-system", "shop")]
    chosen = {"namespaces": {"included": ["kube-system", "shop"]}}
    reply = plan([node("a"), node("b"), *pods], "LongLifecycle", profileCustomizations=chosen)
    assert evicted(reply) == ["shop-0"]
    assert blocked(reply) == {"data-0": "excluded_namespace", "kube-system-0": "system_namespace"}


def test_the_priority_threshold_may_be_a_class_of_the_snapshot_or_of_a_pod():
    pods = [pod("low-0", "a", priority=9), pod("high-0", "a", priority=10, priorityClassName="high")]
    named = {"kind": "PriorityClass", "metadata": {"name": "ten"}, "value": 10}
    for name in ("high", "ten"):
        reply = plan([*TAINTED, *pods, named], profileCustomizations={"thresholdPriorityClassName": name})
        assert (evicted(reply), blocked(reply)) == (["low-0"], {"high-0": "priority"})
    with pytest.raises(InvalidInputError, match="kubectl get priorityclasses"):
        plan([*TAINTED, *pods], profileCustomizations={"thresholdPriorityClassName": "other"})


def test_a_limit_takes_low_priority_and_then_best_effort_first_on_whichever_node():
    items = [*TAINTED, node("c", taints=[MAINTENANCE]), pod("a-0", "a", None, priority=5), pod("b-0", "a")]
    reply = plan([*items, pod("c-0", "c", None)], evictionLimits={"total": 2})
    assert (evicted(reply), blocked(reply)) == (["c-0", "b-0"], {"a-0": "limit"})


def test_a_budget_counts_down_through_the_plan():
    reply = plan([*TAINTED, budget("web", maxUnavailable=2), *(pod(f"web-{n}", "a") for n in range(4))])
    assert (evicted(reply), blocked(reply)) == (["web-0", "web-1"], {"web-2": "pdb", "web-3": "pdb"})


@pytest.mark.parametrize(("restarts", "goes"), [(100, False), (101, True)])
def test_restarts_have_to_be_more_than_100(restarts, goes):
    status = {
        "containerStatuses": [{"restartCount": 60}],
        "initContainerStatuses": [{"restartCount": restarts - 60}],
    }
    assert (
        bool(evicted(plan([node("a"), node("b"), pod("web-0", "a", status=status)], "LongLifecycle"))) == goes
    )


@pytest.mark.parametrize(
    ("low", "high", "goes"), [("2", "6", False), ("1999m", "5", False), ("1999m", "5001m", True)]
)
def test_utilization_has_to_be_below_and_above_the_thresholds(low, high, goes):
    items = [node("a"), node("b"), pod("low-0", "a", low), pod("high-0", "b", high)]
    assert bool(evicted(plan(items, "LongLifecycle"))) == goes


def test_exactly_the_listed_pairs_conflict():
    refused = []
    for pair in itertools.combinations(DESCRIPTIONS, 2):
        try:
            plan(TAINTED, *pair, nodeLoad=node_load(a=0))
        except ProfileConflictError as error:
            refused.append(error.detail)
    assert [detail.removeprefix("profiles: ").removesuffix("; keep one of them") for detail in refused] == [
        "TopologyAndDuplicates conflicts with SoftTopologyAndDuplicates",
        "TopologyAndDuplicates conflicts with CompactAndScale",
        "LifecycleAndUtilization conflicts with LongLifecycle",
        "LifecycleAndUtilization conflicts with CompactAndScale",
        "LifecycleAndUtilization conflicts with KubeVirtRelieveAndMigrate",
        "LongLifecycle conflicts with CompactAndScale",
        "LongLifecycle conflicts with KubeVirtRelieveAndMigrate",
        "CompactAndScale conflicts with KubeVirtRelieveAndMigrate",
    ]


def test_fewer_than_two_ready_nodes_give_an_empty_plan_and_a_warning():
    reply = plan([TAINTED[0], node("b", ready=False), pod("web-0", "a")])
    assert evicted(reply) == []
    assert "has 1" in warnings(reply)["too_few_nodes"]


def test_a_kube_descheduler_is_accepted_as_the_api_server_stores_it():
    stored = operator(
        managementState="Managed",
        mode="Predictive",
        observedConfig={"servingInfo": {}},
        unsupportedConfigOverrides=None,
        profiles=["LifecycleAndUtilization"],
        profileCustomizations={
            "podLifetime": "2h0m0s",
            "thresholdPriorityClassName": "",
            "namespaces": {"included": None},
        },
    )
    items = [*TAINTED, pod("web-0", "b", hours=3), pod("new-0", "a")]
    assert evicted(plan(items, config=stored)) == evicted(plan([*items, stored])) == ["web-0"]
    assert evicted(plan([*items, stored], "AffinityAndTaints")) == ["new-0"]
    assert evicted(plan([*items, stored], profileCustomizations={"podLifetime": "4h"})) == []


@pytest.mark.parametrize("name", ["podLifetime", "profileCustomizations.podLifetime"])
def test_a_customization_can_be_given_in_the_query(name):
    query = [("profiles", "LifecycleAndUtilization"), (name, "90m")]
    reply = answer(planning.plan, [*TAINTED, pod("web-0", "b", hours=2)], query)
    assert reply["evictions"][0]["reason"] == "Is 2h old; the limit is 1h30m"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profile": ["LongLifecycle"]}, "profile: unknown option; did you mean profiles"),
        ({"profiles": ["AffinityAndTaint"]}, r"profiles\[0\]: .*did you mean AffinityAndTaints"),
        ({"profileCustomizations": {"podLifetime": "2d"}}, "podLifetime: '2d' is not a duration"),
        ({"profileCustomizations": {"thresholdPriority": 1, "thresholdPriorityClassName": "a"}}, "not both"),
        ({"profileCustomizations": {"namespaces": {"included": ["a"], "excluded": ["b"]}}}, "not both"),
        ({"config": operator(), "profiles": ["LongLifecycle"]}, "config: .*not both"),
        ({"config": operator(profile=[])}, "config.spec.profile: unknown"),
        ({"config": {"kind": "Pod"}}, "config: give a KubeDescheduler"),
        ({"safe": True, "forecast": False}, "forecast: "),
        ({"maxUnavailablePerWorkload": "0%"}, "maxUnavailablePerWorkload: "),
        ({"nodePrices": {"m5": "1,5"}}, "nodePrices.m5"),
        ({"explain": "web-0"}, "explain: .*namespace/name"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InvalidInputError, match=message):
        plan(TAINTED, **options)
