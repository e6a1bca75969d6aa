from dataclasses import replace

import pytest

from app.catalogs.files import sample
from app.catalogs.model import Sizing
from tests.support.manifests import (
    GPU,
    codes,
    container,
    item,
    pod,
    priced,
    refusal,
    resource,
    size,
    spec_of,
    template,
    workload,
)

TENCENT = "eks.tke.cloud.tencent.com/"


def test_the_cpu_example_computes_4_cores_and_6_gib_and_gets_4_and_8():
    quoted = item(pod(container(size(2, "4Gi"), size(4, "4Gi")), container(size(1, "2Gi"), size(1, "2Gi"))))
    assert quoted["requested"] == {"cpu": "3", "memory": "6Gi", "gpu": 0}
    assert quoted["computed"] == {"cpu": "4", "memory": "6Gi", "gpu": 0}
    assert quoted["explanation"] == [
        "CPU: max(requests 2 + 1, largest limit 4) = 4",
        "Memory: max(requests 4Gi + 2Gi, largest limit 4Gi) = 6Gi",
        "Spec: 4 CPU and 8Gi is the smallest that covers 4 CPU and 6Gi",
        "Price: 4 x 0.12 a core-hour + 8 x 0.05 a GiB-hour = 0.88 CNY an hour for one pod",
        "Amount: 1 pod x 3600 s at 0.88 an hour = 0.88",
    ]


def test_the_gpu_example_computes_6_cards_and_gets_8():
    manifest = pod(container({GPU: 1}, {GPU: 4}), container({GPU: 3}, {GPU: 6}))
    assert item(manifest)["computed"]["gpu"] == 6
    assert spec_of(manifest) == ("80", "320Gi", 8)
    assert codes(priced(manifest)) == ["gpu_request_not_limit"] * 2


@pytest.mark.parametrize(
    ("manifest", "source"),
    [
        (pod(), "resources"),
        (pod(container()), "default"),
        (pod(annotations={"podplan/mem": "1Gi"}), "annotation"),
    ],
)
def test_an_item_names_the_source_of_its_size(manifest, source):
    assert item(manifest)["source"] == source


def test_overhead_is_added_to_the_requests():
    assert item(pod(overhead=size("250m", "1Gi")))["computed"] == {"cpu": "1250m", "memory": "3Gi", "gpu": 0}


def test_a_runtime_class_in_the_manifest_supplies_the_overhead():
    kata = {"kind": "RuntimeClass", "metadata": {"name": "kata"}, "overhead": {"podFixed": {"cpu": "250m"}}}
    assert item([pod(runtimeClassName="kata"), kata])["computed"]["cpu"] == "1250m"


def test_a_limit_range_applies_only_in_its_namespace():
    limit_range = resource("LimitRange", limits=[{"type": "Container", "default": size(4, "4Gi")}])
    reply = priced([limit_range, pod(container()), pod(container(), namespace="other")])
    assert [each["spec"]["cpu"] for each in reply["items"]] == ["4", "1"]
    assert "CPU: a LimitRange gives app a request of 4 and a limit of 4" in reply["items"][0]["explanation"]


@pytest.mark.parametrize("order", [1, -1])
def test_of_limit_ranges_that_differ_the_first_by_name_is_used(order):
    ranges = [
        resource("LimitRange", name, limits=[{"type": "Container", "default": {"cpu": cpu}}])
        for name, cpu in (("a", 2), ("b", 8))
    ]
    reply = priced([*ranges[::order], pod(container())])
    assert (reply["items"][0]["spec"]["cpu"], codes(reply)) == ("2", ["limit_ranges_differ"])


@pytest.mark.parametrize(
    ("bounds", "cores", "cause"),
    [
        ({"min": {"cpu": 1}}, [("900m", None)], "request is below the LimitRange's minimum of 1"),
        ({"min": {"cpu": 2}}, [(1, 1), (2, None)], "limit is below the LimitRange's minimum of 2"),
        ({"max": {"cpu": 2}}, [(1, 1), (2, None)], "request is above the LimitRange's maximum of 2"),
        ({"max": {"cpu": 2}}, [(2, 2)], None),
        (
            {"maxLimitRequestRatio": {"cpu": 2}},
            [("500m", "1200m")],
            "limit is not within the LimitRange's 2 times the request",
        ),
    ],
)
def test_a_limit_range_bounds_both_totals_of_a_pod_without_its_overhead(bounds, cores, cause):
    """As kube-apiserver 1.34 judged these pods."""
    containers = [container({"cpu": request}, limit and {"cpu": limit}) for request, limit in cores]
    limit_range = resource("LimitRange", limits=[{"type": "Pod", **bounds}])
    warnings = priced([limit_range, pod(*containers, overhead={"cpu": "250m"})])["warnings"]
    expected = f"Pod shop/web: for the pod as a whole, the CPU {cause}; Kubernetes would refuse this pod"
    assert [each["message"] for each in warnings] == ([expected] if cause else [])


