"""Create objects on a real control plane, and stand in for its kubelets."""

import time

from tests.support.clusters import HOST, ZONE

CONTROLLERS = (
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "job",
    "disruption",
    "resourcequota",
    "serviceaccount",
    "persistentvolume-binder",
    "garbagecollector",
)
NEVER_READY = "broken"  # an image


def pod_spec(cpu, image="app", **fields):
    requests = {"cpu": f"{round(cpu * 1000)}m", "memory": f"{round(cpu * 2048)}Mi"}
    return {"containers": [{"name": "app", "image": image, "resources": {"requests": requests}}], **fields}


def is_ready(pod):
    conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


class LiveCluster:
    def __init__(self, plane):
        self.plane = plane

    def create(self, kind, name, namespace=None, version="v1", metadata=(), **fields):
        head = {"apiVersion": version, "kind": kind}
        metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **dict(metadata)}
        item = {**head, "metadata": metadata, **fields}
        return self.plane.call("POST", self.plane.path(item).rpartition("/")[0], item) | head

    def patch(self, item, change, subresource=""):
        self.plane.call("PATCH", self.plane.path(item) + subresource, change)

    def add_node(self, name, zone, **labels):
        room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
        node = self.create("Node", name, metadata={"labels": {HOST: name, ZONE: zone, **labels}})
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        self.patch(node, {"status": status}, "/status")
        self.patch(node, {"spec": {"taints": None}})  # admission taints a new node as not ready

    def taint(self, name, key):
        taints = [{"key": key, "effect": "NoSchedule"}]
        self.plane.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": taints}})

    def add_namespace(self, name):
        self.create("Namespace", name)
        account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
        self.plane.wait(lambda: self.plane.request("GET", account)[0] == 200, "a service account")
        return name

    def add_workload(self, kind, namespace, name, pod, annotations=(), **spec):
        labels = {"app": name}
        spec["template"] = {"metadata": {"labels": labels, "annotations": dict(annotations)}, "spec": pod}
        if kind == "Job":
            return self.create(kind, name, namespace, "batch/v1", spec=spec)
        return self.create(
            kind, name, namespace, "apps/v1", spec={"selector": {"matchLabels": labels}, **spec}
        )

    def pods(self, namespace=None):
        path = f"/api/v1/namespaces/{namespace}/pods" if namespace else "/api/v1/pods"
        return [{"apiVersion": "v1", "kind": "Pod", **each} for each in self.plane.call("GET", path)["items"]]

    def run_kubelets(self):
        """Start the pods that are scheduled and end those that are deleted. Return the pods as they were."""
        pods = self.pods()
        for pod in (each for each in pods if each["spec"].get("nodeName")):
            path = self.plane.path(pod)
            if "deletionTimestamp" in pod["metadata"]:
                self.plane.request("PATCH", f"{path}/status", {"status": {"phase": "Failed"}})
                same_pod = {"uid": pod["metadata"]["uid"]}
                self.plane.request("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": same_pod})
            elif pod["status"]["phase"] == "Pending":
                ready = str(pod["spec"]["containers"][0]["image"] != NEVER_READY)
                status = {"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]}
                self.plane.request("PATCH", f"{path}/status", {"status": status})
        return pods

    def settle(self, quiet_seconds=1.0):
        """Run the kubelets until no pod has changed for a while."""
        versions, since = None, 0.0

        def is_quiet():
            nonlocal versions, since
            latest = {pod["metadata"]["resourceVersion"] for pod in self.run_kubelets()}
            if latest != versions:
                versions, since = latest, time.monotonic()
            return time.monotonic() - since >= quiet_seconds

        self.plane.wait(is_quiet, "the pods to settle", interval=0.25)
