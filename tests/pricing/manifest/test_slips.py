"""A priced field on the wrong level is an error at its line."""

import pytest
import yaml

from tests.support.manifests import container, cron_job, pod, priced, refusal, size, template, workload
from tests.support.operators import RESOURCES, training_job

BARE = {"name": "app"}


def with_container(**fields):
    return workload(template=template(BARE | fields))


def misplaced_worker_count():
    job = training_job()
    job["spec"]["pytorchReplicaSpecs"]["Worker"] = {"template": template() | {"replicas": 3}}
    return job


@pytest.mark.parametrize(
    ("manifest", "path"),
    [
        (with_container(ports=[{"containerPort": 80, "resources": RESOURCES}]), "ports[0].resources"),
        (with_container(resources={}, env=[{"name": "A", "resources": RESOURCES}]), "env[0].resources"),
        (with_container(securityContext={"resources": RESOURCES}), "securityContext.resources"),
        (with_container(nodeSelector={"a": "b"}), "containers[0].nodeSelector"),
        (with_container(initContainers=[container()]), "containers[0].initContainers"),
        (workload(template=template(BARE) | {"resources": RESOURCES}), "spec.template.resources"),
        (workload(resources=RESOURCES), "spec.resources"),
        (workload(selector={"replicas": 3}), "spec.selector.replicas"),
        (workload(selector={"matchLabels": {"replicas": 3}}), "matchLabels.replicas"),
        (workload(strategy={"replicas": 3}), "spec.strategy.replicas"),
        (workload(template=template() | {"replicas": 3}), "spec.template.replicas"),
        (workload() | {"replicas": 3}, "replicas"),
        (workload(template=template() | {"annotations": {"podplan/cpu": "8"}}), "spec.template.annotations"),
        (workload("Job", template=template(parallelism=4)), "template.spec.parallelism"),
        (cron_job("@daily", completions=4), "spec.completions"),
        (misplaced_worker_count(), "Worker.template.replicas"),
    ],
)
def test_a_misplaced_field_is_refused_at_its_line(manifest, path):
    text = yaml.safe_dump(manifest)
    [fault] = refusal(text).faults
    assert fault.path.endswith(path)
    assert f"{path.rpartition('.')[2]}:" in text.splitlines()[fault.line - 1]


@pytest.mark.parametrize(
    "manifest",
    [
        workload(selector={"matchLabels": {"replicas": "3"}}) | {"status": {"replicas": 3}},
        workload(
            "StatefulSet", volumeClaimTemplates=[{"spec": {"resources": {"requests": {"storage": "1Gi"}}}}]
        ),
        workload("DeploymentConfig", strategy={"resources": RESOURCES, "activeDeadlineSeconds": 600}),
        workload("Job", activeDeadlineSeconds=9000, template=template(activeDeadlineSeconds=9000)),
        pod(BARE, resources={"requests": size(1, "2Gi")}, nodeSelector={"timeZone": "east"}),
        pod(ephemeralContainers=[container(size(1, "1Gi"))]),
    ],
)
def test_a_field_of_the_same_name_elsewhere_is_no_slip(manifest):
    assert priced(manifest)["total"] == "0.22"


@pytest.mark.parametrize(
    ("manifest", "path"),
    [
        (
            pod(container(size(1, "1Gi")), container(size(99, "1Gi"))),
            "spec.containers[1].resources.requests.cpu",
        ),
        (pod(container(size(1, "1Gi"), size(1, "900Gi"))), "spec.containers[0].resources.limits.memory"),
        (pod(container(limits={"nvidia.com/gpu": 9})), "spec.containers[0].resources.limits.nvidia.com/gpu"),
        (pod(annotations={"podplan/cpu": "1", "podplan/mem": "900Gi"}), "metadata.annotations.podplan/mem"),
    ],
)
def test_a_pod_that_is_too_large_is_marked_at_the_value(manifest, path):
    assert [fault.path for fault in refusal(manifest).faults] == [path]
