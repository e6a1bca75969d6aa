"""Each finding, the cases that only look like it, and its fix."""

import pytest

from tests.support.objects import HOST, ZONE, budget, node, pod, pod_metrics, required, spread, term
from tests.support.planning import claim, volume
from tests.support.reviews import NODES, autoscaler, found, review, running
from tests.support.workloads import resource

APART = {"affinity": required("podAntiAffinity", term("web"))}
DISK = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


def disk(key, value):
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]
    return claim("data"), volume("data", nodeAffinity={"required": {"nodeSelectorTerms": terms}})


def fix(finding):
    patch = finding["fix"]["patch"]
    return finding["fix"]["action"], finding["fix"]["verified"], patch and patch["body"]["spec"]


def test_a_healthy_cluster_has_no_finding():
    daemons = [pod(f"agent-{each}", each, kind="DaemonSet") for each in ("a1", "a2", "b1", "b2")]
    done = pod("report-1", "a1", kind="Job", status={"phase": "Succeeded"})
    web = *running("web", "a1 b1"), budget("web", maxUnavailable=1), autoscaler("web", 10)
    reply = review(*web, *daemons, done, pod_metrics("web-0", "700m"))
    assert reply["findings"] == reply["leftOut"] == []
    assert [row["name"] for row in reply["outages"]] == ["a", "b", "a1", "a2", "b1", "b2"]


@pytest.mark.parametrize(
    ("on", "code", "action"),
    [
        ("a1", "single_replica", "add_replica"),
        ("a1 a1", "one_node", "spread"),
        ("a1 a2", "one_zone", "spread"),
    ],
)
def test_only_the_smallest_loss_that_takes_a_workload_down_is_named(on, code, action):
    reply = review(*running("web", on))
    assert list(found(reply, "web")) == [code]
    assert fix(reply["findings"][0])[:2] == (action, True)
    assert (reply["outages"][0]["recovers"], reply["outages"][0]["staysDown"]) == (["shop/web"], [])


def test_a_zonal_disk_is_lost_with_its_zone_and_a_local_one_with_its_node():
    zonal = found(review(*running("db", "a1", **DISK), *disk(ZONE, "a")), "db")
    assert "lost_with_node" not in zonal
    assert zonal["lost_with_zone"]["parameters"] == {"zone": "a"}
    assert zonal["lost_with_zone"]["request"]["options"] == {"fail": [f"{ZONE}=a"]}
    assert fix(zonal["lost_with_zone"]) == ("replicate_data", None, None)
    reply = review(*running("db", "a1", **DISK), *disk(HOST, "a1"))
    assert {code: each.get("impliedBy") for code, each in found(reply, "db").items()} == {
        "lost_with_node": None,
        **dict.fromkeys(("lost_with_zone", "blocks_drain", "single_replica"), "lost_with_node"),
    }
    assert reply["summary"]["byCode"] == {"lost_with_node": 1}


def test_a_workload_that_lacks_only_room_is_told_how_many_nodes_to_add():
    reply = review(*running("web", "a1 a2", "6"), *running("other", "b1 b2", "6"))
    lost = found(reply, "web")["lost_with_zone"]
    assert (lost["fix"]["parameters"], lost["fix"]["verified"]) == ({"like": "b1", "count": 1}, True)


def test_what_stays_down_is_not_also_down_for_a_while():
    assert list(found(review(*running("web", "a1 a2", nodeSelector={ZONE: "a"})), "web")) == [
        "lost_with_zone"
    ]


def test_a_workload_is_lost_with_a_zone_whose_pods_preempt_it():
    reply = review(*running("vip", "a1 a2", "8", priority=9), *running("web", "b1 b2", "8"))
    assert reply["outages"][0]["staysDown"] == ["shop/web"]
    assert "lost_with_zone" not in found(reply, "vip")


def test_a_recovery_that_cannot_be_forecast_is_not_called_lost():
    reply = review(*running("web", "a1", schedulerName="volcano"))
    assert list(found(reply, "web")) == ["single_replica"]
    assert reply["outages"][0]["unknown"] == ["shop/web"]
    assert {"unknown_recovery", "unknown_moves"} <= {each["code"] for each in reply["leftOut"]}


def test_the_only_zone_is_one_warning():
    reply = review(*running("web", "a1 a2"), nodes=NODES[:2])
    assert (reply["findings"], "one_zone" in [each["code"] for each in reply["warnings"]]) == ([], True)


