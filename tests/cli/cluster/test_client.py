"""Reaching a real API server, through `podplan snapshot`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from app.cli.cluster import client
from app.cli.cluster.kubeconfig import log_in
from tests.support.commands import podplan, reply, write
from tests.support.programs import require
from tests.support.server import free_port

FAILING_PLUGIN = {
    "apiVersion": "client.authentication.k8s.io/v1",
    "command": "false",
    "interactiveMode": "Never",
}


def taken(*flags):
    return json.loads(podplan("snapshot", *flags).stdout)["items"]


def node_names(*flags):
    return [each["metadata"]["name"] for each in taken(*flags) if each["kind"] == "Node"]


def warning_codes(*flags):
    podplan("snapshot", "cluster.json", *flags)
    podplan("snapshot", "--from", "cluster.json", "again.yaml", "-o", "yaml")
    plan = reply("plan", "cluster.json")
    assert reply("plan", "again.yaml")["warnings"] == plan["warnings"]
    return {each["code"] for each in plan["warnings"]}


def who(config, kubectl=None):
    """Return whom the server takes podplan for, which has to be whom it takes kubectl for."""
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    ours = client.ClusterClient(None, config, kubectl).send("POST", path, review)["status"]["userInfo"]
    command = [
        require("kubectl"),
        "--kubeconfig",
        config,
        "--cache-dir=cache",
        "auth",
        "whoami",
        "-o",
        "json",
    ]
    assert ours == json.loads(subprocess.check_output(command))["status"]["userInfo"]
    return ours


def admin_token(plane):
    return json.loads(plane.kubeconfig.read_text())["users"][0]["user"]["token"]


@pytest.fixture
def nowhere(kubeconfig):
    return kubeconfig("nowhere.json", context="nowhere", server=f"https://127.0.0.1:{free_port()}")


def test_the_snapshot_has_every_page_and_the_version_as_kubectl_prints_it(plane, kubeconfig, monkeypatch):
    monkeypatch.setattr(client, "_PAGE", 2)
    items = taken("--kubeconfig", kubeconfig())
    assert [each["metadata"]["name"] for each in items if each["kind"] == "Node"] == ["a", "b", "c"]
    printed = json.loads(plane.kubectl("version", "-o", "json"))["serverVersion"]
    version = {key: printed[key] for key in ("major", "minor", "gitVersion")}
    assert items[-1] == {"kind": "Version", "serverVersion": version}


def test_of_several_kubeconfigs_the_first_names_the_context_as_for_kubectl(kubeconfig, nowhere, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join([kubeconfig(), nowhere]))
    assert node_names() == ["a", "b", "c"]
    assert "gave no answer" in podplan("snapshot", "--context", "nowhere", exit_code=7).stderr
    assert "elsewhere" in podplan("snapshot", "--context", "elsewhere", exit_code=7).stderr


def test_a_kubectl_can_supply_the_kubeconfig(kubeconfig, nowhere, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", nowhere)
    wrapper = Path(write("wrapper", f'#!/bin/sh\nexec {require("kubectl")} --kubeconfig {kubeconfig()} "$@"'))
    wrapper.chmod(0o755)
    assert node_names("--kubectl", wrapper.absolute()) == ["a", "b", "c"]


def test_a_credential_plugin_is_run(plane, kubeconfig):
    version = "client.authentication.k8s.io/v1"
    credential = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": admin_token(plane)}}
    plugin = {"apiVersion": version, "command": "echo", "args": [json.dumps(credential)]}
    assert node_names("--kubeconfig", kubeconfig(user={"exec": plugin})) == ["a", "b", "c"]


def test_a_cluster_without_budgets_or_pods_is_not_taken_for_a_partial_snapshot(kubeconfig):
    assert not {"no_budgets", "no_pods"} & warning_codes("--kubeconfig", kubeconfig())


def test_a_user_is_impersonated_as_by_kubectl(plane, kubeconfig):
    extra = {"example.com/scopes": ["read", "a, b"]}
    other = {"as": "李雷", "as-uid": "7", "as-groups": ["ops", "dev"], "as-user-extra": extra}
    config = kubeconfig(user={"token": admin_token(plane), **other})
    groups = ["ops", "dev", "system:authenticated"]
    assert who(config) == {"username": "李雷", "uid": "7", "groups": groups, "extra": extra}
    assert who(config, require("kubectl"))["username"] == "李雷"
    assert "may not list" in podplan("snapshot", "--kubeconfig", config, exit_code=4).stderr


def test_credentials_rank_as_for_kubectl(plane, kubeconfig):
    plane.kubectl("create", "serviceaccount", "filed")
    file = write("filed", plane.kubectl("create", "token", "filed") + "\n")
    assert who(kubeconfig(user={"token": admin_token(plane), "tokenFile": file}))["username"].endswith(
        "filed"
    )
    assert who(kubeconfig(user={"token": admin_token(plane), "tokenFile": "gone"}))["username"] == "admin"
    assert who(kubeconfig(user={"tokenFile": file, "exec": FAILING_PLUGIN}))["username"].endswith("filed")


def test_the_way_to_the_server_is_kubectls(kubeconfig, monkeypatch):
    closed = f"http://127.0.0.1:{free_port()}"
    for name in ("https_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(name, closed)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "example.com")
    assert who(kubeconfig())["username"] == "admin"  # the environment's proxy is not for loopback
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "*")
    for field, message in [({"proxy-url": closed}, "proxy"), ({"tls-server-name": "other"}, "other")]:
        config = kubeconfig(**field)
        assert message in podplan("snapshot", "--kubeconfig", config, exit_code=7).stderr
        command = [require("kubectl"), "--kubeconfig", config, "get", "--raw", "/version"]
        assert subprocess.run(command, capture_output=True, check=False).returncode


def test_no_credentials_are_sent_in_the_clear(kubeconfig):
    config = kubeconfig(user={"token": "hunter2", "as": "ops"}, server=f"http://127.0.0.1:{free_port()}")
    login = log_in(None, config, None)
    assert (login.configuration.auth_settings(), login.headers) == ({}, [("Impersonate-User", "ops")])


def test_a_token_is_read_again_once_it_is_refused(plane, kubeconfig):
    connected = client.ClusterClient(None, kubeconfig(user={"tokenFile": write("token", "expired")}))
    write("token", admin_token(plane))
    assert connected.identity() == plane.call("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"]


def test_a_forbidden_kind_is_a_warning_unless_it_is_nodes_or_pods(plane, kubeconfig):
    plane.kubectl("create", "serviceaccount", "viewer")
    flags = ("--kubeconfig", kubeconfig(user={"token": plane.kubectl("create", "token", "viewer").strip()}))
    assert "may not list pods in the whole cluster" in podplan("snapshot", *flags, exit_code=4).stderr
    plane.kubectl("create", "clusterrole", "viewer", "--verb=list", "--resource=nodes,pods")
    plane.kubectl(
        "create", "clusterrolebinding", "viewer", "--clusterrole=viewer", "--serviceaccount=default:viewer"
    )
    messages = podplan("snapshot", *flags).stderr
    assert "may not list poddisruptionbudgets.policy, so a plan cannot honour" in messages
    assert "no_budgets" in warning_codes(*flags)
    assert "kubedeschedulers" not in messages  # the cluster has no such kind


def test_metrics_that_cannot_be_had_are_a_warning(plane, kubeconfig):
    missing = {"namespace": "default", "name": "missing"}
    spec = {"group": "metrics.k8s.io", "version": "v1beta1", "service": missing}
    spec |= {"groupPriorityMinimum": 100, "versionPriority": 100}
    metrics = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "spec": spec}
    plane.load([metrics := metrics | {"metadata": {"name": "v1beta1.metrics.k8s.io"}}])
    try:
        plane.wait(lambda: plane.request("GET", "/apis/metrics.k8s.io/v1beta1/pods")[0] == 503, "the API")
        plane.wait(lambda: "metrics.k8s.io" in str(plane.call("GET", "/apis")), "its discovery")
        messages = podplan("snapshot", "--kubeconfig", kubeconfig()).stderr
    finally:
        plane.remove([metrics])
    assert "pods.metrics.k8s.io cannot be listed just now" in messages


def test_a_failure_names_its_cause_and_leaves_the_earlier_snapshot_alone(kubeconfig, nowhere):
    for config, exit_code, message in [
        (kubeconfig(user={"token": "hunter2"}), 4, "log in again"),
        (kubeconfig("groups", user={"token": "hunter2", "as-groups": ["ops"]}), 7, "need a user in as"),
        (kubeconfig("plugin", user={"exec": FAILING_PLUGIN}), 7, "exec gives no credentials"),
        (kubeconfig("azure", user={"auth-provider": {"name": "azure"}}), 7, "gives no credentials"),
        (kubeconfig("proxy", **{"proxy-url": "ftp://me:hunter2@127.0.0.1"}), 7, "proxy's URL"),
        (nowhere, 7, "gave no answer"),
        ("missing.yaml", 7, "There is no kubeconfig at missing.yaml"),
        (write("broken.yaml", "token: hunter2: more"), 7, "broken.yaml does not give a valid kubeconfig"),
    ]:
        result = podplan(
            "snapshot", write("slim.json", "earlier"), "--kubeconfig", config, exit_code=exit_code
        )
        assert message in result.stderr
        assert "hunter2" not in result.stderr
        assert Path("slim.json").read_text() == "earlier"


def test_no_command_imports_the_kubernetes_library_before_it_needs_a_cluster():
    probe = "import sys, app.cli.main as cli; cli.main(['-h'], standalone_mode=False); print([*sys.modules])"
    assert "'kubernetes'" not in subprocess.check_output([sys.executable, "-c", probe], text=True)
