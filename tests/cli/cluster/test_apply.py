"""`podplan apply` and the script that calls it, against a real API server, scheduler and controllers."""

import json
import os
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.commands import plan_in, podplan, reply, tainted_cluster, write
from tests.support.objects import MAINTENANCE, node, pod
from tests.support.planning import pending
from tests.support.programs import require
from tests.support.server import PODPLAN

DAEMON_SET = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1", "controller": True}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_safe_plan_is_carried_out_one_wave_at_a_time(shop, kind):
    shop.deploy(2, kind)
    shop.patch_nodes("a", taints=[MAINTENANCE])
    assert [eviction["wave"] for eviction in shop.plan("plan", "--safe")["evictions"]] == [1, 2]
    shop.start_seconds, shop.stop_seconds = 0.5, 0.7
    assert "Evicted 2 pods." in shop.apply()
    assert shop.fewest_ready == {"web": 1}  # no budget enforces this
    assert shop.most_terminating == 1
    assert shop.tick() == {"web": 2}
    assert set(shop.places().values()) == {"b", "c"}


@pytest.mark.parametrize(("kind", "replicas"), [("Deployment", 2), ("StatefulSet", 2), ("Deployment", 1)])
def test_a_replacement_or_a_surge_pod_has_to_be_ready_for_min_ready_seconds(shop, kind, replicas):
    path = shop.deploy(replicas, kind)
    shop.plane.call("PATCH", path, {"spec": {"minReadySeconds": 500}})
    plan = shop.plan("what-if", "--safe", "--surge", "--drain", "a")
    assert plan["evictions"][0].get("surge", False) == (replicas == 1)
    for _ in range(2):  # a second run waits too
        assert "500 seconds (minReadySeconds)" in shop.apply(timeout=1, exit_code=1).partition("Stopped")[2]
        assert plan["evictions"][-1]["uid"] in shop.places()
    shop.plane.call("PATCH", path, {"spec": {"minReadySeconds": 2}})
    shop.apply()
    since = (each["status"]["conditions"][0]["lastTransitionTime"] for each in shop.pods())
    assert time.time() - max(map(datetime.fromisoformat, since)).timestamp() >= 2
    assert "a" not in shop.places().values()


def test_it_shows_the_plan_and_asks_and_a_dry_run_changes_nothing(shop):
    shop.deploy(2)
    before, plan = shop.places(), shop.plan("what-if", "--safe", "--drain", "a,b")
    declined = podplan("apply", "plan.json", *shop.flags, stdin="n\n", exit_code=1).stdout
    assert all(each["name"] in declined for each in plan["evictions"])
    assert "Carry this out on https://127.0.0.1" in declined
    podplan("apply", "plan.json", *shop.flags, stdin="", exit_code=1)
    saved = write("plan.yaml", plan, encoding="utf-16")  # as PowerShell saves it
    assert podplan("apply", saved, *shop.flags, "--dry-run").stdout.count("  would have evicted") == 2
    assert (shop.places(), shop.cordoned()) == (before, set())


def test_the_script_takes_the_flags_that_it_always_took(shop):
    shop.deploy(2)
    shop.plan("what-if", "--drain", "a,b")
    script = write("drain.sh", podplan("what-if", "--drain", "a,b", "cluster.json", "-o", "script").stdout)
    shop.apply("--timeout=0", script=script, exit_code=2)
    output = shop.apply("--context=local", "--kubectl", require("kubectl"), script=script)
    assert "Empty, and still cordoned: a b" in output
    assert (list(shop.places().values()), shop.cordoned()) == (["c", "c"], {"a", "b"})
    assert not any("podplan" in str(each["metadata"].get("annotations")) for each in shop.nodes())


def test_making_room_lets_the_pending_pod_run_and_lifts_the_cordon(shop):
    shop.deploy(3, on="abc")
    shop.create(pending("train", 10, kind=None))
    plan = shop.plan("what-if", "--make-room", f"{shop.namespace}/train")
    assert len(plan["evictions"]) == 1
    shop.apply()
    places = {each["metadata"]["name"]: each["spec"].get("nodeName") for each in shop.pods()}
    assert places["train"] == plan["placements"][0]["node"] == plan["evictions"][0]["node"]
    assert shop.cordoned() == set()


def test_only_its_own_cordons_are_lifted_and_only_from_nodes_that_were_not_emptied(shop):
    shop.create(pod("agent-0", "a", metadata={"ownerReferences": [DAEMON_SET]}))
    shop.plan("what-if", "--drain", "a,b,c")
    shop.create(pod("late", "b", kind=None), pod("later", "c", kind=None))
    shop.patch_nodes("c", unschedulable=True)
    assert f"b is not empty: {shop.namespace}/late\n" in shop.apply(exit_code=1)
    assert shop.cordoned() == {"a", "c"}


