import pytest

from tests.support.objects import ago, blocked, evicted, node, plan, pod, what_if
from tests.support.workloads import (
    IN_ROLLOUT,
    MOVES,
    NOT_MODELLED,
    NOT_REPLACED,
    PENDS,
    cluster,
    container,
    fate,
    forecast,
    owner,
    resource,
    web,
)

UNREADY = {"conditions": [{"type": "Ready", "status": "False"}]}
FAILS_JOB = ("gone", "job_at_risk")
DISRUPTED = {"onPodConditions": [{"type": "DisruptionTarget"}]}


def owned_by(kind, restart="Always", **reference):
    references = [{"kind": kind, "name": "web", "controller": True, **reference}]
    return web(metadata={"ownerReferences": references}, restartPolicy=restart)


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (owned_by("ConfigMap"), NOT_REPLACED),
        (owned_by("ReplicaSet", controller=False), NOT_REPLACED),
        (owned_by("Workflow", "Never"), ("unknown", "run_once")),
        (owned_by("Pod"), NOT_MODELLED),
        (owned_by("CloneSet"), MOVES),
    ],
)
def test_only_a_controller_recreates_a_pod(item, expected):
    assert fate(item) == expected


def test_a_custom_controller_is_not_taken_for_the_built_in_one_of_its_name():
    custom = owned_by("StatefulSet", apiVersion="apps.kruise.io/v1beta1", uid="web")
    assert "Assumes that its StatefulSet" in forecast(custom, owner(custom, replicas=0))["reason"]


