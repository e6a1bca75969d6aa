"""The KubeDescheduler resource of OpenShift 4.18 to 4.21, and one that lies in the snapshot."""

import pytest

from app.errors import InvalidInputError, ProblemError, ProfileConflictError
from tests.support.objects import MAINTENANCE, blocked, evicted, node, node_load, plan, pod, warnings

KUBEVIRT = "KubeVirtRelieveAndMigrate"
NODES = [node(name, labels={"kubevirt.io/schedulable": "true"}) for name in "abcde"]
VMS = [pod(f"{name}-{number}", name) for name in "abc" for number in range(4)]
LOAD = node_load(a=0.9, b=0.8, c=0.65, d=0.1, e=0.05)  # the mean is 50%
TAINTED = [node("a", taints=[MAINTENANCE]), node("b"), pod("web-0", "a")]


def resource(*profiles, spec=(), **customizations):
    fields = {"profiles": profiles, "profileCustomizations": customizations, **dict(spec)}
    return {"kind": "KubeDescheduler", "metadata": {"name": "cluster"}, "spec": fields}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (resource(KUBEVIRT), "aabbc"),
        (resource(f"Dev{KUBEVIRT}", devEnableSoftTainter=True, devDeviationThresholds=""), "aabbc"),
        (resource(KUBEVIRT, devDeviationThresholds="AsymmetricHigh"), "aa"),
        (resource(KUBEVIRT, devLowNodeUtilizationThresholds="High"), "aabb"),
        (resource(KUBEVIRT, spec={"evictionLimits": {"node": 3}}), "aaabb"),
        (resource(KUBEVIRT, spec={"evictionLimits": {"total": -1}}), "aabbcc"),
        (resource("LongLifecycle", devActualUtilizationProfile="query:my:load"), "abc"),
        (resource("LongLifecycle", devDeviationThresholds="Low"), ""),
        (resource("AffinityAndTaints", devActualUtilizationProfile="PrometheusCPUUsage"), ""),
    ],
)
def test_the_thresholds_and_limits_are_the_operators(config, expected):
    reply = plan([*NODES, *VMS], config=config, nodeLoad=LOAD)
    assert "".join(each["node"] for each in reply["evictions"]) == expected


def test_kubevirt_has_its_own_protections_and_narrows_every_profile():
    stay = {"annotations": {"descheduler.alpha.kubernetes.io/prefer-no-eviction": ""}}
    volumes = [{"emptyDir": {}}, {"persistentVolumeClaim": {"claimName": "disk"}}]
    pods = [pod("stay-0", "a", metadata=stay), pod("vm-0", "a", volumes=volumes), pod("web-0", "infra")]
    items = [*NODES, node("infra", taints=[MAINTENANCE]), *pods]
    reply = plan(items, KUBEVIRT, "AffinityAndTaints", nodeLoad=LOAD)
    assert (evicted(reply), blocked(reply)) == (["vm-0"], {"stay-0": "no_eviction"})


@pytest.mark.parametrize(
    ("config", "error", "message"),
    [
        (resource(KUBEVIRT), InvalidInputError, "nodeLoad: .*descheduler:node:linear"),
        (resource(KUBEVIRT, "CompactAndScale"), ProfileConflictError, "config.spec.profiles: "),
        (
            resource(KUBEVIRT, devDeviationThresholds="Low", devLowNodeUtilizationThresholds="Low"),
            InvalidInputError,
            "not both",
        ),
    ],
)
def test_what_the_operator_could_not_run_is_an_error(config, error, message):
    with pytest.raises(error, match=message):
        plan(NODES, config=config)


@pytest.mark.parametrize(
    ("config", "name"),
    [
        (resource(KUBEVIRT, devMigrationCooldown="15m"), "devMigrationCooldown"),
        (resource(spec={"unsupportedConfigOverrides": {"a": 1}}), "unsupportedConfigOverrides"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_named(config, name):
    assert name in warnings(plan(NODES, config=config, nodeLoad=LOAD))["setting_not_honoured"]


@pytest.mark.parametrize(
    "others",
    [
        [resource("FromTheFuture")],
        [resource(KUBEVIRT, devActualUtilizationProfile="PrometheusCPUUsage")],
        [resource(podLifetime="soon", newField=1)],
        [{"kind": "KubeDescheduler", "spec": "text"}],
        [resource("LongLifecycle"), resource("CompactAndScale")],
        [{"kind": "ConfigMap", "data": {"policy": "DeschedulerPolicy descheduler/v1alpha2: {{"}}],
    ],
)
def test_profiles_given_outright_win_over_a_resource_that_cannot_be_followed(others):
    with pytest.raises(ProblemError):
        plan([*TAINTED, *others])
    assert evicted(plan([*TAINTED, *others], "AffinityAndTaints", "LongLifecycle")) == ["web-0"]


def test_what_can_be_read_of_such_a_resource_still_protects():
    reply = plan([*TAINTED, resource(newField=1, namespaces={"excluded": ["shop"]})], "AffinityAndTaints")
    assert blocked(reply) == {"web-0": "excluded_namespace"}
    assert "newField" in warnings(reply)["config_unreadable"]


def test_a_customization_given_outright_replaces_a_faulty_one():
    items = [*TAINTED, resource("LifecycleAndUtilization", podLifetime="soon")]
    assert evicted(plan(items, profileCustomizations={"podLifetime": "1m"})) == ["web-0"]


def test_fixed_thresholds_given_outright_replace_the_resources_deviations():
    items = [*NODES, *VMS, resource(KUBEVIRT, devDeviationThresholds="High")]
    reply = plan(items, nodeLoad=LOAD, profileCustomizations={"devLowNodeUtilizationThresholds": "High"})
    assert reply["summary"]["thresholds"]["overused"] == {"MetricResource": 70}


@pytest.mark.parametrize("side", ["included", "excluded"])
def test_a_chosen_namespace_that_matches_nothing_gets_a_warning(side):
    typo, right = (plan(TAINTED, profileCustomizations={"namespaces": {side: [n]}}) for n in ("shpo", "shop"))
    assert (
        "'shpo' matches nothing in the snapshot; did you mean shop?" in warnings(typo)["namespace_not_found"]
    )
    assert "namespace_not_found" not in warnings(right)


def test_with_profiles_given_an_absent_threshold_class_keeps_every_pod_that_has_a_priority():
    config = resource("LongLifecycle", thresholdPriorityClassName="important")
    items = [*TAINTED, pod("api-0", "a", priority=5), config]
    reply = plan(items, "AffinityAndTaints")
    assert (evicted(reply), blocked(reply)) == (["web-0"], {"api-0": "priority"})
    assert "'important' is not in the snapshot" in warnings(reply)["config_unreadable"]
    with pytest.raises(InvalidInputError):
        plan(items)
