"""The script of `-o script`, against a real API server, scheduler and controllers."""

import itertools
import json
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.commands import deployment, podplan, reply, tainted_cluster, write
from tests.support.control_plane import ControlPlane
from tests.support.objects import MAINTENANCE, budget, node, pod
from tests.support.planning import pending
from tests.support.programs import require

READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
DAEMON_SET = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1", "controller": True}
_namespaces = (f"shop-{number}" for number in itertools.count())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def plane():
    with ControlPlane("LeastAllocated", ["deployment", "replicaset", "statefulset", "disruption"]) as plane:
        plane.load(node(name) for name in "abc")
        yield plane


class Cluster:
    """One test's workloads. It plays the kubelet, which the control plane lacks."""

    def __init__(self, plane):
        self.plane, self.namespace, self.created = plane, next(_namespaces), []
        self.start_seconds = 0  # how long a pod takes to become ready
        self.stop_seconds = 0  # and to terminate
        self.most_terminating = 0
        self.fewest_ready = None  # while a script ran
        self._scheduled_at, self._deleted_at = {}, {}

    def create(self, *items):
        for item in items:
            item["metadata"]["namespace"] = self.namespace
        self.created += items
        self.plane.load(items)

    def deploy(self, replicas, kind="Deployment", on="a"):
        """Start web's pods on the nodes in `on`."""
        self.patch_nodes(set("abc") - set(on), unschedulable=True)
        workload = deployment(cpu="500m", replicas=replicas) | {"kind": kind}
        workload["spec"]["selector"] = {"matchLabels": {"app": "web"}}
        workload["spec"]["template"]["metadata"] = {"labels": {"app": "web"}}
        workload["spec"]["template"]["spec"]["containers"][0]["image"] = "web"
        self.create(workload)
        self.plane.wait(lambda: self.tick() == replicas, "the pods")
        self.patch_nodes("abc", unschedulable=False)

    def protect(self, max_unavailable):
        self.create(protection := budget("web", maxUnavailable=max_unavailable))
        path = self.plane.path(protection)
        self.plane.wait(lambda: self.plane.call("GET", path)["status"].get("currentHealthy"), "the budget")
        return path

    def patch_nodes(self, names, **spec):
        for name in names:
            self.plane.call("PATCH", f"/api/v1/nodes/{name}", {"spec": spec})

    def cordoned(self):
        nodes = self.plane.call("GET", "/api/v1/nodes")["items"]
        return {each["metadata"]["name"] for each in nodes if each["spec"].get("unschedulable")}

    def pods(self):
        items = self.plane.call("GET", f"/api/v1/namespaces/{self.namespace}/pods")["items"]
        return [{"apiVersion": "v1", "kind": "Pod", **each} for each in items]

    def places(self):
        return {each["metadata"]["uid"]: each["spec"].get("nodeName") for each in self.pods()}

    def tick(self):
        """Start and end pods as a kubelet would, and return how many were ready."""
        ready, pods = 0, self.pods()
        terminating = sum("deletionTimestamp" in each["metadata"] for each in pods)
        self.most_terminating = max(self.most_terminating, terminating)
        for each in pods:
            if "deletionTimestamp" in each["metadata"]:
                since = self._deleted_at.setdefault(each["metadata"]["uid"], time.monotonic())
                if time.monotonic() - since >= self.stop_seconds:
                    self.plane.remove([each])
            elif each["status"]["phase"] == "Running":
                ready += 1
            elif "nodeName" in each["spec"]:
                since = self._scheduled_at.setdefault(each["metadata"]["uid"], time.monotonic())
                if time.monotonic() - since >= self.start_seconds:
                    self.plane.request("PATCH", f"{self.plane.path(each)}/status", READY)
        return ready

    def script(self, *arguments):
        """Take a snapshot, write the script, and return the plan that it carries out."""
        write(
            "cluster.json",
            self.plane.kubectl("get", "nodes,pods,pdb,ns,deploy,rs,sts,svc,pc", "-A", "-o", "json"),
        )
        write("plan.sh", podplan(*arguments, "cluster.json", "-o", "script").stdout)
        return reply(*arguments, "cluster.json")

    def run(self, *options, exit_code=0, timeout=30, meanwhile=lambda output: None):
        target = ["--kubectl", require("kubectl"), f"--kubeconfig={self.plane.kubeconfig}"]
        command = ["timeout", "120", "sh", "plan.sh", *target, "--timeout", str(timeout), *options]
        log, counts = Path("log"), []
        with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
            while not counts or process.poll() is None:
                counts.append(self.tick())
                meanwhile(log.read_text())
                time.sleep(0.05)
        self.fewest_ready = min(counts)
        assert process.returncode == exit_code, log.read_text()
        return log.read_text()

    def clear(self):
        """There is no garbage collector either."""
        # A terminating namespace takes nothing new, so a controller that lags cannot leave a pod behind.
        self.plane.request("DELETE", f"/api/v1/namespaces/{self.namespace}")
        self.plane.remove(self.created)
        self.plane.call("DELETE", f"/apis/apps/v1/namespaces/{self.namespace}/replicasets")
        self.plane.wait(lambda: not (self.plane.remove(self.pods()) or self.pods()), "the pods to go")
        self.patch_nodes("abc", unschedulable=False, taints=None)