def test_a_budget_is_waited_for_but_not_for_ever(shop):
    shop.deploy(2)
    path = shop.protect(maxUnavailable=1)
    shop.plan("what-if", "--safe", "--drain", "a")
    shop.plane.call("PATCH", path, {"spec": {"maxUnavailable": 0}})
    shop.plane.wait(lambda: not shop.plane.call("GET", path)["status"]["disruptionsAllowed"], "the budget")
    assert "budget" in shop.apply(timeout=1, exit_code=1).partition("Stopped")[2]
    assert shop.cordoned() == set()

    shop.plane.call("PATCH", path, {"spec": {"maxUnavailable": 1}})
    shop.plan("what-if", "--evict", f"{shop.namespace}/{shop.pods()[0]['metadata']['name']}")
    shop.plane.call("PATCH", path, {"spec": {"maxUnavailable": 0}})
    relax = {"spec": {"maxUnavailable": 1}}
    output = shop.apply(
        meanwhile=lambda output: "waiting" in output and shop.plane.call("PATCH", path, relax)
    )
    assert "disruption budget" in output


def test_it_stops_when_a_replacement_does_not_become_ready_and_so_does_a_second_run(shop):
    shop.deploy(2)
    plan = shop.plan("what-if", "--safe", "--drain", "a")
    shop.start_seconds = 1000
    for _ in range(2):
        assert "is not ready" in shop.apply(timeout=1, exit_code=1).partition("Stopped")[2]
        assert plan["evictions"][1]["uid"] in shop.places()
        assert shop.cordoned() == set()


def test_a_run_that_is_told_to_stop_lifts_its_cordons(shop):
    shop.deploy(2)
    shop.plan("what-if", "--safe", "--drain", "a")
    shop.start_seconds = 1000
    output = shop.apply(exit_code=1, meanwhile=lambda output: "replaced by" in output and "terminate")
    assert "Stopped: interrupted" in output
    assert shop.cordoned() == set()


def test_a_pod_that_comes_back_against_the_forecast_is_a_failure(shop):
    shop.deploy(1)
    shop.patch_nodes("a", taints=[MAINTENANCE])
    shop.plan("plan")
    shop.patch_nodes("a", taints=None)
    shop.patch_nodes("bc", unschedulable=True)
    assert "came back to a" in shop.apply(exit_code=1)


def test_a_replacement_that_is_forecast_to_pend_is_not_waited_for(shop):
    shop.deploy(2)
    shop.patch_nodes("bc", unschedulable=True)
    assert shop.plan("what-if", "--drain", "a")["summary"]["outcomes"] == {"pending": 2}
    assert "leaves 2 pods Pending" in shop.apply()


def test_the_service_gives_the_same_script_as_the_command(client):
    request = {"snapshot": tainted_cluster(), "drain": ["a"]}
    printed = podplan("what-if", "-o", "script", stdin=json.dumps(request)).stdout
    assert client.post("/what-if?script=true", json=request).json["script"] == printed
    assert plan_in(printed)["evictions"] == client.post("/what-if", json=request).json["evictions"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_text_from_the_snapshot_never_runs(folder, shell):
    odd = "x'; touch a; '$(touch b)`touch c`\"\nPLAN\ntouch d #"
    items = [node("a", taints=[{"key": odd, "effect": "NoSchedule"}]), node(odd), pod(odd, "a")]
    script = podplan("plan", "-o", "script", stdin=json.dumps(items)).stdout
    path = {"PATH": f"{Path(PODPLAN).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [shell, "-s", "--", "--kubeconfig", "missing"]
    done = subprocess.run(command, input=script, capture_output=True, text=True, env=path, check=False)
    assert (done.returncode, list(folder.iterdir())) == (3, [])
    assert "evictions[0].name" in done.stderr


def test_what_is_no_plan_to_carry_out_is_refused_before_any_cluster_is_reached():
    write("cluster.json", tainted_cluster())
    write("outage.json", reply("what-if", "cluster.json", "--fail", "a"))
    write("cut.json", Path("outage.json").read_text()[:-9])
    for file, message in [
        ("cluster.json", "not a plan"),
        ("outage.json", "lost nodes"),
        ("cut.json", "too early"),
    ]:
        assert message in podplan("apply", file, "--kubeconfig", "missing", exit_code=3).stderr
