"""Preemption and the volume filters, against kube-scheduler itself."""

import random
from collections import Counter

import pytest

from app.planning.cluster.state import Cluster
from app.planning.scheduler.scheduler import Scheduler
from tests.support.clusters import HOST, ZONE
from tests.support.control_plane import ControlPlane
from tests.support.objects import ago, budget, node, pod, required, spread, term
from tests.support.planning import claim, csi_node, mounts, pending, snapshot_of, volume

NODES = {"a": "east", "b": "east", "c": "west", "d": "west", "e": None}
APPS = ("web", "db", "batch")
DISKS = 12
PROBES = 20


def full_cluster(rng):
    items = [node(name, 8, zone=zone) for name, zone in NODES.items()]
    items += [csi_node(name, rng.randint(1, 2)) for name in NODES]
    for number in range(DISKS):
        modes = [rng.choice(["ReadWriteMany", "ReadWriteOncePod"])]
        labels = rng.choice([{}, {ZONE: "east"}, {"failure-domain.beta.kubernetes.io/zone": "west"}])
        bound = claim(f"disk-{number}", accessModes=modes, resources={"requests": {"storage": "1Gi"}})
        bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        items += [bound, volume(f"disk-{number}", labels, accessModes=modes, capacity={"storage": "1Gi"})]
    hours = iter(rng.sample(range(1, 99), 20))
    for name in NODES:
        for number in range(4):
            fields = {"priority": rng.choice([0, 0, 10, 20]), "hours": next(hours), "kind": None}
            items.append(pod(f"{rng.choice(APPS)}-{name}{number}", name, rng.choice([1, 2, 2]), **fields))
    status = {"disruptionsAllowed": 1, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    return [*items, budget("db", maxUnavailable=1) | {"status": status}]


def probe(rng, number):
    rules = rng.choice(
        [
            {},
            {"affinity": required("podAntiAffinity", term(rng.choice(APPS), rng.choice([HOST, ZONE])))},
            {"topologySpreadConstraints": [spread(rng.choice(APPS), ZONE)]},
            *({"volumes": mounts(*(f"disk-{n}" for n in rng.sample(range(DISKS), size)))} for size in (1, 2)),
        ]
    )
    priority = rng.choice([0, 5, 15, 25])
    return pending(
        f"{rng.choice(APPS)}-{number}", rng.choice([0.5, 1, 3]), kind=None, priority=priority, **rules
    )


def pods(plane):
    return [each | {"apiVersion": "v1", "kind": "Pod"} for each in plane.call("GET", "/api/v1/pods")["items"]]


def predicted(items, new):
    new = new | {"spec": new["spec"] | {"schedulingGates": [{"name": "held"}]}}  # keeps it out of the queue
    snapshot = snapshot_of([*items, new])
    scheduler = Scheduler(Cluster(snapshot), "LeastAllocated")
    decision = scheduler.choose(snapshot.find_pod(f"shop/{new['metadata']['name']}", ""))
    return [snapshot.nodes[each].name for each in decision.nodes], decision


def observed(plane, new, started):
    """Return the pod's node and victims, or the scheduler's message. The pod stays only if it has a node."""
    victims, seen = set(), {}

    def is_decided():
        seen.update(plane.call("GET", plane.path(new)))
        for each in pods(plane):
            if "deletionTimestamp" in each["metadata"]:
                victims.add(each["metadata"]["name"])
                plane.remove([each])
        is_refused = any(
            "preemption: 0/" in each.get("message", "") for each in seen["status"].get("conditions", ())
        )
        return seen["spec"].get("nodeName") or (is_refused and not victims)

    plane.load([new | {"status": {}}])
    plane.wait(is_decided, "the scheduler")
    if place := seen["spec"].get("nodeName"):
        # Pods that have not started tie as victims, and the scheduler breaks that tie at random.
        plane.call("PATCH", f"{plane.path(new)}/status", {"status": {"startTime": started}})
        return place, victims, None
    plane.remove([new])
    return None, victims, seen["status"]["conditions"][0]["message"]


@pytest.mark.parametrize("seed", [1])
def test_nodes_victims_and_reasons_are_the_schedulers(seed):
    rng, seen = random.Random(seed), Counter()
    with ControlPlane() as plane:
        plane.load(items := full_cluster(rng))
        unchanging = [each for each in items if each["kind"] != "Pod"]
        plane.start_scheduler(preempt=True)
        for number in range(PROBES):
            new = probe(rng, number)
            nodes, decision = predicted(unchanging + pods(plane), new)
            place, victims, message = observed(plane, new, ago(-number))
            assert place in (nodes or [None]), new
            if place is None:
                assert message.startswith(decision.reason)
            elif place == nodes[0]:
                assert victims == {each.name for each in decision.victims}, new
            seen["preempts" if victims else "fits" if place else "pending"] += 1
    assert len(seen) == 3
