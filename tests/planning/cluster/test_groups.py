import random

import pytest
from msgspec.structs import replace

from app.planning.cluster import groups
from app.planning.cluster.state import Cluster, replacement_of
from app.planning.scheduler import spread as spread_plugin
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE
from tests.support.clusters import HOST, ZONE, Shape, make_cluster
from tests.support.objects import plan, spread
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
        rebuilt.pods = [replace(cluster.occupant(pod), node=cluster.node_of(pod)) for pod in snapshot.pods]
        fresh = Cluster(rebuilt)
        fresh.workloads = cluster.workloads
        assert verdicts(cluster, templates) == verdicts(fresh, templates)
    assert verdicts(cluster, templates[::2]) == before


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{}, {"safe": True}])
def test_a_plan_is_the_same_whether_counts_are_kept_or_made_afresh(seed, options, monkeypatch):
    items = make_cluster(seed, Shape(9, 150, rules=0.3))
    everything = {"labelSelector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}}
    for each in [item for item in items if item["kind"] == "Pod"][9::20]:
        constraints = [spread("", key, "ScheduleAnyway") | everything for key in (ZONE, HOST)]
        each["spec"] = each["spec"] | {"topologySpreadConstraints": constraints}

    def plan_with(large, tabulated):
        monkeypatch.setattr(groups, "_LARGE", large)
        monkeypatch.setattr(groups, "_MOST_DOMAIN_COUNTS", 1)
        monkeypatch.setattr(spread_plugin, "_TABULATED", tabulated)
        return plan(items, "SoftTopologyAndDuplicates", "LifecycleAndUtilization", **options)

    afresh = plan_with(large=len(items), tabulated=0)
    assert afresh["evictions"]
    assert plan_with(large=2, tabulated=10_000) == afresh
