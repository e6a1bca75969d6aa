import pytest

from tests.support.objects import ago, blocked, evicted, node, plan, pod
from tests.support.workloads import (
    MOVES,
    NOT_MODELLED,
    NOT_REPLACED,
    PENDS,
    container,
    fate,
    forecast,
    owner,
    resource,
    web,
)

SYSTEM_CLASS = resource("PriorityClass", "system-node-critical", value=2_000_001_000)
HARDENED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
NEW_PODS = [{"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods"]}]


def namespace(**metadata):
    return resource("Namespace", "shop", metadata=metadata)


@pytest.mark.parametrize(
    ("spec", "item", "expected"),
    [
        ({}, namespace(deletionTimestamp=ago(0)), NOT_REPLACED),
        ({}, namespace(annotations={"openshift.io/node-selector": "pool=a"}), PENDS),
        ({"serviceAccountName": "web"}, resource("ServiceAccount", "default"), NOT_REPLACED),
        ({"serviceAccountName": "web"}, resource("ServiceAccount", "web"), MOVES),
        ({"serviceAccountName": "web"}, resource("ServiceAccount", "default", "elsewhere"), MOVES),
        ({"priorityClassName": "high"}, SYSTEM_CLASS, NOT_REPLACED),
        ({"priorityClassName": "high"}, resource("PriorityClass", "low"), NOT_MODELLED),
        ({"priorityClassName": "high"}, resource("PriorityClass", "high"), MOVES),
        ({"runtimeClassName": "kata"}, resource("RuntimeClass", "runc"), NOT_REPLACED),
        ({"runtimeClassName": "kata"}, resource("RuntimeClass", "kata"), MOVES),
        (
            {"runtimeClassName": "kata"},
            resource("RuntimeClass", "kata", overhead={"podFixed": {"cpu": 4}}),
            PENDS,
        ),
        (
            {},
            resource(
                "VerticalPodAutoscaler", "web", spec={"targetRef": {"kind": "ReplicaSet", "name": "web"}}
            ),
            NOT_MODELLED,
        ),
    ],
)
def test_objects_that_admission_looks_up(spec, item, expected):
    assert fate(web(**spec), item) == expected


def test_a_new_default_priority_class_applies_to_the_replacement():
    default = resource("PriorityClass", "standard", value=10, globalDefault=True)
    items = web(priority=0), pod("batch-1", "new", "4", priority=5), default
    assert forecast(*items)["preempts"] == ["shop/batch-1"]
    assert fate(*items) == ("moves", "would_preempt")


@pytest.mark.parametrize(
    ("level", "spec", "expected"),
    [
        ("baseline", {}, MOVES),
        ("baseline", {"hostPID": True}, NOT_REPLACED),
        ("baseline", {"containers": [container(securityContext={"privileged": True})]}, NOT_REPLACED),
        ("privileged", {"hostPID": True}, MOVES),
        ("restricted", {}, NOT_REPLACED),
        ("restricted", {"containers": [container(securityContext=HARDENED)]}, MOVES),
        (
            "restricted",
            {"containers": [container(securityContext=HARDENED)], "volumes": [{"nfs": {}}]},
            NOT_REPLACED,
        ),
    ],
)
def test_pod_security(level, spec, expected):
    assert fate(web(**spec), namespace(labels={"pod-security.kubernetes.io/enforce": level})) == expected


@pytest.mark.parametrize(
    ("declared", "limit", "expected"),
    [
        (container(), {"defaultRequest": {"cpu": "5"}}, PENDS),
        (container("1"), {"defaultRequest": {"cpu": "5"}}, MOVES),
        (container("1"), {"default": {"cpu": "500m"}}, NOT_REPLACED),
        (container("1"), {"min": {"cpu": "2"}}, NOT_REPLACED),
        (container("1"), {"max": {"cpu": "2"}}, MOVES),
        (container("1", limit="3"), {"max": {"cpu": "2"}}, NOT_REPLACED),
        (container("1", limit="3"), {"maxLimitRequestRatio": {"cpu": "3"}}, MOVES),
        (container("1", limit="3"), {"maxLimitRequestRatio": {"cpu": "2.5"}}, NOT_REPLACED),
        (container("1"), {"type": "Pod", "max": {"cpu": "2"}}, NOT_REPLACED),
    ],
)
def test_limit_ranges(declared, limit, expected):
    limits = resource("LimitRange", "sizes", spec={"limits": [{"type": "Container", **limit}]})
    assert fate(web(), owner(web(), {"containers": [declared]}), limits) == expected


