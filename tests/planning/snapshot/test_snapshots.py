import copy

import pytest

from app.errors import InvalidInputError
from tests.support.objects import MAINTENANCE, blocked, budget, evicted, node, plan, pod, warnings
from tests.support.workloads import owner, resource

ITEMS = [node("a", taints=[MAINTENANCE]), node("b"), pod("web-0", "a"), budget("web", maxUnavailable=1)]


def test_a_complete_snapshot_has_no_warnings():
    listed = [resource(kind, "shop") for kind in ("Namespace", "PriorityClass", "ServiceAccount")]
    peers = [pod("web-1", "b"), owner(ITEMS[2], replicas=2), pod("debug", "a", kind=None)]
    assert plan([*ITEMS, *peers, *listed])["warnings"] == []


@pytest.mark.parametrize(
    ("snapshot", "code", "command"),
    [
        (ITEMS[:3], "no_budgets", "kubectl get pdb -A"),
        (ITEMS[:2], "no_pods", "kubectl get pods -A"),
        ([*ITEMS, pod("web-1", "elsewhere")], "absent_nodes", "kubectl get nodes"),
        ([*ITEMS, {**node("c"), "status": {}}], "no_allocatable", "kubectl get nodes"),
        (
            [*ITEMS, {"kind": "PodList", "metadata": {"continue": "x"}, "items": []}],
            "list_cut_short",
            "kubectl get pod",
        ),
    ],
)
def test_a_missing_part_is_named_with_the_command_that_supplies_it(snapshot, code, command):
    assert command in warnings(plan(snapshot))[code]


def test_an_empty_list_of_budgets_says_that_there_are_none():
    assert "no_budgets" not in warnings(plan([*ITEMS[:3], {"kind": "PodDisruptionBudgetList", "items": []}]))
    assert "no_budgets" in warnings(plan([*ITEMS[:3], {"kind": "List", "items": []}]))


def test_a_snapshot_in_which_every_pod_looks_expired_gets_a_warning():
    assert "stale_snapshot" not in warnings(plan(ITEMS, "LifecycleAndUtilization"))
    late = plan(ITEMS, "LifecycleAndUtilization", now="2026-03-01T00:00:00Z")
    assert "now=2026-01-15T11:00:00Z" in warnings(late)["stale_snapshot"]


def test_a_job_may_have_only_the_start_of_a_name():
    job = {"kind": "Job", "metadata": {"generateName": "migrate-"}, "spec": {"backoffLimit": "3"}}
    assert evicted(plan([*ITEMS, job, job])) == evicted(plan(ITEMS)) != []


def test_no_nodes_is_an_error():
    with pytest.raises(InvalidInputError, match=r"no nodes.*kubectl get nodes"):
        plan(ITEMS[2:])


def test_of_two_versions_of_an_object_the_newer_counts():
    old, new = (
        pod("web-0", on, metadata={"resourceVersion": version}) for on, version in (("b", "9"), ("a", "10"))
    )
    assert evicted(plan([*ITEMS[:2], old, new])) == evicted(plan([*ITEMS[:2], new, old])) == ["web-0"]


def test_explicit_nulls_read_as_absent():
    items = copy.deepcopy(ITEMS)
    items[2]["spec"] |= {
        "affinity": {"nodeAffinity": None},
        "tolerations": None,
        "volumes": [{"emptyDir": None}],
    }
    items[2]["metadata"]["annotations"] = items[1]["spec"] = None
    assert plan(items) == plan(ITEMS)


def test_a_whole_number_may_have_a_point():
    assert plan([*ITEMS[:3], budget("web", maxUnavailable=1.0)]) == plan(ITEMS)


def test_items_that_have_lost_their_kind_are_recognized():
    bare = [{name: value for name, value in item.items() if name != "kind"} for item in ITEMS[:3]]
    assert plan(bare) == plan(ITEMS[:3])


def test_another_api_groups_node_is_not_a_node():
    other = {"apiVersion": "config.openshift.io/v1", "kind": "Node", "metadata": {"name": "cluster"}}
    assert plan([*ITEMS, other]) == plan(ITEMS)


def test_a_budget_whose_status_is_behind_its_spec_allows_nothing():
    behind = {**ITEMS[3], "status": {"observedGeneration": 1, "disruptionsAllowed": 1}}
    behind["metadata"] = {**behind["metadata"], "generation": 2}
    assert blocked(plan([*ITEMS[:3], behind])) == {"web-0": "pdb"}


def test_an_absurd_request_fits_nowhere():
    assert plan([*ITEMS[:2], pod("web-0", "a", "1e30")])["summary"]["outcomes"] == {"pending": 1}


@pytest.mark.parametrize(
    ("item", "path"),
    [
        (pod("web-1", "a", "2 cores"), "[4].spec.containers[0].resources.requests.cpu"),
        (pod("web-1", "a", tolerations={}), "[4].spec.tolerations"),
        (pod("web-1", "a", metadata={"creationTimestamp": "yesterday"}), "[4].metadata.creationTimestamp"),
        (node("c", taints=[{"key": "a", "effect": "Noschedule"}]), "[4].spec.taints[0].effect"),
        (budget("api", minAvailable="half"), "[4].spec.minAvailable"),
        ({"metadata": {}}, "[4].kind"),
        ({**node("c"), "metadata": {}}, "[4].metadata.name"),
        ({**budget("api"), "kind": "podDisruptionBudget"}, "[4].kind"),
        (pod("web-1", "a", status={"phase": "succeeded"}), "[4].status.phase"),
    ],
)
def test_a_bad_field_is_named(item, path):
    with pytest.raises(InvalidInputError) as caught:
        plan([*ITEMS, item])
    assert caught.value.faults[0].path == path