def test_annotations_win_even_over_resources_that_cannot_be_read():
    reply = priced(pod(container({"memory": "4GB"}), annotations={"podplan/cpu": "2"}))
    assert (reply["total"], codes(reply)) == ("0.34", ["unread_resources"])


@pytest.mark.parametrize(
    ("manifest", "code", "words"),
    [
        (pod(container({"memory": "512m"})), "likely_slip", "512Mi"),
        (pod(container({"memory": 512})), "likely_slip", "no unit"),
        (pod(annotations={"podplan/memory": "4"}), "likely_slip", "4Gi"),
        (pod(container({"cpu": 2}, {"cpu": 1})), "request_above_limit", "above its limit of 1"),
        (pod(container(limits={GPU: 1}), annotations={"podplan/cpu": "1"}), "gpus_left_out", "gpu-count"),
        (pod(container(limits={GPU: 1, "cpu": 11})), "less_than_asked", "10 CPU"),
        (pod(annotations={"podplan/gpu-type": "t4"}), "gpu_type_unused", "no GPUs"),
        (pod(annotations={"podplan/cpus": "8"}), "unknown_annotation", "podplan/cpu?"),
        (pod(container(limits={"vpc.amazonaws.com/pod-eni": 1})), "unpriced_resource", "pod-eni"),
        (pod({"resources": {"claims": [{"name": "gpu"}]}}), "unpriced_resource", "claims"),
    ],
)
def test_a_doubtful_pod_is_quoted_with_a_warning(manifest, code, words):
    (warning,) = priced(manifest)["warnings"]
    assert warning["code"] == code
    assert words in warning["message"]


def test_cpu_in_millions_is_pointed_out_whether_or_not_a_spec_fits():
    error = refusal(pod(container({"cpu": "500M"})))
    assert error.code == "no_matching_spec"
    assert "did you mean 500m?" in error.detail
    assert "likely_slip" in codes(priced(pod(container(limits={"cpu": "500M", GPU: 1}))))


@pytest.mark.parametrize(
    ("manifest", "path", "words"),
    [
        (pod(container({"CPU": 1})), "spec.containers[0].resources.requests.CPU", "mean cpu?"),
        (pod(container({"mem": "1Gi"})), "spec.containers[0].resources.requests.mem", "mean memory?"),
        (pod(container(limits={"gpu": 1})), "spec.containers[0].resources.limits.gpu", GPU),
        (
            pod(container(limits={"google.com/tpu": 1})),
            "spec.containers[0].resources.limits.google.com/tpu",
            "accel",
        ),
        (pod({"resources": {"cpu": 1}}), "spec.containers[0].resources.cpu", "under requests"),
        (pod({"resources": {"limits": [{"cpu": 1}]}}), "spec.containers[0].resources.limits", "mapping"),
        (pod({"resouces": {"limits": {"cpu": 8}}}), "spec.containers[0].resouces", "mean resources?"),
        (pod(initContainers=[{"Resources": {}}]), "spec.initContainers[0].Resources", "mean resources?"),
        (pod(initcontainers=[container()]), "spec.initcontainers", "initContainers?"),
        (pod(limits={"cpu": 8}), "spec.limits", "under resources"),
        (workload(replica=3), "spec.replica", "mean replicas?"),
        (workload(replicas=1.5), "spec.replicas", "whole number"),
        (workload(replicas="3"), "spec.replicas", "without quotes"),
        (workload(template=template(replicas=3)), "spec.template.spec.replicas", "on the workload"),
        (workload(template={}), "spec.template.spec.containers", "no containers"),
        (workload("deployment"), "kind", "write Deployment"),
        ({"metadata": {}, "spec": {"template": template()}}, "kind", "missing"),
        (pod(annotations={"podplan/cpu": "two"}), "metadata.annotations.podplan/cpu", "not a quantity"),
        (pod(annotations={"podplan/cpu": None}), "metadata.annotations.podplan/cpu", "not a quantity"),
        (
            pod(annotations={"podplan/memory": "1Gi", "podplan/mem": "2Gi"}),
            "metadata.annotations.podplan/mem",
            "differ",
        ),
    ],
)
def test_what_would_be_silently_mispriced_is_refused(manifest, path, words):
    error = refusal(manifest)
    assert (error.code, [fault.path for fault in error.faults]) == ("invalid_input", [path])
    assert words in error.detail


def test_the_faults_of_every_workload_are_listed_together():
    manifest = [
        pod(container(size("x", "y"))),
        workload(replicas=-1),
        pod(container({"cpu": 99}), name="big"),
    ]
    assert {fault.path for fault in refusal(manifest).faults} == {
        "[0].spec.containers[0].resources.requests.cpu",
        "[0].spec.containers[0].resources.requests.memory",
        "[1].spec.replicas",
        "[2].spec.containers[0].resources.requests.cpu",
    }