@pytest.fixture
def cluster(plane, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))  # for kubectl's cache
    cluster = Cluster(plane)
    yield cluster
    cluster.clear()


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_safe_plan_is_carried_out_one_wave_at_a_time(cluster, kind):
    cluster.deploy(2, kind)
    cluster.patch_nodes("a", taints=[MAINTENANCE])
    plan = cluster.script("plan", "--safe")
    assert [eviction["wave"] for eviction in plan["evictions"]] == [1, 2]
    cluster.start_seconds, cluster.stop_seconds = 0.7, 1
    output = cluster.run()
    assert "Evicted 2 and skipped 0." in output
    assert cluster.fewest_ready == 1  # no budget enforces this
    assert cluster.most_terminating == 1
    assert cluster.tick() == 2
    assert set(cluster.places().values()) == {"b", "c"}


def test_making_room_lets_the_pending_pod_run_and_lifts_the_cordon(cluster):
    cluster.deploy(3, on="abc")
    cluster.create(pending("train", 10, kind=None))
    plan = cluster.script("what-if", "--make-room", f"{cluster.namespace}/train")
    assert len(plan["evictions"]) == 1
    cluster.run()
    places = {each["metadata"]["name"]: each["spec"].get("nodeName") for each in cluster.pods()}
    assert places["train"] == plan["placements"][0]["node"] == plan["evictions"][0]["node"]
    assert cluster.cordoned() == set()
    cluster.plane.wait(lambda: cluster.tick() == 4, "every pod to be ready")


def test_a_pod_whose_uid_has_changed_is_skipped(cluster):
    cluster.deploy(1, "StatefulSet")
    cluster.script("what-if", "--drain", "a")
    before = cluster.places()
    cluster.plane.remove(cluster.pods())
    cluster.plane.wait(lambda: cluster.tick() == 1, "the new pod")
    after = cluster.places()
    assert "web-0: its UID has changed" in cluster.run(exit_code=1)
    assert cluster.places() == after != before
    assert cluster.cordoned() == set()


def test_the_api_itself_checks_the_uid(cluster):
    cluster.deploy(1)
    [uid] = before = cluster.places()
    cluster.script("what-if", "--drain", "a")
    # The look before the eviction sees an earlier pod, as it would if the pod changed just after it.
    write(
        "plan.sh", Path("plan.sh").read_text().replace(uid, "earlier").replace("{.metadata.uid}", "earlier")
    )
    assert "(Conflict)" in cluster.run(timeout=1, exit_code=1)
    assert cluster.places() == before


def test_a_drain_cordons_first_and_a_dry_run_changes_nothing(cluster):
    cluster.deploy(2)
    before = cluster.places()
    cluster.script("what-if", "--drain", "a,b")
    assert cluster.run("--dry-run").count("would have evicted") == 2
    assert (cluster.places(), cluster.cordoned()) == (before, set())
    assert "Still cordoned: a b" in cluster.run()
    assert (list(cluster.places().values()), cluster.cordoned()) == (["c", "c"], {"a", "b"})


def test_compaction_frees_the_nodes_that_the_plan_names(cluster):
    cluster.deploy(3, on="abc")
    summary = cluster.script("plan", "-p", "CompactAndScale", "--safe", "--scoring", "LeastAllocated")[
        "summary"
    ]
    cluster.run()
    assert len(summary["nodesFreed"]) == 2
    assert set(cluster.places().values()) == set("abc") - set(summary["nodesFreed"])
    assert cluster.cordoned() == {each["node"] for each in summary["cordon"]} != set()


def test_a_drain_that_a_budget_cuts_short_fails(cluster):
    cluster.deploy(3)
    cluster.protect(1)
    cluster.script("what-if", "--drain", "a")
    assert "The drain leaves 2 blocked pods in place" in Path("plan.sh").read_text()
    assert "a is not drained" in cluster.run("--dry-run", exit_code=1)
    output = cluster.run(exit_code=1)
    assert "Evicted 1 and skipped 0." in output
    assert "a is not drained: the plan leaves 2 pods" in output


def test_a_drain_fails_if_a_pod_has_come_since_the_snapshot(cluster):
    cluster.deploy(1)
    cluster.create(pod("agent-0", "a", metadata={"ownerReferences": [DAEMON_SET]}))
    cluster.script("what-if", "--drain", "a")
    cluster.create(pod("late", "a", kind=None))
    assert cluster.run(exit_code=1).endswith(f"a is not empty: {cluster.namespace}/late\n")


