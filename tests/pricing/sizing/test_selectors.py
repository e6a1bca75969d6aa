"""A catalog maps node labels and annotations to families and rate plans."""

import json
from dataclasses import replace

import pytest

from app.catalogs.files import read_catalog, sample, write_catalog
from app.catalogs.model import Selector
from app.errors import InvalidInputError
from app.settings import Limits
from tests.support.manifests import GPU, codes, container, item, pod, priced

CARD = container(limits={GPU: 1})
ACCELERATOR, ARCH = "cloud.google.com/gke-accelerator", "kubernetes.io/arch"
SPOT = {"eks.tke.cloud.tencent.com/spot-pod": "true"}
TENCENT = sample("tencent-eks")
WITH_ARM = replace(
    TENCENT, selectors=(*TENCENT.selectors, Selector("arm64", ARCH, family="amd", plan="spot"))
)


def affinity(key, *terms):
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]} for values in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


@pytest.mark.parametrize(
    ("fields", "family"),
    [
        ({"nodeSelector": {ACCELERATOR: "nvidia-tesla-t4"}}, "t4"),
        ({"affinity": affinity(ACCELERATOR, ["nvidia-tesla-t4"], ["nvidia-tesla-v100"])}, "t4"),
        (
            {"nodeSelector": {ACCELERATOR: "nvidia-tesla-t4"}, "annotations": {"podplan/gpu-type": "v100"}},
            "v100",
        ),
        ({"nodeSelector": {ARCH: "amd64", "gpu": "true", "kubernetes.io/os": "linux"}}, "v100"),
        ({"affinity": affinity(ARCH, ["amd64", "arm64"])}, "v100"),
    ],
)
def test_a_pod_is_priced_as_the_family_that_it_asks_for(fields, family):
    reply = priced(pod(CARD, **fields))
    assert (reply["items"][0]["spec"]["gpuType"], codes(reply)) == (family, [])


@pytest.mark.parametrize(
    ("fields", "warnings"),
    [
        ({"nodeSelector": [], "affinity": []}, []),
        ({"nodeSelector": "", "affinity": {"nodeAffinity": []}}, []),
        ({"nodeSelector": [{ARCH: "arm64"}]}, ["unmapped_selector"]),
        ({"affinity": [affinity(ARCH, ["arm64"])]}, ["unmapped_selector"]),
        ({"affinity": affinity(ARCH, "arm64")}, ["unmapped_selector"]),
    ],
)
def test_a_malformed_selector_does_not_stop_a_quote(fields, warnings):
    reply = priced(pod(**fields))
    assert (reply["total"], codes(reply)) == ("0.22", warnings)


@pytest.mark.parametrize(
    "fields",
    [
        {"nodeSelector": {ACCELERATOR: "nvidia-h100"}},
        {"nodeSelector": {ACCELERATOR: "nvidia-tesla-t4"}},  # the pod asks for no card
        {"nodeSelector": {ARCH: "arm64"}},
        {"nodeSelector": {"karpenter.sh/capacity-type": "spot"}},
        {"affinity": affinity("node.kubernetes.io/instance-type", ["p4d.24xlarge"])},
        {"annotations": SPOT},
    ],
)
def test_a_selector_that_may_change_the_price_but_is_not_applied_gets_a_warning(fields):
    assert codes(priced(pod(**fields))) == ["unmapped_selector"]


def test_each_pod_has_its_own_rate_plan():
    reply = priced([pod(annotations=SPOT), pod(name="steady")], "tencent-eks")
    assert [(each["plan"], each["amount"]) for each in reply["items"]] == [
        ("spot", "0.0440064"),
        (None, "0.220032"),
    ]
    assert reply["plan"] is None


def test_a_selector_may_choose_both():
    quoted = item(pod(nodeSelector={ARCH: "arm64"}), WITH_ARM)
    assert (quoted["spec"]["cpuType"], quoted["plan"]) == ("amd", "spot")


@pytest.mark.parametrize("file_format", ["yaml", "json", "csv", "xlsx"])
def test_selectors_survive_each_format(file_format):
    assert read_catalog(write_catalog(WITH_ARM, file_format), Limits()).selectors == WITH_ARM.selectors


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        ({"nodeSelector": ARCH, "value": "arm64", "family": "adm"}, "did you mean amd"),
        ({"nodeSelector": ARCH, "value": "arm64"}, "the family or the plan"),
        ({"value": "arm64", "plan": "spot"}, "either a nodeSelector or an annotation"),
    ],
)
def test_a_faulty_selector_is_refused(selector, cause):
    document = json.loads(write_catalog(TENCENT, "json")) | {"selectors": [selector]}
    with pytest.raises(InvalidInputError, match=cause):
        read_catalog(json.dumps(document).encode(), Limits())
