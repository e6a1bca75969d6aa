"""A plan has to hold whichever way the scheduler breaks ties."""

import random
from itertools import product

import numpy as np
import pytest

from app.planning.cluster.state import Cluster
from app.planning.consolidation import search
from app.planning.consolidation.drain.proof import can_crowd_out
from app.planning.consolidation.drain.simulation import sample_size
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE
from tests.support.consolidation import consolidate, consolidate_fleet, freed, priced
from tests.support.fleets import make_fleet
from tests.support.objects import evicted, key, pod, required, term
from tests.support.planning import snapshot_of
from tests.support.replay import tally


class Replay:
    """The plan's evictions, with its cordons in place."""

    def __init__(self, items, reply):
        snapshot = snapshot_of(items)
        self.cluster = Cluster(snapshot)
        self.scheduler = Scheduler(self.cluster, "LeastAllocated")
        self.cluster.cordon([self.cluster.nodes.index[name] for name in freed(reply)])
        self.pods = [snapshot.find_pod(key(each), "") for each in reply["evictions"]]

    def _tied(self, moved):
        self.cluster.place(moved, NOWHERE)
        return self.scheduler.best_nodes(moved.template).tolist()

    def holds_on_every_tie(self, first=0):
        if first == len(self.pods):
            return True
        with self.cluster.trial():
            for node in (tied := self._tied(self.pods[first])):
                self.cluster.place(self.pods[first], node)
                if not self.holds_on_every_tie(first + 1):
                    return False
        return bool(tied)

    def holds_once(self, rng):
        with self.cluster.trial():
            for moved in self.pods:
                if not (tied := self._tied(moved)):
                    return False
                self.cluster.place(moved, rng.choice(tied))
        return True


def test_a_tie_that_could_strand_a_pod_is_avoided():
    """If `any` went first, it would tie for both nodes, and could take the only one that `ssd` may use."""
    nodes = [priced("old", 9), priced("a", 1), priced("b", 1, labels={"disk": "ssd"})]
    bare = [pod(f"debug{name}", name, "4", kind=None) for name in "ab"]
    pods = [pod("any", "old", "5"), pod("ssd", "old", "2", nodeSelector={"disk": "ssd"})]
    reply = consolidate(nodes + bare + pods, maxFill=100)
    assert (evicted(reply), reply["summary"]["assurance"]["level"]) == (["ssd", "any"], "proved")


def tight_cluster(seed):
    rng = random.Random(seed)
    items = [priced(f"n{number}", 1, 6) for number in range(6)]
    for number, place in product(range(6), range(2)):
        app = rng.choice("pqrstu") + str(place)
        rules = {"affinity": required("podAntiAffinity", term(app))} if app < "r" else {}
        items.append(pod(f"{app}-{number}", f"n{number}", str(1 + ord(app[0]) % 3), **rules))
    return items


@pytest.mark.parametrize("seed", range(10))
def test_a_proved_plan_holds_on_every_tie(seed):
    items = tight_cluster(seed)
    reply = consolidate(items, maxFill=100)
    assert freed(reply) and reply["summary"]["assurance"]["level"] == "proved"
    assert Replay(items, reply).holds_on_every_tie()


def test_pods_that_cannot_crowd_one_out_do_not_in_any_placement():
    rng, certain = np.random.default_rng(1), 0
    for _ in range(400):
        earlier, spare = rng.integers(0, 6, (5, 2)).astype(float), rng.integers(0, 12, (3, 2)).astype(float)
        placements = np.eye(3)[list(product(range(3), repeat=5))]
        is_possible = (placements.transpose(0, 2, 1) @ earlier > spare).any(axis=2).all(axis=1).any()
        assert can_crowd_out(earlier, spare) or not is_possible
        certain += not can_crowd_out(earlier, spare)
    assert certain > 100


@pytest.mark.parametrize(("nodes", "scored"), [(50, 100), (200, 100), (500, 230), (5000, 500), (6000, 300)])
def test_the_sample_is_the_stock_schedulers(nodes, scored):
    assert sample_size(nodes) == scored


@pytest.mark.parametrize(
    ("kind", "nodes", "level", "share"),
    [("web", 24, "proved", 93), ("gpu", 30, "proved", 93), ("web", 240, "tried", 80)],
)
def test_a_fleet_comes_near_its_bound_and_holds_on_random_ties(kind, nodes, level, share, monkeypatch):
    monkeypatch.setattr(search, "_MOST_PLACEMENTS", 3000)
    fleet, rng = make_fleet(kind, 1, nodes, 0.5), random.Random(1)
    reply = consolidate_fleet(fleet, maxFill=100)
    assert reply["summary"]["assurance"]["level"] == level and reply["summary"]["shareOfBound"] >= share
    replay = Replay(fleet["snapshot"], reply)
    assert all(replay.holds_once(rng) for _ in range(3))


def test_a_plan_holds_on_the_real_scheduler():
    fleet = make_fleet("web", 2, 15, 0.5)
    reply = consolidate_fleet(fleet, maxFill=100)
    counts = tally(fleet["snapshot"], reply)
    assert counts["moves"] == counts["evictions"] > 20
    assert counts["freed"] == len(freed(reply))