def test_a_limit_range_for_pods_holds_the_total_limit_to_its_minimum():
    limits = resource("LimitRange", "sizes", spec={"limits": [{"type": "Pod", "min": {"cpu": "2"}}]})
    containers = [container("1", limit="1"), container("1") | {"name": "proxy"}]
    assert fate(web(), owner(web(), {"containers": containers}), limits) == NOT_REPLACED


def quota(hard, used=None, **spec):
    return resource("ResourceQuota", "team", spec={"hard": hard, **spec}, status={"used": used or {}})


def of_class(operator, *values):
    return {"matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": values}]}


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (quota({"requests.cpu": "2"}, {"requests.cpu": "2"}), MOVES),
        (quota({"requests.cpu": "2"}, {"requests.cpu": "2001m"}), NOT_REPLACED),
        (quota({"cpu": "999m"}), NOT_REPLACED),
        (quota({"count/pods": "2"}, {"count/pods": "3"}), NOT_REPLACED),
        (quota({"limits.cpu": "100"}), NOT_REPLACED),
        (
            quota(
                {"requests.nvidia.com/gpu": "0", "secrets": "0"}, {"requests.nvidia.com/gpu": 1, "secrets": 1}
            ),
            MOVES,
        ),
        (quota({"pods": "0"}, scopes=["BestEffort"]), MOVES),
        (quota({"pods": "0"}, scopes=["NotBestEffort", "NotTerminating"]), NOT_REPLACED),
        (quota({"pods": "0"}, scopes=["CrossNamespacePodAffinity"]), MOVES),
        (quota({"pods": "0"}, scopeSelector=of_class("In", "high")), MOVES),
        (quota({"pods": "0"}, scopeSelector=of_class("NotIn", "high")), NOT_REPLACED),
    ],
)
def test_quotas(item, expected):
    assert fate(web(), item) == expected


def test_a_full_quota_delays_the_replacement_and_another_controller_may_take_the_share():
    full = quota({"pods": "1"})
    assert "only once this pod has terminated" in forecast(web(), full)["reason"]
    assert fate(web(), full, resource("ReplicaSet", "waiting", spec={"replicas": 1})) == NOT_MODELLED


def test_larger_replacements_share_the_room_in_a_quota():
    pods = [pod(f"web-{number}", "old", "1") for number in (1, 2)]
    larger = owner(pods[0], {"containers": [container("2")]})
    nodes = [node("old", taints=[{"key": "old", "effect": "NoSchedule"}]), node("new")]
    reply = plan([*nodes, *pods, larger, quota({"cpu": "3"})], safe=True)
    assert (evicted(reply), blocked(reply)) == (["web-1"], {"web-2": "not_replaced"})


def webhook(hours, **fields):
    hook = {"name": "check.example.com", "rules": NEW_PODS, **fields}
    metadata = {"creationTimestamp": ago(hours)}
    return resource("ValidatingWebhookConfiguration", "check", metadata=metadata, webhooks=[hook])


def test_a_webhook_is_trusted_once_it_has_admitted_a_pod_of_the_same_owner():
    assert fate(web(hours=5), webhook(6)) == MOVES
    assert fate(web(hours=5), webhook(4)) == NOT_MODELLED
    assert fate(web(hours=5), pod("web-2", "new", hours=3), webhook(4)) == MOVES
    assert fate(web(hours=5), webhook(4, objectSelector={"matchLabels": {"app": "db"}})) == MOVES


@pytest.mark.parametrize(
    ("served_by", "policy", "expected"),
    [
        ("hook", "Fail", MOVES),
        ("web", "Fail", NOT_REPLACED),
        ("none", "Fail", NOT_REPLACED),
        ("none", "Ignore", MOVES),
    ],
)
def test_a_webhook_that_is_down_refuses_every_pod(served_by, policy, expected):
    hook = webhook(6, failurePolicy=policy, clientConfig={"service": {"namespace": "shop", "name": "hook"}})
    service = resource("Service", "hook", spec={"selector": {"app": served_by}})
    assert fate(web(), pod("hook-1", "new"), hook, service) == expected


@pytest.mark.parametrize(("action", "expected"), [("Deny", NOT_MODELLED), ("Warn", MOVES)])
def test_an_admission_policy_may_refuse_the_replacement(action, expected):
    policy = resource(
        "ValidatingAdmissionPolicy", "p", spec={"matchConstraints": {"resourceRules": NEW_PODS}}
    )
    binding = {"policyName": "p", "validationActions": [action]}
    assert fate(web(), policy, resource("ValidatingAdmissionPolicyBinding", "b", spec=binding)) == expected