def failing(message):
    return {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": message}]}


@pytest.mark.parametrize(
    ("controller", "expected"),
    [
        (owner(web(), replicas=1), MOVES),
        (owner(web(), replicas=0), NOT_REPLACED),
        (owner(web(), metadata={"deletionTimestamp": ago(0)}), NOT_REPLACED),
        (owner(web(), metadata={"uid": "another"}), NOT_REPLACED),
        (owner(web(), status=failing("denied by a webhook")), NOT_REPLACED),
        (owner(web(), status=failing("exceeded quota: cpu")), NOT_MODELLED),
        (resource("ReplicaSet", "other", metadata={"resourceVersion": "7"}), NOT_MODELLED),
        (resource("ReplicaSet", "other"), MOVES),
    ],
)
def test_the_state_of_a_replica_set(controller, expected):
    assert fate(web(), controller) == expected


def revision(suffix, on):
    reference = {"kind": "ReplicaSet", "name": f"web-{suffix}", "uid": suffix, "controller": True}
    metadata = {"labels": {"app": "web", "pod-template-hash": suffix}, "ownerReferences": [reference]}
    return pod("web-1" if on == "old" else "web-2", on, metadata=metadata)


def test_a_rollout_is_left_to_finish_unless_it_is_paused():
    old, new = revision("a", "old"), revision("b", "new")
    assert fate(old, new) == IN_ROLLOUT
    ahead = {"template": {"spec": {"containers": [container("64")]}}}
    assert fate(old, new, resource("Deployment", "web", spec={"paused": True, **ahead})) == MOVES
    assert fate(old, resource("Deployment", "web", spec=ahead)) == PENDS
    unseen = resource("Deployment", "web", metadata={"generation": 3}, status={"observedGeneration": 2})
    assert fate(old, unseen) == IN_ROLLOUT


def member(ordinal, on, revision="v1", **fields):
    labels = {"app": "web", "controller-revision-hash": revision}
    return pod(f"web-{ordinal}", on, kind="StatefulSet", metadata={"labels": labels}, **fields)


def test_a_stateful_set_recreates_pods_in_order():
    first, second = member(0, "new"), member(1, "old")
    assert fate(first, second, owner(second, replicas=2)) == MOVES
    assert fate(second, owner(second, replicas=2)) == NOT_REPLACED
    assert fate(second, owner(second, replicas=1, ordinals={"start": 1})) == MOVES
    assert fate(first, second, owner(second, replicas=1)) == NOT_REPLACED
    first["status"] |= UNREADY
    trimmed = resource("StatefulSet", "web", spec={"replicas": 2})
    assert fate(first, second, trimmed) == ("moves", "not_replaced")
    assert fate(first, second, owner(second, replicas=2)) == NOT_REPLACED
    assert fate(first, second, owner(second, replicas=2, podManagementPolicy="Parallel")) == MOVES


def test_a_stateful_set_waits_for_a_lower_pod_whose_node_is_not_ready():
    first, second = member(0, "lost"), member(1, "old")
    assert fate(node("lost", ready=False), first, second, owner(second, replicas=2))[0] == "gone"


@pytest.mark.parametrize(("policy", "waves"), [("OrderedReady", [1, 2]), ("Parallel", [1, 1])])
def test_an_ordered_stateful_set_loses_one_pod_a_wave(policy, waves):
    pods = [member(0, "old"), member(1, "old")]
    items = cluster(*pods, owner(pods[0], replicas=2, podManagementPolicy=policy))
    reply = plan(items, safe=True, maxUnavailablePerWorkload="100%")
    assert [eviction["wave"] for eviction in reply["evictions"]] == waves


@pytest.mark.parametrize(
    ("strategy", "newer", "expected"),
    [
        ({"type": "OnDelete"}, container("64"), PENDS),
        ({"type": "OnDelete"}, container("2"), MOVES),
        ({"type": "OnDelete"}, container("1", image="web:2"), ("moves", "rollout")),
        ({"rollingUpdate": {"partition": 2}}, container("64"), MOVES),
        ({"rollingUpdate": {"partition": 1}}, container("2"), IN_ROLLOUT),
    ],
)
def test_a_stateful_sets_newer_revision(strategy, newer, expected):
    pods, status = [member(0, "new"), member(1, "old")], {"currentRevision": "v1", "updateRevision": "v2"}
    controller = owner(pods[1], {"containers": [newer]}, replicas=2, updateStrategy=strategy, status=status)
    assert fate(*pods, controller) == expected


def test_a_stateful_set_waits_for_a_pod_on_a_node_that_is_not_ready():
    stuck = member(1, "down")
    items = node("down", ready=False), member(0, "new"), stuck, owner(stuck, replicas=2)
    assert forecast(*items)["outcome"] == "gone"


def test_a_daemon_set_recreates_its_pod_from_its_template():
    agent = pod("web-1", "new", kind="DaemonSet")
    assert forecast(agent, owner(agent))["outcome"] == "returns"
    assert forecast(agent, owner(agent, {"nodeSelector": {"pool": "gpu"}}))["outcome"] == "gone"
    assert forecast(agent, owner(agent, {"containers": [container("64")]}))["outcome"] == "pending"


def task(name="web-1", **fields):
    return pod(name, "old", kind="Job", restartPolicy="Never", **fields)


def rules(*each):
    return {"podFailurePolicy": {"rules": each}}


def exits(action, operator, *values):
    return {"action": action, "onExitCodes": {"operator": operator, "values": values}}


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({}, MOVES),
        ({"backoffLimit": 0}, FAILS_JOB),
        ({"backoffLimit": "0"}, FAILS_JOB),
        ({"status": {"failed": 5}}, MOVES),
        ({"status": {"failed": 5, "uncountedTerminatedPods": {"failed": ["uid"]}}}, FAILS_JOB),
        ({"backoffLimit": 0, **rules({"action": "Ignore", **DISRUPTED})}, MOVES),
        (rules({"action": "FailJob", **DISRUPTED}), FAILS_JOB),
        (rules(exits("FailJob", "NotIn", 42), {"action": "Ignore", **DISRUPTED}), FAILS_JOB),
        (rules(exits("FailJob", "In", 137)), ("unknown", "job_at_risk")),
        (rules(exits("FailJob", "In", 42)), MOVES),
        ({"backoffLimitPerIndex": 0}, FAILS_JOB),
        ({"backoffLimitPerIndex": 1, "status": {"failed": 50}}, MOVES),
        ({"activeDeadlineSeconds": 7200}, ("moves", "job_at_risk")),
        ({"suspend": True}, NOT_REPLACED),
        ({"status": {"succeeded": 1}}, NOT_REPLACED),
        ({"completions": 3, "status": {"succeeded": 1}}, MOVES),
        ({"status": {"conditions": [{"type": "FailureTarget", "status": "True"}]}}, NOT_REPLACED),
        ({"managedBy": "kueue.x-k8s.io/multikueue"}, NOT_MODELLED),
    ],
)
def test_evict_jobs_never_fails_a_job(job, expected):
    assert fate(task(), owner(task(), **job), evictJobs=True) == expected
    assert fate(task(), owner(task(), **job))[1] == "run_once"


def test_a_job_that_is_not_in_the_snapshot_may_have_no_retry():
    assert fate(task(), evictJobs=True) == ("unknown", "job_at_risk")


def test_the_evictions_of_a_plan_share_a_jobs_retries():
    items = cluster(task(), task("web-2"), task("web-3"), owner(task(), backoffLimit=2))
    reply = plan(items, safe=True, evictJobs=True)
    assert (evicted(reply), blocked(reply)) == (["web-1", "web-2"], {"web-3": "job_at_risk"})
    assert what_if(items, drain=["old"])["summary"]["outcomes"] == {"gone": 1, "moves": 2}
