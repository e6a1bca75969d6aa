"""Properties of every plan, on seeded synthetic clusters."""

import random
from collections import Counter

import msgspec
import pytest

from app.planning.report.reply import Plan
from tests.support.clusters import Shape, make_cluster
from tests.support.objects import EVICT, carried_out, for_placement, key, plan

PROFILE_SETS = [
    ("AffinityAndTaints", "TopologyAndDuplicates", "LifecycleAndUtilization"),
    ("AffinityAndTaints", "SoftTopologyAndDuplicates", "CompactAndScale"),
]


@pytest.fixture(scope="module", params=range(12))
def items(request):
    return make_cluster(request.param, Shape(12, 160, drift=0.2, rules=0.3, max_replicas=20, pdbs=True))


@pytest.fixture(scope="module", params=PROFILE_SETS, ids=lambda profiles: profiles[-1])
def profiles(request):
    return request.param


@pytest.fixture(scope="module")
def replies(items, profiles):
    return {mode: plan(items, *profiles, safe=mode == "safe") for mode in ("plain", "safe")}


@pytest.fixture(params=["plain", "safe"])
def reply(request, replies):
    return replies[request.param]


def pods_by_key(items):
    return {key(item["metadata"]): item for item in items if item["kind"] == "Pod"}


def is_protected(pod):
    meta, spec = pod["metadata"], pod["spec"]
    if meta["namespace"] == "kube-system" or meta["namespace"].startswith("openshift-"):
        return True
    owners = {owner["kind"] for owner in meta.get("ownerReferences", [])}
    stores = any(each.keys() & {"emptyDir", "hostPath", "persistentVolumeClaim"} for each in spec["volumes"])
    held = (
        not owners - {"Node", "DaemonSet"} or spec["priority"] >= 2e9 or stores or "deletionTimestamp" in meta
    )
    return held and EVICT not in meta.get("annotations", {})


def test_no_plan_names_a_protected_pod_or_one_pod_twice(items, reply):
    pods, named = pods_by_key(items), list(map(key, reply["evictions"] + reply["blocked"]))
    assert not [eviction for eviction in reply["evictions"] if is_protected(pods[key(eviction)])]
    assert len(named) == len(set(named))


def test_no_wave_overdraws_a_budget(items, reply):
    budgets = (item for item in items if item["kind"] == "PodDisruptionBudget")
    allowed = {each["metadata"]["name"]: each["status"]["disruptionsAllowed"] for each in budgets}
    pods, spent = pods_by_key(items), Counter()
    for eviction in reply["evictions"]:
        pod = pods[key(eviction)]
        if pod["status"]["conditions"][0]["status"] == "True" and "deletionTimestamp" not in pod["metadata"]:
            spent[eviction["wave"], pod["metadata"]["labels"]["app"]] += 1
    assert not [app for (_, app), count in spent.items() if count > allowed.get(app, count)]


def test_the_order_of_the_input_changes_nothing(items, profiles, reply):
    shuffled = random.Random(1).sample(items + items[::7], len(items) + len(items[::7]))
    assert plan(shuffled, *profiles, safe=reply["summary"]["safe"]) == reply


def test_the_reply_is_as_documented(reply):
    assert msgspec.json.decode(msgspec.json.encode(msgspec.convert(reply, Plan))) == reply
    assert all(
        row["reason"] for part in ("evictions", "blocked", "strategies", "nodes") for row in reply[part]
    )


def test_forecasting_does_not_change_which_pods_a_plain_plan_names(items, profiles, replies):
    with_forecasts = replies["plain"]["evictions"]
    without = plan(items, *profiles, forecast=False)["evictions"]
    assert [{**eviction, "forecast": None, "hazards": None} for eviction in with_forecasts] == [
        {**eviction, "forecast": None, "hazards": None} for eviction in without
    ]


def test_a_safe_plan_moves_what_it_evicts_in_ordered_waves(replies):
    reply = replies["safe"]
    assert {eviction["forecast"]["outcome"] for eviction in for_placement(reply)} <= {"moves"}
    assert "pending" not in reply["summary"]["outcomes"]
    numbers = [eviction["wave"] for eviction in reply["evictions"]]
    assert numbers == sorted(numbers)
    assert set(numbers) == set(range(1, reply["summary"]["waves"] + 1))
    compacted = {each["node"] for each in reply["evictions"] if each["strategy"] == "HighNodeUtilization"}
    assert compacted <= set(reply["summary"]["nodesFreed"])


@pytest.mark.parametrize("profiles", PROFILE_SETS, ids=lambda profiles: profiles[-1])
def test_safe_plans_settle(profiles):
    # A stock scheduler sends other strategies' pods to the emptiest nodes, which a second plan then compacts.
    options = {
        "safe": True,
        "scoring": "MostAllocated" if "CompactAndScale" in profiles else "LeastAllocated",
    }
    first = second = 0
    for seed in range(8):
        items = make_cluster(seed, Shape(30, 600, pdbs=True))
        reply = plan(items, *profiles, **options)
        first += len(for_placement(reply))
        second += len(for_placement(plan(carried_out(items, reply), *profiles, **options)))
    assert second <= first * 0.02 < first
