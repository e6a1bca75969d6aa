import gc
import weakref

import msgspec

from app.pricing.quote import items
from app.pricing.reply import Quote
from tests.support.manifests import GPU, container, item, pod, priced, refusal, size, template, workload


def hints(manifest, catalog=None):
    return [hint["message"] for hint in item(manifest, catalog)["hints"]]


def test_the_unrequested_share_is_weighed_by_price():
    quoted = item(pod(container(size(3, "6Gi"))))
    assert quoted["unrequested"] == {
        "cpu": "1",
        "memory": "2Gi",
        "gpu": 0,
        "share": 0.25,
        "hourlyPrice": "0.22",
    }


def test_a_hint_names_the_limit_that_sets_the_size():
    manifest = pod(container(size(1, "8Gi"), size(4, "8Gi")))
    assert hints(manifest)[0] == "Lower app's CPU limit from 4 to 2, and save 175.20 a month"


def test_the_smallest_change_comes_first_and_its_saving_counts_every_replica():
    containers = container(size(2, "4Gi")), container(size("100m", "128Mi"), name="proxy")
    assert hints(workload(replicas=2, template=template(*containers))) == [
        "Lower app's memory request from 4Gi to 3968Mi, and save 292.00 a month",
        "Lower app's CPU request from 2 to 1900m, and save 350.40 a month",
    ]


def test_a_hint_changes_the_annotation_where_annotations_win():
    manifest = pod(annotations={"podplan/cpu": "1", "podplan/mem": "5Gi"})
    assert hints(manifest) == ["Lower the annotation podplan/mem from 5Gi to 4Gi, and save 146.00 a month"]


def test_a_hint_allows_for_memory_that_the_catalog_adds():
    assert "from 8Gi to 7936Mi" in hints(pod(container(size(1, "8Gi"))), "aws-fargate")[0]


def test_fewer_cards_are_not_advised_if_the_pod_needs_their_cpu():
    assert "GPU limit from 3 to 2" in hints(pod(container(limits={GPU: 3})))[0]
    assert hints(pod(container(limits={GPU: 3, "cpu": 30}))) == []


def test_the_cheapest_spec_has_no_hints():
    assert hints(pod(container(size("100m", "64Mi")))) == []


def test_a_baseline_gives_before_after_and_difference_by_workload():
    before = [workload(replicas=2), workload(name="old"), workload(name="same")]
    after = [workload(replicas=5), workload(name="new", replicas=2), workload(name="same")]
    reply = priced(after, baseline=before)
    comparison = reply["baseline"]
    assert [(each["name"], each["change"], each["difference"]) for each in comparison["workloads"]] == [
        ("new", "added", "0.44"),
        ("old", "removed", "-0.22"),
        ("same", "unchanged", "0.00"),
        ("web", "changed", "0.66"),
    ]
    assert [comparison[side]["total"] for side in ("before", "after", "difference")] == [
        "0.88",
        "1.76",
        "0.88",
    ]
    assert msgspec.to_builtins(msgspec.convert(reply, Quote)).keys() == reply.keys()


def test_an_empty_baseline_makes_everything_new():
    assert priced(pod(), baseline=[])["baseline"]["difference"]["monthlyTotal"] == "160.60"


def test_a_fault_in_the_baseline_says_that_it_is_there():
    assert refusal(pod(), baseline=workload(replicas=-1)).faults[0].path == "baseline.spec.replicas"
    assert refusal(pod(), baseline="a: [").faults[0].path == "baseline"


def test_a_pod_too_large_for_the_cache_is_not_kept_by_its_explanation_or_its_hints(monkeypatch):
    sized, explain = [], items.explain
    monkeypatch.setattr(items, "explain", lambda each: sized.append(weakref.ref(each)) or explain(each))
    helpers = [container(size("1m", "1Mi"), name=f"helper-{number}") for number in range(100)]
    assert item(pod(container(size(2, "1Gi")), *helpers))["hints"]
    gc.collect()
    assert [each() for each in sized] == [None]
