import pytest

from app.errors import InvalidInputError
from tests.support.objects import blocked, budget, evicted, node, pod, required, term, what_if

NODES = [node("a", labels={"pool": "old"}), node("b", labels={"pool": "old", "spot": "yes"}), node("c")]
WEB = [pod(f"web-{n}", "a") for n in range(3)]
UNREADY = {"conditions": [{"type": "Ready", "status": "False"}]}


def test_a_budget_that_allows_one_at_a_time_makes_waves():
    items = [*NODES, *WEB, budget("web", maxUnavailable=1)]
    assert blocked(what_if(items, drain=["a"])) == {"web-1": "pdb", "web-2": "pdb"}
    reply = what_if(items, drain=["a"], safe=True, maxUnavailablePerWorkload="100%")
    assert [each["wave"] for each in reply["evictions"]] == [1, 2, 3]
    assert reply["summary"]["nodesFreed"] == ["a"]
    assert reply["summary"]["cordon"] == [{"node": "a", "beforeWave": 1, "drain": True}]
    assert [list(row.values()) for row in reply["workloads"]] == [
        ["shop", "ReplicaSet", "web", 3, 2, 3, "degraded"]
    ]


@pytest.mark.parametrize(
    ("more", "code"),
    [
        ([budget("web", minAvailable=3)], "pdb_never"),
        ([budget("web", maxUnavailable="0%")], "pdb_never"),
        ([budget("web", maxUnavailable=1), pod("web-3", "c", status=UNREADY)], "pdb"),
    ],
)
def test_a_budget_that_can_never_allow_it_is_told_from_one_that_waits_for_a_sick_pod(more, code):
    reply = what_if([*NODES, *WEB, *more], drain=["a"], safe=True)
    assert reply["summary"]["blockedByCode"] == {code: 3}
    assert (reply["summary"]["nodesFreed"], reply["summary"]["findings"]) == ([], ["blocked"])


def test_it_leaves_what_a_safe_plan_would_leave():
    system = {"metadata": {"namespace": "kube-system"}}
    pods = [
        pod("agent-1", "a", kind="DaemonSet"),
        pod("bare", "a", kind=None),
        pod("cache-1", "a", volumes=[{"emptyDir": {}}]),
        pod("huge-1", "a", 9.5, nodeSelector={"kubernetes.io/hostname": "a"}),
        pod("render-1", "a", metadata={"annotations": {"karpenter.sh/do-not-disrupt": "true"}}),
        *(pod("dns-1", "a", **system), pod("dns-2", "c", **system)),
        pod("done-1", "a", status={"phase": "Succeeded"}),
    ]
    reply = what_if([*NODES, *pods], drain=["a"], safe=True)
    assert blocked(reply) == {
        "agent-1": "daemonset",
        "bare": "no_controller",
        "cache-1": "local_storage",
        "huge-1": "would_pend",
        "render-1": "opted_out",
        "dns-1": "system_namespace",
    }
    assert evicted(what_if([*NODES, *pods], drain=["a"], safe=True, moveSystemPods=True)) == ["dns-1"]
    assert evicted(what_if([*NODES, *pods], drain=["a"], safe=True, evictPodsWithLocalStorage=True)) == [
        "cache-1"
    ]


def test_the_largest_pods_go_first_while_there_is_room():
    items = [node("a"), node("b", 4), node("c", 2), pod("big-1", "a", 4), pod("a-small-1", "a", 2)]
    assert what_if(items, drain=["a"], safe=True)["summary"]["nodesFreed"] == ["a"]


@pytest.mark.parametrize(
    ("entries", "nodes"),
    [(["pool=old"], "ab"), (["pool=old,spot!=yes"], "a"), (["c", "spot in (yes)", "b"], "cb")],
)
def test_nodes_may_be_chosen_by_label(entries, nodes):
    assert [each["node"] for each in what_if(NODES, drain=entries)["summary"]["cordon"]] == list(nodes)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("pool=odl", "did you mean pool=old"),
        ("pool=old,pool=new", "separate entries"),
        ("=", "not a label selector"),
    ],
)
def test_a_selector_that_matches_no_node_is_refused(entry, message):
    with pytest.raises(InvalidInputError, match=message):
        what_if(NODES, drain=[entry])


def test_a_pod_leaves_together_with_those_that_require_it_if_they_can_follow_it_anywhere():
    def drained(*others):
        app = pod("app-1", "a", "3", affinity=required("podAffinity", term("db")))
        return evicted(
            what_if([node("a"), node("b"), app, pod("db-1", "a"), *others], drain=["a"], safe=True)
        )

    assert drained() == ["db-1", "app-1"]
    assert drained(pod("big", "b", "8", kind=None)) == []
    assert drained(pod("debug", "a", kind=None, affinity=required("podAffinity", term("db")))) == []
