"""Plans against a real API server and scheduler."""

import pytest

from tests.support.clusters import Shape, make_cluster
from tests.support.objects import plan
from tests.support.replay import tally


@pytest.mark.parametrize(
    ("seed", "profiles"),
    [(1, ["AffinityAndTaints", "TopologyAndDuplicates", "LongLifecycle"]), (2, ["CompactAndScale"])],
)
def test_a_safe_plan_holds_on_a_real_control_plane(seed, profiles):
    items = make_cluster(seed, Shape(30, 600, pdbs=True))
    counts = tally(items, plan(items, *profiles, safe=True))
    assert (counts["refused"], counts["pending"]) == (0, 0)
    # The real scheduler breaks ties at random, and later placements follow from earlier ones.
    assert counts["right"] >= 0.95 * counts["evictions"] > 0