def test_a_pod_that_comes_back_against_the_forecast_is_a_failure(cluster):
    cluster.deploy(1)
    cluster.patch_nodes("a", taints=[MAINTENANCE])
    cluster.script("plan", "--safe")
    cluster.patch_nodes("a", taints=None)
    cluster.patch_nodes("bc", unschedulable=True)
    assert "came back to a" in cluster.run(exit_code=1)


def test_the_service_gives_the_same_script_as_the_command(client):
    request = {"snapshot": tainted_cluster(), "drain": ["a"]}
    printed = podplan("what-if", "-o", "script", stdin=json.dumps(request)).stdout
    assert client.post("/what-if?script=true", json=request).json["script"] == printed
    assert "script" not in client.post("/what-if", json=request).json


def test_a_budget_is_waited_for_but_not_for_ever(cluster):
    cluster.deploy(2)
    path = cluster.protect(1)
    plan = cluster.script("what-if", "--drain", "a")
    cluster.plane.call("PATCH", path, {"spec": {"maxUnavailable": 0}})
    cluster.plane.wait(
        lambda: not cluster.plane.call("GET", path)["status"]["disruptionsAllowed"], "the budget"
    )
    output = cluster.run(timeout=1, exit_code=1)
    assert "disruption budget" in output
    assert "uncordon a" in output

    def relax(output):
        if "waiting for the disruption budget" in output:
            cluster.plane.call("PATCH", path, {"spec": {"maxUnavailable": 1}})

    assert "waiting for the disruption budget" in cluster.run(meanwhile=relax, exit_code=1)
    assert plan["evictions"][0]["uid"] not in cluster.places()


@pytest.mark.parametrize("trouble", ["is scheduled", "is not ready"])
def test_it_stops_when_a_replacement_does_not_come(cluster, trouble):
    cluster.deploy(2)
    cluster.patch_nodes("a", taints=[MAINTENANCE])
    plan = cluster.script("plan", "--safe")
    cluster.start_seconds = 1000
    cluster.patch_nodes("bc", unschedulable=trouble == "is scheduled")
    output = cluster.run(timeout=2, exit_code=1)
    assert trouble in output
    assert "Evicted 1 and skipped 0." in output
    assert plan["evictions"][1]["uid"] in cluster.places()


def test_a_replacement_that_is_forecast_to_pend_is_not_waited_for(cluster):
    cluster.deploy(2)
    cluster.patch_nodes("bc", unschedulable=True)
    assert cluster.script("what-if", "--drain", "a")["summary"]["outcomes"] == {"pending": 2}
    assert cluster.run().count("fits on no node") == 2


def steps(script):
    body = script[script.index("steps() {") :].splitlines()[1:-3]
    return [line.split() for line in body if not line.lstrip().startswith("#")]


def test_cordons_come_before_their_wave_and_evictions_in_plan_order():
    pods = [pod(f"web-{n}", name, "1", metadata={"uid": f"u{n}"}) for n, name in enumerate("abc")]
    write("cluster.json", [*map(node, "abc"), *pods])
    arguments = ("plan", "cluster.json", "-p", "CompactAndScale", "--safe", "--scoring", "LeastAllocated")
    plan = reply(*arguments)
    assert plan["summary"]["cordon"]
    expected = []
    for wave in range(1, plan["summary"]["waves"] + 1):
        expected += [["begin_wave", str(wave)]]
        expected += [
            ["cordon", each["node"]] for each in plan["summary"]["cordon"] if each["beforeWave"] == wave
        ]
        expected += [["evict", "shop", each["name"]] for each in plan["evictions"] if each["wave"] == wave]
        expected += [["end_wave"]]
    assert [words[:3] for words in steps(podplan(*arguments, "-o", "script").stdout)] == [
        *expected,
        *(["expect_empty", name] for name in plan["summary"]["nodesFreed"]),
        ["finish"],
    ]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_text_from_the_snapshot_never_runs(folder, shell):
    odd = "x'; touch a; '$(touch b)`touch c`\"\ntouch d #"
    nodes = [node("a", taints=[{"key": odd, "effect": "NoSchedule"}]), node(odd)]
    pods = [pod(odd, "a", metadata={"uid": "u"}), pod("uid", "a", metadata={"uid": odd}), pod("none", "a")]
    result = podplan(
        "plan", "-o", "script", stdin=json.dumps([*nodes, *pods, pod("ok", "a", metadata={"uid": "u"})])
    )
    assert "skips 3 pods" in result.stderr
    command = [shell, "-s", "--", "--kubectl", "true"]  # which lists no pods
    done = subprocess.run(command, input=result.stdout, capture_output=True, text=True, check=False)
    assert done.stdout.endswith("Evicted 0 and skipped 4.\n")
    assert done.returncode == 1
    assert list(folder.iterdir()) == []
