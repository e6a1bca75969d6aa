"""Whatever bears on a price reaches the fingerprint of a recorded quote."""

import json

import pytest

from app.pricing.quote.request import read_request
from app.settings import Limits
from tests.support.manifests import container, pod, size, template, version, workload
from tests.support.operators import (
    leader_worker_set,
    postgres,
    ray,
    ray_spec,
    scaled_object,
    spark,
    warehouse,
)

STATUS = {"containerStatuses": [{"name": "app", "resources": {"requests": size(2, "2Gi")}}]}
HOOK = {"metadata": {"name": "web", "namespace": "shop", "annotations": {"helm.sh/hook": "test"}}}


def priced_input(manifest, **options):
    request = read_request(json.dumps({"manifest": manifest, **options}).encode(), (), Limits())
    return request.priced_input([version("tencent-eks")])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (pod(), pod(nodeSelector={"kubernetes.io/arch": "arm64"})),
        (pod(), pod(annotations={"eks.tke.cloud.tencent.com/spot-pod": "true"})),
        (pod(), pod() | {"status": STATUS}),
        (pod(), pod(activeDeadlineSeconds=60)),
        (pod(), [pod(), warehouse(replicas=3)]),
        (workload(), [workload(), scaled_object()]),
        (workload("Job"), workload("Job", completions=9)),
        (workload("Job"), workload("Job", activeDeadlineSeconds=60)),
        (workload("Job"), workload("Job") | HOOK),
        (workload("DaemonSet"), workload("DaemonSet") | {"status": {"desiredNumberScheduled": 3}}),
        (postgres(), postgres(instances=5)),
        (spark(), spark({"memoryOverhead": "2g"})),
        (ray(**ray_spec()), ray(**ray_spec({"numOfHosts": 2}))),
        (leader_worker_set(size=2), leader_worker_set(size=3)),
    ],
)
def test_a_field_that_changes_the_price_changes_it(one, other):
    assert priced_input(one) != priced_input(other)


def test_strict_changes_it():
    assert priced_input(pod()) != priced_input(pod(), strict=True)


def test_an_operators_secrets_and_other_annotations_stay_out():
    own = template(container(env=[{"name": "KEY", "value": "hunter2"}]), annotations={"note": "hunter2"})
    assert b"hunter2" not in priced_input(ray(**ray_spec({"template": own})))
