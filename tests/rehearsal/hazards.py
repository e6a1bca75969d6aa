"""Workloads that an eviction would harm, although each of their pods looks as if it could move.

Each is set up in a namespace of its own. At its `yield` its pods start, and then it may change something.
"""

import json
import random

from tests.rehearsal.cluster import NEVER_READY, pod_spec
from tests.support.clusters import ZONE
from tests.support.objects import required, spread, term

OPT_OUTS = {
    "karpenter.sh/do-not-disrupt": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "descheduler.alpha.kubernetes.io/prefer-no-eviction": "true",
}


def jobs(cluster, namespace):
    pod = pod_spec(0.25, restartPolicy="Never")
    cluster.add_workload("Job", namespace, "once", pod, parallelism=3, backoffLimit=0)
    cluster.add_workload("Job", namespace, "retried", pod, parallelism=2)
    yield


def opted_out(cluster, namespace):
    for number, annotation in enumerate(OPT_OUTS.items()):
        cluster.add_workload("Deployment", namespace, f"stay-{number}", pod_spec(0.25), [annotation])
    yield


def owner_is_no_controller(cluster, namespace):
    uid = cluster.create("ConfigMap", "run", namespace)["metadata"]["uid"]
    owners = {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "run", "uid": uid}]}
    for number in range(2):
        cluster.create("Pod", f"step-{number}", namespace, metadata=owners, spec=pod_spec(0.25))
    yield


def pinned_by_template(cluster, namespace):
    cluster.add_workload("Deployment", namespace, "pinned", pod_spec(0.25, nodeName="old-1"), replicas=2)
    yield


def newer_template(cluster, namespace):
    spec = {"replicas": 4, "updateStrategy": {"type": "OnDelete"}, "podManagementPolicy": "Parallel"}
    owner = cluster.add_workload("StatefulSet", namespace, "db", pod_spec(0.25), **spec)
    yield
    cluster.patch(owner, {"spec": {"template": {"spec": pod_spec(12)}}})


def shrunk_in_place(cluster, namespace):
    cluster.add_workload("Deployment", namespace, "jvm", pod_spec(3), replicas=2)
    yield
    smaller = json.dumps({"spec": pod_spec(0.25)})
    for pod in cluster.pods(namespace):
        name = pod["metadata"]["name"]
        cluster.plane.kubectl("patch", "pod", "-n", namespace, name, "--subresource=resize", "-p", smaller)


def over_quota(cluster, namespace):
    cluster.add_workload("Deployment", namespace, "api", pod_spec(0.5), replicas=4)
    yield
    quota = cluster.create("ResourceQuota", "cpu", namespace, spec={"hard": {"requests.cpu": "1"}})
    cluster.plane.wait(lambda: cluster.plane.call("GET", cluster.plane.path(quota))["status"], "the quota")


def stricter_pod_security(cluster, namespace):
    cluster.add_workload("Deployment", namespace, "legacy", pod_spec(0.25), replicas=4)
    yield
    cluster.plane.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")


def volume_labelled_with_zone(cluster, namespace):
    cluster.add_node("old-far", "d")
    disk, size = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}, {"storage": "1Gi"}
    volume = {**disk, "capacity": size, "csi": {"driver": "disk.example.com", "volumeHandle": "1"}}
    cluster.create("PersistentVolume", namespace, metadata={"labels": {ZONE: "d"}}, spec=volume)
    wanted = {**disk, "volumeName": namespace, "resources": {"requests": size}}
    path = cluster.plane.path(cluster.create("PersistentVolumeClaim", "data", namespace, spec=wanted))
    cluster.plane.wait(lambda: cluster.plane.call("GET", path)["status"]["phase"] == "Bound", "the claim")
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    cluster.add_workload("StatefulSet", namespace, "zk", pod_spec(0.5, volumes=volumes))
    yield
    cluster.taint("old-far", "maintenance")


def queue_waits_for_room(cluster, namespace):
    """Two pods keep restarting, and two of a higher priority wait for their room."""
    cluster.create(
        "PriorityClass", "first", version="scheduling.k8s.io/v1", value=100, preemptionPolicy="Never"
    )
    for number in range(2):
        cluster.add_node(f"batch-{number}", "a", pool="batch")
        cluster.taint(f"batch-{number}", "batch")
    pod = pod_spec(5, nodeSelector={"pool": "batch"}, tolerations=[{"key": "batch", "operator": "Exists"}])
    cluster.add_workload("Deployment", namespace, "serve", pod, replicas=2)
    yield
    status = {"name": "app", "image": "app", "imageID": "", "ready": True, "restartCount": 150}
    for each in cluster.pods(namespace):
        cluster.patch(each, {"status": {"containerStatuses": [status]}}, "/status")
    cluster.add_workload("Deployment", namespace, "queued", pod | {"priorityClassName": "first"}, replicas=2)


def stuck_rollout(cluster, namespace):
    owner = cluster.add_workload("Deployment", namespace, "cart", pod_spec(0.25), replicas=4)
    yield
    cluster.patch(owner, {"spec": {"template": {"spec": pod_spec(0.5, NEVER_READY)}}})
    path = cluster.plane.path(owner)
    cluster.plane.wait(
        lambda: cluster.plane.call("GET", path)["status"].get("updatedReplicas") == 2, "the rollout"
    )


HAZARDS = (
    jobs,
    opted_out,
    owner_is_no_controller,
    pinned_by_template,
    newer_template,
    shrunk_in_place,
    over_quota,
    stricter_pod_security,
    volume_labelled_with_zone,
    queue_waits_for_room,
    stuck_rollout,
)


def build(cluster, seed):
    """The hazards land on the old nodes, and ordinary workloads on those and newer ones. Some stay empty."""
    shop = cluster.add_namespace("shop")
    _add_nodes(cluster, "old", 6)
    cluster.add_workload("DaemonSet", shop, "agent", pod_spec(0.1, tolerations=[{"operator": "Exists"}]))
    stages = [each(cluster, cluster.add_namespace(each.__name__.replace("_", "-"))) for each in HAZARDS]
    for stage in stages:
        next(stage)
    cluster.settle()
    _add_nodes(cluster, "new", 6)
    _add_ordinary_workloads(cluster, shop, random.Random(seed))
    cluster.settle()
    for stage in stages:
        next(stage, None)
    _add_nodes(cluster, "spare", 3)
    for number in range(4):
        cluster.taint(f"old-{number}", "maintenance")
    cluster.settle()


def _add_nodes(cluster, prefix, count):
    for number in range(count):
        cluster.add_node(f"{prefix}-{number}", "abc"[number % 3])


def _add_ordinary_workloads(cluster, namespace, rng):
    for name in (f"web-{number}" for number in range(14)):
        apart = {"affinity": required("podAntiAffinity", term(name))}
        over_zones = {"topologySpreadConstraints": [spread(name, ZONE, "ScheduleAnyway")]}
        pod = pod_spec(rng.choice([0.25, 0.5, 0.5, 1]), **rng.choice([{}, {}, apart, over_zones]))
        cluster.add_workload("Deployment", namespace, name, pod, replicas=rng.randint(2, 6))
        if rng.random() < 0.5:
            spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": name}}}
            cluster.create("PodDisruptionBudget", name, namespace, "policy/v1", spec=spec)
