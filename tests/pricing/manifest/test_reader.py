import pytest

from tests.support.manifests import (
    codes,
    container,
    cron_job,
    item,
    pod,
    priced,
    refusal,
    resource,
    template,
    workload,
)
from tests.support.operators import kafka, postgres, prometheus, ray, ray_spec


def owned(child, kind, name, **reference):
    child["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True, **reference}]
    return child


def billed(manifest):
    return [(each["kind"], each["name"]) for each in priced(manifest)["items"]]


def autoscaler(least, most, target="web", name="scaler"):
    target = {"kind": "Deployment", "name": target}
    return resource(
        "HorizontalPodAutoscaler", name, scaleTargetRef=target, minReplicas=least, maxReplicas=most
    )


@pytest.mark.parametrize(
    "kind", ["Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "DeploymentConfig"]
)
def test_a_replicated_kind_is_billed_for_each_replica(kind):
    assert priced(workload(kind, replicas=3))["total"] == "0.66"


def test_a_chain_of_owners_is_billed_once_at_its_top():
    replica_set = owned(workload("ReplicaSet", "web-1", replicas=2), "Deployment", "web")
    reply = priced([owned(pod(name="web-1-a"), "ReplicaSet", "web-1"), replica_set, workload(replicas=2)])
    assert reply["total"] == "0.44"
    assert [(each["code"], each["reason"]) for each in reply["skipped"]] == [
        ("owned", "It belongs to Deployment shop/web")
    ] * 2


def test_a_chain_holds_through_an_object_that_runs_no_pods():
    revision = owned(resource("Revision", "web-1"), "Service", "web")
    manifest = [
        workload("Service") | {"apiVersion": "serving.knative.dev/v1"},
        resource("Service"),
        revision,
        owned(workload(name="d"), "Revision", "web-1"),
    ]
    assert billed(manifest) == [("Service", "web")]


def test_a_chain_holds_when_its_middle_is_left_out():
    replica = owned(pod(name="web-5d5-a"), "ReplicaSet", "web-5d5")
    replica["metadata"]["labels"] = {"pod-template-hash": "5d5"}
    run = owned(pod(name="run"), "Job", "web-31557600")
    assert billed([replica, run, workload(), cron_job("@daily")]) == [
        ("Deployment", "web"),
        ("CronJob", "web"),
    ]


def marked(manifest, labels=None, **metadata):
    return manifest | {"metadata": manifest["metadata"] | {"labels": labels, **metadata}}


HASH = {"pod-template-hash": "7f6cf"}


@pytest.mark.parametrize(
    ("owner", "made"),
    [
        (
            workload(),
            [marked(workload("ReplicaSet", "web-7f6cf"), HASH), marked(pod(name="web-7f6cf-x7k2p"), HASH)],
        ),
        (workload(), [marked(pod(name="web-7fx7k2p"), HASH, generateName="web-7f6cf-")]),
        (workload("StatefulSet"), [marked(pod(name="web-0"), {"controller-revision-hash": "web-1"})]),
        (workload("DaemonSet"), [marked(pod(name="web-x7k2p"), uid="kept")]),
        (cron_job("@daily"), [workload("Job", "web-31557600"), marked(pod(), {"job-name": "web-31557600"})]),
        (
            prometheus("Alertmanager"),
            [marked(workload("StatefulSet", "alertmanager-demo"), {"alertmanager": "demo"})],
        ),
        (postgres(), [marked(pod(name="demo-1"), {"cnpg.io/instanceName": "demo-1"})]),
        (ray(**ray_spec()), [marked(pod(name="demo-head"), {"ray.io/cluster": "demo"})]),
        (
            kafka(kafka={"replicas": 1}),
            [marked(pod(), {"strimzi.io/kind": "Kafka", "strimzi.io/cluster": "demo"})],
        ),
    ],
)
def test_a_backup_without_owner_links_is_billed_once(owner, made):
    assert billed([*made, owner]) == billed(owner)


@pytest.mark.parametrize(
    "manifest",
    [
        [workload(), pod(name="web-debug")],
        [workload("StatefulSet"), pod(name="web-0")],
        [workload(), workload("ReplicaSet", "web-7f6cf")],
        [workload("DaemonSet"), pod(name="web-x7k2p", namespace="other")],
        [prometheus("Alertmanager"), marked(workload(), {"alertmanager": "demo"})],
        # Where other objects have their links, a live pod without one was taken from its controller.
        [workload("DaemonSet"), marked(pod(name="web-x7k2p"), uid="a"), owned(pod(), "DaemonSet", "web")],
    ],
)
def test_a_similar_name_alone_makes_no_owner(manifest):
    assert len(billed(manifest)) == 2


def test_jobs_with_only_the_start_of_a_name_are_each_billed():
    job = marked(workload("Job", backoffLimit="3"), name=None, generateName="migrate-")
    assert billed([job, job]) == [("Job", "migrate-")] * 2


def test_an_owner_without_a_price_does_not_hide_what_it_owns():
    assert billed([resource("Prometheus"), owned(workload("StatefulSet"), "Prometheus", "web")]) == [
        ("StatefulSet", "web")
    ]


def test_a_namesake_with_another_uid_or_namespace_is_not_the_owner():
    owner = workload("StatefulSet")
    owner["metadata"]["uid"] = "new"
    strays = [
        owned(pod(), "StatefulSet", "web", uid="old"),
        owned(pod(namespace="other"), "StatefulSet", "web"),
    ]
    assert len(billed([owner, *strays])) == 3


def test_objects_that_own_each_other_are_still_billed():
    assert (
        len(
            billed(
                [owned(workload(name="a"), "Deployment", "b"), owned(workload(name="b"), "Deployment", "a")]
            )
        )
        == 2
    )


@pytest.mark.parametrize(
    "finished",
    [
        pod() | {"status": {"phase": "Succeeded"}},
        pod() | {"status": {"phase": "Failed"}},
        workload("Job") | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}},
    ],
)
def test_what_has_finished_costs_nothing(finished):
    reply = priced(finished)
    assert (reply["total"], reply["items"], reply["skipped"][0]["code"]) == ("0.00", [], "finished")


