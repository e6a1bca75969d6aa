import random

import pytest

from app.planning.cluster.state import Cluster
from app.planning.snapshot.model import NOWHERE
from tests.support.clusters import Shape, make_cluster
from tests.support.planning import snapshot_of


@pytest.fixture
def cluster():
    return Cluster(snapshot_of(make_cluster(1, Shape(6, 60))))


def state(cluster):
    columns = (cluster.location, cluster.cordoned, cluster.load, cluster.free["cpu"], cluster.free["pods"])
    return [column.tolist() for column in columns]


def change(cluster, seed):
    rng = random.Random(seed)
    for _ in range(20):
        cluster.place(rng.choice(cluster.snapshot.pods), rng.randrange(NOWHERE, cluster.nodes.count))
        rng.choice([cluster.cordon, cluster.uncordon])(rng.randrange(cluster.nodes.count))


def test_an_inner_trial_undoes_only_its_own_changes(cluster):
    with cluster.trial() as outer:
        change(cluster, 1)
        before = state(cluster)
        with cluster.trial():
            change(cluster, 2)
            assert state(cluster) != before
        outer.keep()
    assert state(cluster) == before


def test_an_outer_trial_undoes_what_an_inner_one_kept(cluster):
    before, undone = state(cluster), []
    with cluster.trial():
        with cluster.trial() as inner:
            change(cluster, 1)
            cluster.on_rollback(lambda: undone.append("inner"))
            inner.keep()
        assert state(cluster) != before
        assert not undone
    assert state(cluster) == before
    assert undone == ["inner"]


def test_a_failed_or_removed_node_comes_back_with_its_pods(cluster):
    before, pods = state(cluster), cluster.pods_on(0)
    with cluster.trial():
        cluster.fail_node(0)
        cluster.remove_node(1)
        assert cluster.pods_on(0) == cluster.pods_on(1) == []
        assert cluster.present[:2].tolist() == [True, False]
    assert (state(cluster), cluster.pods_on(0)) == (before, pods)
    assert pods
    assert cluster.present.all()
    assert not cluster.failed.any()