def test_a_group_that_restarts_together_is_one_replica():
    def member(name, on, group):
        labels = {"name": "llm", "group-index": group, "worker-index": name[-1]}
        metadata = {"labels": {f"leaderworkerset.sigs.k8s.io/{key}": each for key, each in labels.items()}}
        return pod(name, on, kind="StatefulSet", metadata=metadata)

    groups = (
        member("x-0", "a1", "0"),
        member("x-1", "b1", "0"),
        member("y-0", "a1", "1"),
        member("y-1", "b2", "1"),
    )
    assert [(each["code"], each["name"]) for each in review(*groups)["findings"]] == [("one_node", "llm")]


def test_a_budget_that_never_opens_blocks_the_drain_until_it_is_patched():
    blocks = found(review(*running("web", "a1 b1"), budget("web", minAvailable=2)), "web")["blocks_drain"]
    assert (blocks["severity"], blocks["evidence"]["code"]) == ("high", "pdb_never")
    assert fix(blocks) == ("open_budget", True, {"minAvailable": None, "maxUnavailable": 1})


def test_a_fix_that_leaves_another_blocker_is_not_verified():
    scratch = {"volumes": [{"name": "work", "emptyDir": {}}]}
    alone = found(review(*running("web", "a1 b1", **scratch)), "web")["blocks_drain"]
    assert (alone["severity"], fix(alone)[:2]) == ("low", ("waive_volumes", True))
    both = review(*running("web", "a1 b1", **scratch), budget("web", maxUnavailable=0))
    assert fix(found(both, "web")["blocks_drain"])[:2] == ("open_budget", False)


def test_an_opt_out_is_patched_away():
    annotations = {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}
    blocks = found(review(*running("web", "a1 b1", metadata=annotations)), "web")["blocks_drain"]
    removal = {"metadata": {"annotations": dict.fromkeys(annotations["annotations"])}}
    assert fix(blocks) == ("remove_opt_out", True, {"template": removal})


def test_a_job_is_never_down_and_goes_by_its_cron_job():
    owned = {"ownerReferences": [{"kind": "CronJob", "name": "nightly", "controller": True}]}
    reply = review(
        pod("run-1", "a1", kind="Job", restartPolicy="Never"), resource("Job", "run", metadata=owned)
    )
    assert reply["baseline"] == {"blocks_drain/shop/CronJob/nightly": "low"}


@pytest.mark.parametrize(
    ("strategy", "is_stuck"),
    [
        ({"rollingUpdate": {"maxUnavailable": 0}}, True),
        ({"rollingUpdate": {"maxUnavailable": "25%"}}, False),
        ({"type": "Recreate"}, False),
    ],
)
def test_a_rollout_hangs_only_if_it_has_to_surge(strategy, is_stuck):
    findings = found(review(*running("web", "a1 a2 b1 b2", own={"strategy": strategy}, **APART)), "web")
    assert ("rollout_stuck" in findings) == is_stuck
    if is_stuck:
        assert fix(findings["rollout_stuck"])[1:] == (
            True,
            {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}},
        )


def test_a_rule_for_one_revision_does_not_stop_the_next():
    apart = required("podAntiAffinity", term("web") | {"matchLabelKeys": ["pod-template-hash"]})
    assert "rollout_stuck" not in found(
        review(*running("web", "a1 b1", affinity=apart), nodes=NODES[::2]), "web"
    )


@pytest.mark.parametrize("strategy", [{}, {"rollingUpdate": {"maxUnavailable": 1}}, {"type": "Recreate"}])
def test_a_rollout_stalls_once_the_open_nodes_are_full(strategy):
    nodes = [node("open"), node("closed", taints=[{"key": "retired", "effect": "NoSchedule"}])]
    reply = review(*running("web", "closed closed closed", "4", own={"strategy": strategy}), nodes=nodes)
    stuck = found(reply, "web")["rollout_stuck"]
    assert (stuck["cause"], stuck["parameters"]) == ("no_room_to_finish", {"started": 2, "replicas": 3})
    assert (fix(stuck)[:2], stuck["fix"]["parameters"]) == (("add_node", True), {"like": "open", "count": 1})