@pytest.mark.parametrize("suspended", [workload("Job", suspend=True), cron_job("* * * * *", suspend=True)])
def test_what_is_suspended_costs_nothing(suspended):
    reply = priced(suspended, runSeconds=30)
    assert (reply["total"], reply["monthlyTotal"], reply["warnings"]) == ("0.00", "0.00", [])


def test_an_object_that_appears_twice_counts_once():
    reply = priced([workload(), workload()])
    assert (reply["total"], codes(reply)) == ("0.22", ["duplicate_object"])


def test_two_different_objects_with_one_name_are_refused():
    assert refusal([workload(), workload(replicas=2)]).faults[0].path == "[1].metadata.name"


def test_copies_are_refused_if_they_differ_in_an_annotation_that_the_catalog_reads():
    copies = [pod(annotations={"k8s.aliyun.com/eci-use-specs": spec}) for spec in ("2-4Gi", "8-16Gi")]
    assert [each.path for each in refusal(copies, "alibaba-eci").faults] == ["[1].metadata.name"]
    assert codes(priced(copies[:1] * 2, "alibaba-eci")) == codes(priced(copies)) == ["duplicate_object"]


def test_a_time_in_a_status_does_not_stop_a_quote():
    stopped = {"name": "app", "state": {"terminated": {"finishedAt": "2030-01-01"}}}
    assert priced(pod() | {"status": {"startTime": "", "containerStatuses": [stopped]}})["total"] == "0.22"


def test_objects_without_names_are_not_duplicates():
    assert priced([template()["spec"]] * 2)["total"] == "0.44"


def test_totals_are_also_given_by_namespace():
    reply = priced([workload(namespace="b", replicas=2), workload(namespace=None), pod(namespace="b")])
    assert reply["namespaces"] == [
        {"namespace": "b", "amount": "0.66", "monthlyAmount": "481.80"},
        {"namespace": "default", "amount": "0.22", "monthlyAmount": "160.60"},
    ]


def test_an_autoscaler_gives_a_low_and_a_high_amount():
    reply = priced([autoscaler(2, 10), workload(replicas=3), pod()])
    assert reply["items"][0]["autoscaling"] == {
        "minReplicas": 2,
        "maxReplicas": 10,
        "lowAmount": "0.44",
        "highAmount": "2.20",
    }
    assert (reply["lowTotal"], reply["total"], reply["highTotal"]) == ("0.66", "0.88", "2.42")


@pytest.mark.parametrize(("written", "billed"), [(None, 2), (50, 10), (0, 0)])
def test_an_autoscaler_holds_the_replicas_in_its_range_unless_there_are_none(written, billed):
    assert item([autoscaler(2, 10), workload(replicas=written)])["replicas"] == billed


def test_an_autoscaler_that_cannot_apply_is_pointed_out():
    assert codes(priced([autoscaler(1, 2, target="wbe"), workload()])) == ["autoscaler_without_target"]
    assert refusal([autoscaler(3, 2), workload()]).faults[0].path == "[0].spec.maxReplicas"


def test_a_daemon_set_is_priced_for_one_node_until_told_otherwise():
    assert codes(priced(workload("DaemonSet"))) == ["daemonset_one_node"]
    reply = priced([workload("DaemonSet"), workload()], nodes=7, replicas=2)
    assert ([each["replicas"] for each in reply["items"]], reply["warnings"]) == ([7, 2], [])


def test_an_unknown_kind_with_a_pod_template_is_priced_with_a_warning():
    reply = priced(workload("Rollout", replicas=5, schedule={"any": "thing"}))
    assert (reply["total"], codes(reply)) == ("1.10", ["unknown_kind"])


@pytest.mark.parametrize(
    "unpriced",
    [
        resource("Job", tasks=[{"template": template()}]) | {"apiVersion": "batch.example.com/v1"},
        resource("Rollout", replicas=5, workloadRef={"kind": "Deployment", "name": "web"}),
    ],
)
def test_pods_that_cannot_be_priced_are_not_dropped_silently(unpriced):
    assert codes(priced([unpriced, pod()])) == ["containers_not_priced"]


def test_other_kinds_are_skipped_whatever_their_fields_hold():
    reply = priced([resource("Ingress", template="text", replicas="many"), pod()])
    assert ([each["kind"] for each in reply["skipped"]], reply["warnings"]) == (["Ingress"], [])


def test_a_raw_api_list_gives_its_items_their_kind():
    items = [{"metadata": {"name": name}, "spec": {"containers": [container()]}} for name in "ab"]
    assert billed({"kind": "PodList", "items": items}) == [("Pod", "a"), ("Pod", "b")]