@pytest.mark.parametrize(("cards", "chosen"), [(4, "t4"), (8, "v100")])
def test_the_first_preferred_type_that_fits_is_used(cards, chosen):
    manifest = pod(container(limits={GPU: cards}), annotations={"podplan/gpu-type": "T4, v100"})
    assert item(manifest)["spec"]["gpuType"] == chosen


def test_an_unknown_type_is_passed_over_if_another_preference_is_known():
    reply = priced(pod(container(limits={GPU: 1}), annotations={"podplan/gpu-type": "h9000,t4"}))
    assert (reply["items"][0]["spec"]["gpuType"], codes(reply)) == ("t4", ["unknown_type"])


def test_a_catalog_may_count_a_missing_request_as_zero():
    manifest = pod(*[container(limits=size(2, "2Gi"))] * 2)
    assert spec_of(manifest) == ("4", "4Gi", 0)
    assert spec_of(manifest, replace(sample("example"), sizing=Sizing(missing_request="zero"))) == (
        "2",
        "2Gi",
        0,
    )


@pytest.mark.parametrize(
    ("limits", "spec"),
    [
        ({"memory": "8Gi"}, ("1", "8Gi", 0)),
        ({GPU: 1, **size(8, "32Gi")}, ("8", "40Gi", 1)),
        ({GPU: 2, **size(32, "128Gi")}, ("36", "160Gi", 4)),
        ({}, ("1", "2Gi", 0)),
    ],
)
def test_tencent_sizes_as_its_examples_do(limits, spec):
    assert spec_of(pod(container(limits=limits)), "tencent-eks") == spec


def test_a_catalog_reads_only_annotations_with_its_own_prefix():
    annotations = {
        f"{TENCENT}cpu-type": "amd,intel",
        f"{TENCENT}cpu": "12",
        f"{TENCENT}retain-ip": "true",
        "podplan/cpu": "1",
    }
    reply = priced(pod(annotations=annotations), "tencent-eks")
    assert reply["items"][0]["spec"] == {
        "cpu": "16",
        "memory": "32Gi",
        "gpu": 0,
        "gpuType": None,
        "cpuType": "amd",
    }
    assert reply["warnings"] == []


@pytest.mark.parametrize(
    ("app", "spec"),
    [
        (container(size(1, "8Gi")), ("2", "9Gi", 0)),
        (container(size("250m", "256Mi"), size(8, "32Gi")), ("250m", "512Mi", 0)),
        (container(), ("250m", "512Mi", 0)),
    ],
)
def test_fargate_sizes_from_requests_alone_plus_256_mib(app, spec):
    assert spec_of(pod(app), "aws-fargate") == spec


def test_a_catalog_without_gpus_refuses_a_gpu_pod():
    assert GPU in refusal(pod(container(limits={GPU: 1})), "aws-fargate").detail


@pytest.mark.parametrize(
    ("own", "last_limits", "warned"),
    [
        ({"requests": size(2, "4Gi")}, size(4, "8Gi"), True),
        ({"requests": size(2, "4Gi")}, None, False),
        ({"requests": size(8, "16Gi")}, size(4, "8Gi"), False),
        ({"requests": size(2, "4Gi"), "limits": size(4, "8Gi")}, size(4, "8Gi"), False),
        ({}, size(4, "8Gi"), False),
    ],
)
def test_a_pod_level_limit_that_kubernetes_would_add_is_warned_of_if_it_costs_more(own, last_limits, warned):
    small = size("500m", "1Gi")
    manifest = pod(container(small, size(4, "8Gi")), container(small, last_limits, "last"), resources=own)
    assert codes(priced(manifest)) == ["pod_limits_defaulted"] * warned


def test_a_pod_level_resize_counts_once_it_has_happened():
    asked, held = ({"requests": each, "limits": each} for each in (size(16, "64Gi"), size(2, "4Gi")))
    assert item(pod(container(), resources=asked) | {"status": {"resources": held}})["hourlyPrice"] == "0.44"
    # Without pod-level resources, the status only repeats the containers' sum, and changes nothing.
    pair = pod(container(size(1, "1Gi"), size(2, "4Gi")), container(size(1, "1Gi"), size(2, "4Gi"), "other"))
    assert item(pair | {"status": {"resources": asked}})["hourlyPrice"] == "0.44"


def test_no_hint_is_given_that_the_limits_of_a_newer_version_would_undo():
    pair = [container(size("500m", "1Gi"), size(2, "4Gi"), name) for name in "ab"]
    manifest = pod(*pair, resources={"requests": size(4, "4Gi")})
    assert priced(manifest)["items"][0]["hints"] == []
