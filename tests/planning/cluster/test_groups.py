import random

import pytest
from msgspec.structs import replace

from app.planning.cluster import groups
from app.planning.cluster.state import Cluster, replacement_of
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE
from tests.support.clusters import Shape, make_cluster
from tests.support.planning import snapshot_of


def verdicts(cluster, templates):
    scheduler = Scheduler(cluster, "LeastAllocated")
    everywhere = cluster.nodes.everywhere.nonzero()[0]
    return [(scheduler.feasible(t).tolist(), scheduler.scores(t, everywhere).tolist()) for t in templates]


@pytest.mark.parametrize("seed", range(6))
def test_after_replacements_the_scheduler_sees_what_a_new_snapshot_would_show_it(seed, monkeypatch):
    monkeypatch.setattr(groups, "_LARGE", 8)  # so that there are groups of both sorts
    rng, items = random.Random(seed), make_cluster(seed, Shape(30, 500, rules=0.5))
    snapshot, rebuilt = snapshot_of(items), snapshot_of(items)
    cluster = Cluster(snapshot)
    templates = list(cluster.pods.replicas)
    before = verdicts(cluster, templates[::2])  # the groups of the other half are made after the changes
    with cluster.trial():
        for pod in rng.sample([pod for pod in snapshot.pods if not (pod.finished or pod.terminating)], 150):
            other = rng.choice([each for each in templates if each.namespace == pod.template.namespace])
            node = rng.randrange(cluster.nodes.count)
            cluster.place(pod, NOWHERE)
            cluster.place(replacement_of(pod, replace(other)), node)
        rebuilt.pods = [replace(cluster.occupant(pod), home=cluster.node_of(pod)) for pod in snapshot.pods]
        fresh = Cluster(rebuilt)
        fresh.workloads = cluster.workloads
        assert verdicts(cluster, templates) == verdicts(fresh, templates)
    assert verdicts(cluster, templates[::2]) == before