def test_a_rollout_is_followed_when_no_old_pod_is_ready():
    unready = {"conditions": [{"type": "Ready", "status": "False"}]}
    reply = review(*running("web", "a1 b1", status=unready, **APART))
    assert "rollout_stuck" not in found(reply, "web")
    assert all(each["code"] != "rollouts" for each in reply["leftOut"])


@pytest.mark.parametrize(("room_in_b", "is_stuck"), [(4, True), (8, False)])
def test_a_rollout_stalls_if_the_old_pod_that_stops_is_not_where_the_next_has_to_go(room_in_b, is_stuck):
    """The first new pod doubles up in zone a, so the old pod there stops, and that in b keeps its room."""
    rule = spread("web", ZONE) | {"matchLabelKeys": ["pod-template-hash"]}
    nodes = [node("a", 20, zone="a"), node("b", room_in_b, zone="b")]
    findings = found(
        review(*running("web", "b a", "4", topologySpreadConstraints=[rule]), nodes=nodes), "web"
    )
    assert ("rollout_stuck" in findings) == is_stuck
    if is_stuck:
        assert findings["rollout_stuck"]["parameters"] == {"started": 1, "replicas": 2}
        assert fix(findings["rollout_stuck"])[:2] == ("allow_unavailable", True)


def test_each_old_pod_that_stops_makes_room_for_the_next_new_one():
    assert "rollout_stuck" not in found(review(*running("web", "a1 a2 b1", "8")), "web")


def test_a_quota_stops_a_rollout_and_an_autoscaler():
    def with_quota(pods):
        quota = resource("ResourceQuota", "team", spec={"hard": {"pods": pods}})
        return found(review(*running("web", "a1 b1"), autoscaler("web", 9), quota), "web")

    assert "ResourceQuota team" in with_quota(2)["rollout_stuck"]["message"]
    assert list(roomier := with_quota(5)) == ["autoscaler_has_no_room"]
    assert roomier["autoscaler_has_no_room"]["parameters"]["reachable"] == 5


@pytest.mark.parametrize(("most", "reachable"), [(12, None), (13, 12), (2**31 - 1, 12)])
def test_each_autoscaler_has_the_free_room_to_itself(most, reachable):
    other = *running("api", "a2 b2", "1"), autoscaler("api", 20)
    reply = review(*other, *running("web", "a1 b1", "3"), autoscaler("web", most))
    assert [each["parameters"]["reachable"] for each in reply["findings"]] == [reachable] * bool(reachable)


def test_only_a_pod_that_no_node_takes_is_pending():
    waiting = {"status": {"phase": "Pending", "conditions": []}}
    gated = pod("gated-1", "", "50", schedulingGates=[{"name": "later"}], **waiting)
    pods = pod("fits-1", "", **waiting), pod("big-1", "", "9", **waiting), pod("huge-1", "", "50", **waiting)
    reply = review(*running("web", "a1 a2 b1 b2", "2"), gated, *pods)
    assert {each["name"]: fix(each)[:2] for each in reply["findings"]} == {
        "big": ("add_node", True),
        "huge": ("make_fit", None),
    }


@pytest.mark.parametrize(
    ("used", "code", "requests"),
    [
        (("900m", "2Gi"), None, None),
        (("2", "2Gi"), "under_requested", {"cpu": "2300m"}),
        (("900m", "3Gi"), "under_requested", {"memory": "3536Mi"}),
        (("100m", "256Mi"), "over_requested", {"cpu": "200m", "memory": "512Mi"}),
    ],
)
def test_requests_are_fitted_to_the_busiest_pod(used, code, requests):
    reply = review(
        *running("web", "a1 b1", "1", "2Gi"), pod_metrics("web-0", *used), pod_metrics("web-1", "1m")
    )
    assert list(found(reply, "web")) == [code] * bool(code)
    for each in reply["findings"]:
        containers = [{"name": "app", "resources": {"requests": requests}}]
        assert fix(each)[1:] == (True, {"template": {"spec": {"containers": containers}}})
        assert "not a history" in each["message"]


def test_a_request_that_no_node_has_room_for_is_not_verified():
    nodes = [node(name, 2, zone=name) for name in "ab"]
    reply = review(*running("web", "a b", "500m"), pod_metrics("web-0", "1900m"), nodes=nodes)
    assert fix(found(reply, "web")["under_requested"])[1] is False
