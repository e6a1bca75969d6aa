import json
import sys
from pathlib import Path

import pytest

from app.cli.inputs.resources import RESOURCES
from tests.support.clusters import Shape, make_cluster
from tests.support.commands import NOW, podplan, reply, tainted_cluster, write
from tests.support.objects import budget, node_metrics, pod, pod_metrics

# Answers `get RESOURCE` from cluster.json, or fails as failures.json says.
KUBECTL = """\
import json, sys
print(json.dumps(sys.argv[1:]), file=open("calls", "a"))
failures, resource = json.load(open("failures.json")), sys.argv[2].partition(".")[0]
if failure := failures.get(sys.argv[2]) or failures.get(resource):
    sys.exit(failure)
items = [each for each in json.load(open("cluster.json")) if each["kind"].lower() + "s" == resource]
print(json.dumps({"kind": "List", "items": items}))
"""
FORBIDDEN = "Error from server (Forbidden): it is forbidden"


@pytest.fixture
def install(folder, monkeypatch):
    def install(name="kubectl", **failures):
        write("cluster.json", [*tainted_cluster(), budget("web", maxUnavailable=1)])
        write("failures.json", failures)
        Path(write(f"bin/{name}", f"#!{sys.executable} -S\n{KUBECTL}")).chmod(0o755)

    monkeypatch.setenv("PATH", str(folder / "bin"))
    return install


@pytest.mark.parametrize("program", ["kubectl", "oc"])
def test_each_kind_is_listed_in_the_chosen_cluster(install, program):
    install(program)
    result = podplan("snapshot", "slim.json.gz", "--context", "my context", "--kubeconfig", "mine")
    calls = [json.loads(line) for line in Path("calls").read_text().splitlines()]
    assert len({call[1] for call in calls}) == len(RESOURCES)
    assert all(call[-2:] == ["--context=my context", "--kubeconfig=mine"] for call in calls)
    assert result.stderr == "The snapshot has 2 nodes, 3 pods and 1 other object.\n"
    assert reply("plan", "slim.json.gz") == reply("plan", "cluster.json")


def test_a_forbidden_kind_is_a_warning(install):
    install(poddisruptionbudgets=FORBIDDEN)
    result = podplan("snapshot")
    assert "may not list poddisruptionbudgets.policy, so a plan cannot honour" in result.stderr
    assert {item["kind"] for item in json.loads(result.stdout)["items"]} == {"Node", "Pod"}


def test_a_kind_that_the_cluster_lacks_is_passed_over_and_failing_metrics_are_a_warning(install):
    down = {"pods.metrics.k8s.io": "Error from server (ServiceUnavailable): unable to handle the request"}
    install(kubedeschedulers='error: the server doesn\'t have a resource type "kubedeschedulers"', **down)
    messages = podplan("snapshot").stderr
    assert "pods.metrics.k8s.io cannot be listed just now" in messages
    assert "kubedeschedulers" not in messages


@pytest.mark.parametrize(
    ("failures", "exit_code"),
    [
        ({"pods": FORBIDDEN}, 4),
        ({"nodes": "error: You must be logged in to the server (Unauthorized)"}, 4),
        ({"poddisruptionbudgets": "Unable to connect to the server"}, 7),
    ],
)
def test_any_other_failure_leaves_the_earlier_snapshot_alone(install, failures, exit_code):
    install(**failures)
    result = podplan("snapshot", write("slim.json", "earlier"), exit_code=exit_code)
    assert all(message in result.stderr for message in failures.values())
    assert Path("slim.json").read_text() == "earlier"


@pytest.mark.usefixtures("install")
def test_a_missing_kubectl_is_named():
    assert "kubectl or oc is not found" in podplan("snapshot", exit_code=7).stderr


@pytest.mark.parametrize("seed", range(4))
def test_the_slim_snapshot_gives_the_same_plan(seed):
    write("whole.json", make_cluster(seed, Shape(15, 250, drift=0.15, rules=0.4, pdbs=True, full=True)))
    podplan("snapshot", "--from", "whole.json", "slim", "-o", ("json", "yaml")[seed % 2])
    for flags in (
        "-p AffinityAndTaints,SoftTopologyAndDuplicates,LifecycleAndUtilization",
        "-p CompactAndScale --safe",
    ):
        assert reply("plan", "slim", *flags.split(), *NOW) == reply(
            "plan", "whole.json", *flags.split(), *NOW
        )
    assert Path("slim").stat().st_size < Path("whole.json").stat().st_size * 0.7


POLICY = """\
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
metricsProviders: [{source: Prometheus, prometheus: {url: "https://user:hunter2@example.com"}}]
profiles: [{name: mine, plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}}]
"""


@pytest.mark.parametrize(
    "config",
    [
        {"kind": "KubeDescheduler", "spec": {"profiles": ["LongLifecycle"], "observedConfig": "hunter2"}},
        {"kind": "ConfigMap", "data": {"policy.yaml": POLICY, "other": "hunter2"}},
    ],
)
def test_the_configuration_and_the_metrics_are_kept(config):
    write("whole.json", [*tainted_cluster(), config, node_metrics("a", "5"), pod_metrics("web-1", "2")])
    podplan("snapshot", "--from", "whole.json", "slim.json")
    assert reply("plan", "slim.json") == reply("plan", "whole.json")
    assert "hunter2" not in Path("slim.json").read_text()


def test_no_environment_value_or_other_secret_is_kept():
    container = {"image": "app", "env": [{"name": "KEY", "value": "hunter2"}], "args": ["--key=hunter2"]}
    applied = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}}
    ended = {"containerStatuses": [{"state": {"terminated": {"message": "hunter2"}}}], "podIP": "hunter2"}
    containers = dict.fromkeys(("containers", "initContainers", "ephemeralContainers"), (container,))
    items = [
        pod(
            "web-1",
            "a",
            metadata=applied,
            status=ended,
            volumes=[{"hostPath": {"path": "hunter2"}}],
            **containers,
        ),
        {"kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": containers}}},
        *(
            {"kind": kind, "metadata": {"name": "x"}, "data": {"k": "hunter2"}}
            for kind in ("Secret", "ConfigMap")
        ),
    ]
    text = podplan("snapshot", "--from", write("whole.json", items)).stdout
    assert [item["kind"] for item in json.loads(text)["items"]] == ["Pod", "Deployment"]
    assert "hunter2" not in text
