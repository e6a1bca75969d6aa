"""One test's workloads on the shared control plane, and the kubelets that it lacks."""

import itertools
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

from tests.support.commands import deployment, podplan, reply, write
from tests.support.objects import budget, node
from tests.support.server import PODPLAN, ForkedCommand

_namespaces = (f"shop-{number}" for number in itertools.count())


def _ready_now():
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": now}
    return {"status": {"phase": "Running", "conditions": [ready]}}


class Shop:
    def __init__(self, plane):
        self.plane, self.namespace, self.created = plane, next(_namespaces), []
        self.flags = ["--kubeconfig", str(plane.kubeconfig)]
        self.start_seconds = 0  # how long a pod takes to become ready
        self.stop_seconds = 0  # and to terminate
        self.most_terminating = 0
        self.fewest_ready = None  # by app, over all runs
        self._scheduled_at, self._deleted_at = {}, {}

    def create(self, *items):
        for item in items:
            item["metadata"]["namespace"] = self.namespace
        self.created += items
        self.plane.load(items)

    def deploy(self, replicas, kind="Deployment", on="a", name="web", cpu="500m", claims=None, **pod_spec):
        """Start the pods on the nodes in `on`."""
        others = {each["metadata"]["name"] for each in self.nodes()} - set(on)
        self.patch_nodes(others, unschedulable=True)
        workload = deployment(name, cpu, replicas) | {"kind": kind}
        workload["spec"]["selector"] = {"matchLabels": {"app": name}}
        workload["spec"]["template"]["metadata"] = {"labels": {"app": name}}
        workload["spec"]["template"]["spec"] |= pod_spec
        workload["spec"]["template"]["spec"]["containers"][0]["image"] = name
        workload["spec"] |= {"volumeClaimTemplates": claims} if claims else {}
        self.create(workload)
        self.await_ready(replicas, name)
        self.patch_nodes(others, unschedulable=False)
        return self.plane.path(workload)

    def await_ready(self, count, name="web"):
        self.plane.wait(lambda: self.tick()[name] == count, "the pods", interval=0.1)

    def protect(self, **spec):
        self.create(protection := budget("web", **spec))
        path = self.plane.path(protection)
        self.plane.wait(lambda: self.plane.call("GET", path)["status"].get("currentHealthy"), "the budget")
        return path

    def nodes(self):
        return self.plane.call("GET", "/api/v1/nodes")["items"]

    def patch_nodes(self, names, **spec):
        for name in names:
            self.plane.call("PATCH", f"/api/v1/nodes/{name}", {"spec": spec})

    def cordoned(self):
        return {each["metadata"]["name"] for each in self.nodes() if each["spec"].get("unschedulable")}

    def pods(self):
        items = self.plane.call("GET", f"/api/v1/namespaces/{self.namespace}/pods")["items"]
        return [{"apiVersion": "v1", "kind": "Pod", **each} for each in items]

    def places(self):
        return {each["metadata"]["uid"]: each["spec"].get("nodeName") for each in self.pods()}

    def tick(self):
        """Start and end pods as a kubelet would, and return how many of each app were ready."""
        ready, pods = Counter(), self.pods()
        terminating = sum("deletionTimestamp" in each["metadata"] for each in pods)
        self.most_terminating = max(self.most_terminating, terminating)
        for each in pods:
            if "deletionTimestamp" in each["metadata"]:
                since = self._deleted_at.setdefault(each["metadata"]["uid"], time.monotonic())
                if time.monotonic() - since >= self.stop_seconds:
                    self.plane.remove([each])
            elif each["status"]["phase"] == "Running":
                ready[each["metadata"]["labels"]["app"]] += 1
            elif "nodeName" in each["spec"]:
                since = self._scheduled_at.setdefault(each["metadata"]["uid"], time.monotonic())
                if time.monotonic() - since >= self.start_seconds:
                    self.plane.request("PATCH", f"{self.plane.path(each)}/status", _ready_now())
        return ready

    def plan(self, *arguments):
        """Take a snapshot, and save the plan that `apply` carries out."""
        podplan("snapshot", "cluster.json", *self.flags)
        write("plan.json", plan := reply(*arguments, "cluster.json"))
        return plan

    def apply(self, *flags, exit_code=0, timeout=30, meanwhile=lambda output: None, script=None):
        """Return the output. `meanwhile` may end the run, by returning "kill" or "terminate"."""
        flags = [*self.flags, "--timeout", str(timeout), *flags]
        environment = os.environ | {"PATH": f"{Path(PODPLAN).parent}{os.pathsep}{os.environ['PATH']}"}
        log, deadline = Path(write("log", "")).absolute(), time.monotonic() + 120
        self.fewest_ready = self.fewest_ready or self.tick()
        if script:
            with log.open("w") as out:
                process = subprocess.Popen(["sh", script, *flags], stdout=out, stderr=out, env=environment)
        else:
            process = ForkedCommand(
                ["apply", "plan.json", "--yes", *flags], environment, Path.cwd(), log, log
            )
        try:
            while process.poll() is None and time.monotonic() < deadline:
                ready = self.tick()
                self.fewest_ready = {app: min(count, ready[app]) for app, count in self.fewest_ready.items()}
                if (order := meanwhile(log.read_text())) == "kill":
                    break
                if order == "terminate":
                    process.terminate()
                    process.wait(60)
                time.sleep(0.1)
        finally:
            process.kill()
        assert process.wait() == exit_code, log.read_text()
        return log.read_text()

    def apply_until(self, text, *flags):
        self.apply(*flags, exit_code=-9, meanwhile=lambda output: text in output and "kill")

    def clear(self):
        """There is no garbage collector either."""
        # A terminating namespace takes nothing new, so a controller that lags cannot leave a pod behind.
        self.plane.request("DELETE", f"/api/v1/namespaces/{self.namespace}")
        self.plane.remove(self.created)
        self.plane.call("DELETE", f"/apis/apps/v1/namespaces/{self.namespace}/replicasets")
        self.plane.wait(lambda: not (self.plane.remove(self.pods()) or self.pods()), "the pods to go")
        self.plane.call("DELETE", "/api/v1/nodes")
        self.plane.load(node(name) for name in "abc")
